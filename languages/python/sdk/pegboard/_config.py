"""The operator's settings."""

import json
from typing import TypeVar, cast

from ._errors import ToolError
from ._host import host
from ._shapes import MismatchError, shape_of_class

T = TypeVar("T")


def config(kind: type[T]) -> T:
    """Reads the entry's `config` table, with secrets filled in, into a dataclass or TypedDict."""
    shape, settings = shape_of_class(cast(type, kind)), json.loads(host().config_get())
    try:
        return cast(T, shape.read(settings))
    except (MismatchError, ToolError) as error:
        cause = str(error)
    except Exception as error:
        # The message of a failure in `__post_init__` may quote a secret.
        cause = f"{kind.__name__} raised {type(error).__name__}"
    raise ToolError(f"{cause}; fix `config` in this plugin's entry in pegboard.toml")
