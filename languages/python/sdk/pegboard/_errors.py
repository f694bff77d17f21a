"""What an agent reads when a tool fails."""

import os
import sys
from traceback import walk_tb

_SDK = os.path.dirname(__file__)
# Frames are named from the import path, which is gone when the component runs.
_ROOTS = sorted({os.path.dirname(_SDK), *filter(None, sys.path)}, key=len, reverse=True)
_MAX_FRAMES = 30


class ToolError(Exception):
    """Fails the call with just this message. Name the cause and the remedy."""


def explain(error: BaseException) -> str:
    """A `ToolError`'s message, or any other exception with its backtrace and its causes."""
    if isinstance(error, ToolError):
        return str(error)
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return "\ncaused by ".join(map(_with_backtrace, chain))


def _with_backtrace(error: BaseException) -> str:
    heading = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, ModuleNotFoundError):
        heading += "; a plugin has only the modules that are imported at the top of plugin.py"
    frames = [
        f"  at {frame.f_code.co_qualname} ({_shorten(frame.f_code.co_filename)}:{line})"
        for frame, line in walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(_SDK + os.sep)
    ][::-1]
    if len(frames) > _MAX_FRAMES:
        frames[_MAX_FRAMES:] = [f"  and {len(frames) - _MAX_FRAMES} more"]
    return "\n".join([heading, *frames])


def _shorten(path: str) -> str:
    root = next((root for root in _ROOTS if path.startswith(root + os.sep)), None)
    return path[len(root) + 1 :] if root else path
