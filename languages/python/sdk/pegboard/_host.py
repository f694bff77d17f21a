"""What the SDK needs of a host. The component and `pegboard.testing` each supply one."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Caller:
    """Who is calling, the task list that it uses by default, and the task that it has claimed."""

    name: str
    list: str
    task: str | None = None


@dataclass(frozen=True)
class Request:
    """One HTTP request. The names of its headers are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: bytes


class Reply(NamedTuple):
    state: str
    content: str | None


class Host(Protocol):
    """Follows `wit/plugin.wit`, with a `ToolError` for each error."""

    def config_get(self) -> str: ...
    def storage_get(self, key: bytes) -> bytes | None: ...
    def storage_put(self, key: bytes, value: bytes) -> None: ...
    def storage_delete(self, key: bytes) -> None: ...
    def storage_scan(
        self, prefix: bytes, after: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]: ...
    def cache_get(self, key: str) -> bytes | None: ...
    def cache_put(self, key: str, value: bytes, milliseconds: int) -> None: ...
    def cache_delete(self, key: str) -> None: ...
    def call_tool(self, tool: str, arguments: str) -> str: ...
    def caller(self) -> Caller: ...
    def may_see_list(self, list_id: str) -> bool: ...
    def may_access(self, path: str, write: bool) -> bool: ...
    def progress(self, done: float, total: float | None, message: str | None) -> None: ...
    def ask(self, message: str, schema: str, state: str) -> None: ...
    def answer(self) -> Reply | None: ...
    def send(self, request: Request) -> tuple[int, dict[str, str], bytes]: ...


_current: Host | None = None


def install(new: Host | None) -> None:
    global _current
    _current = new


def host() -> Host:
    if _current is None:
        raise RuntimeError(
            "there is no host outside a call; move this into a tool, "
            "and in a test call the tool through `pegboard.testing.Host`"
        )
    return _current
