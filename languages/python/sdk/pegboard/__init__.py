"""Write a pegboard plugin as plain functions.

    from pegboard import tool

    @tool(read_only=True)
    def greet(name: str) -> str:
        '''Greets someone.'''
        return f"Hello, {name}!"

The build runs `plugin.py` once and keeps the interpreter's memory, but no files. So import every
module at the top, and use the host (settings, storage, HTTP) only inside a tool.
"""

from . import cache, http, storage
from ._call import (
    call_tool,
    call_tool_for_text,
    caller,
    check_read,
    check_write,
    may_see_list,
    progress,
)
from ._config import config
from ._content import Image, Json
from ._errors import ToolError
from ._host import Caller
from ._needs import (
    asks_questions,
    needs_config,
    needs_credential,
    needs_hosts,
    needs_read,
    needs_tools,
    needs_write,
)
from ._question import ask
from ._tools import tool

__all__ = [
    "Caller",
    "Image",
    "Json",
    "ToolError",
    "ask",
    "asks_questions",
    "cache",
    "call_tool",
    "call_tool_for_text",
    "caller",
    "check_read",
    "check_write",
    "config",
    "http",
    "may_see_list",
    "needs_config",
    "needs_credential",
    "needs_hosts",
    "needs_read",
    "needs_tools",
    "needs_write",
    "progress",
    "storage",
    "tool",
]
