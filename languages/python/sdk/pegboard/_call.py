"""The call that is running, and calls that it makes."""

import json
import os
import posixpath
from pathlib import Path
from typing import Any

from ._encoding import to_json
from ._errors import ToolError
from ._host import Caller, host


def caller() -> Caller:
    """Who is calling."""
    return host().caller()


def may_see_list(list_id: str) -> bool:
    """Whether a task list exists and the caller may see it, and unless `read_only`, change it."""
    return host().may_see_list(list_id)


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells a caller that asked for it how far the call is. `done` must rise."""
    host().progress(float(done), None if total is None else float(total), message)


def check_read(path: str | os.PathLike[str]) -> Path:
    """Fails unless the plugin may read this absolute path. Use the path that it returns.

    Outside the plugin's folders `open` says only that there is no such file. After this error,
    the host adds the line that would grant it.
    """
    return _check_access(os.fspath(path), write=False)


def check_write(path: str | os.PathLike[str]) -> Path:
    """As `check_read`, for changing it."""
    return _check_access(os.fspath(path), write=True)


def call_tool(tool: str, arguments: object = None) -> Any:
    """Calls another tool, such as `tasks__list_tasks`, and reads its result as JSON.

    `arguments` is a dict or a dataclass. If the tool fails, this raises `ToolError`.
    """
    text = call_tool_for_text(tool, arguments)
    try:
        return json.loads(text)
    except ValueError:
        raise ToolError(f"the result of {tool} is not JSON; use `call_tool_for_text`") from None


def call_tool_for_text(tool: str, arguments: object = None) -> str:
    """As `call_tool`, for a tool whose result is plain text."""
    return host().call_tool(tool, to_json({} if arguments is None else arguments))


def _check_access(given: str, *, write: bool) -> Path:
    if not given.startswith("/"):
        raise ToolError(f"{given} is not an absolute path; start it with /")
    # WASI does not see through `.`, `..` or `//`, and `normpath` keeps a leading `//`.
    path = posixpath.normpath("/" + given.lstrip("/"))
    if not host().may_access(path, write):
        raise ToolError(f"access to {path} is denied")
    return Path(path)
