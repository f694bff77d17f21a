"""Turns whatever a tool returns into the parts of a result."""

from dataclasses import dataclass

from ._encoding import to_json


@dataclass(frozen=True)
class Image:
    """An encoded picture. Return it alone, or in a list with strings and other parts."""

    mime_type: str
    data: bytes

    @classmethod
    def png(cls, data: bytes) -> "Image":
        """The bytes of a PNG file."""
        return cls("image/png", data)


class Json:
    """A value as JSON, for a result of several parts, such as `[Json(totals), chart]`."""

    def __init__(self, value: object) -> None:
        self.text = to_json(value)


Part = str | Json | Image


def parts_of(returned: object) -> list[Part]:
    if isinstance(returned, str):
        return [returned]
    if returned is None:
        return []
    if isinstance(returned, (Json, Image)):
        return [returned]
    if isinstance(returned, (list, tuple)) and not {Json, Image}.isdisjoint(map(type, returned)):
        return [item if isinstance(item, Part) else Json(item) for item in returned]
    return [Json(returned)]
