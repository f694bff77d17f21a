"""Values that all of a plugin's callers share, and that may vanish at any time."""

from ._encoding import to_bytes
from ._host import host

_MAX_MILLISECONDS = 2**64 - 1


def get(key: str) -> bytes | None:
    """The value, if it is still there."""
    return host().cache_get(key)


def put(key: str, value: str | bytes, seconds: float) -> None:
    """Keeps a value for that long at most. A string is kept as UTF-8."""
    host().cache_put(key, to_bytes(value), int(min(max(seconds * 1000, 0), _MAX_MILLISECONDS)))


def delete(key: str) -> None:
    """Removes a value, if it is there."""
    host().cache_delete(key)
