"""The plugin's private, durable storage, which all of its callers share.

A call's writes commit together when it succeeds, and vanish when it fails. Calls that use storage
take turns, so reading a value and writing it back loses no update. A `read_only` tool reads a
snapshot without waiting, and cannot write.
"""

import json
from collections.abc import Iterator
from typing import Any

from ._encoding import to_bytes, to_json
from ._host import host

# A scan's first page is short, for those that stop early, and each is longer than the last.
_FIRST_PAGE = 64
_LONGEST_PAGE = 4096


def get(key: str | bytes, default: Any = None) -> Any:
    """Reads a value that `put` wrote. A dataclass comes back as a dict."""
    stored = get_bytes(key)
    return default if stored is None else json.loads(stored.decode())


def put(key: str | bytes, value: object) -> None:
    """Writes a value as JSON."""
    put_bytes(key, to_json(value).encode())


def get_bytes(key: str | bytes) -> bytes | None:
    """Reads a value as it is stored."""
    return host().storage_get(to_bytes(key))


def put_bytes(key: str | bytes, value: bytes) -> None:
    """A key has at most 1 KiB, a value 8 MiB, and all together 256 MiB."""
    host().storage_put(to_bytes(key), to_bytes(value))


def delete(key: str | bytes) -> None:
    """Removes a key, if it is there."""
    host().storage_delete(to_bytes(key))


def scan(
    prefix: str | bytes = "", after: str | bytes | None = None
) -> Iterator[tuple[bytes, bytes]]:
    """The keys that start with `prefix` and follow `after`, in order and with their bytes."""
    last, limit = None if after is None else to_bytes(after), _FIRST_PAGE
    while page := host().storage_scan(to_bytes(prefix), last, limit):
        yield from page
        last, limit = page[-1][0], min(limit * 4, _LONGEST_PAGE)
