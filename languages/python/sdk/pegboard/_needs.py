"""What the plugin asks for. It gets the part of that which the operator grants.

Call these at the top level of `plugin.py`. Storage and the cache need no asking.
"""

from ._encoding import to_json
from ._shapes import shape_of_class

NEEDS: list[tuple[str, str]] = []
"""Each capability, with its detail as JSON."""


def needs_hosts(*hosts: str) -> None:
    """Such as `api.example`, `*.example:8443` or `*`. `{url}` is the host in the setting `url`."""
    _need_each("hosts", hosts)


def needs_read(*folders: str) -> None:
    """Folders, such as `~/notes`. `/` stands for whichever the operator grants."""
    _need_each("read", folders)


def needs_write(*folders: str) -> None:
    """As `needs_read`, and to change them."""
    _need_each("write", folders)


def needs_tools(*tools: str) -> None:
    """Names or patterns, such as `tasks__list_*`, for `call_tool`."""
    _need_each("tools", tools)


def needs_credential(host: str, header: str, help: str) -> None:
    """A header that the host adds to requests for `host`, unseen by the plugin.

    `help` tells the operator where to get it. Without it, the plugin does not load.
    """
    _need("credential", {"host": host, "header": header, "help": help})


def needs_config(kind: type) -> None:
    """The plugin loads only if its settings fit this dataclass or TypedDict; see `config`."""
    _need("config", shape_of_class(kind).schema)


def asks_questions() -> None:
    """For `ask`."""
    _need("questions", True)


def _need_each(capability: str, details: tuple[str, ...]) -> None:
    if not all(isinstance(detail, str) for detail in details):
        raise TypeError(f"`needs_{capability}` takes strings; pass each as its own argument")
    for detail in details:
        _need(capability, detail)


def _need(capability: str, detail: object) -> None:
    NEEDS.append((capability, to_json(detail)))
