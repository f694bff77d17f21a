"""Python values as the JSON and bytes that the host takes."""

import dataclasses
import enum
import json


def _plain(value: object) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(
        f"a value of type {type(value).__name__} is not JSON; "
        "convert it to a string, number, list, dict or dataclass"
    )


to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def to_bytes(value: str | bytes) -> bytes:
    # `bytes` alone would turn a number into that many zeros.
    return value.encode() if isinstance(value, str) else bytes(memoryview(value))
