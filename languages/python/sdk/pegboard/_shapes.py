"""From an annotation to its JSON Schema, and from JSON to a value of that type.

Invariant: no error quotes a value, since the value may be a secret setting.
"""

import dataclasses
import enum
import functools
import inspect
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required

from ._encoding import to_json

Schema = dict[str, Any]


class Shape(NamedTuple):
    schema: Schema
    read: Callable[[Any], Any]
    """Takes parsed JSON, and raises `MismatchError` unless it fits."""


class Member(NamedTuple):
    """A parameter, or a field of a class."""

    name: str
    annotation: Any
    optional: bool
    default: object = None


class MismatchError(Exception):
    def __init__(self, problem: str, *path: str | int) -> None:
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"`{place.removeprefix('.')}` {self.problem}" if place else f"it {self.problem}"


@functools.lru_cache
def shape_of_class(kind: type) -> Shape:
    """For settings and answers, which are objects."""
    if not _is_record(kind):
        raise TypeError(f"{kind!r} has no named fields; use a dataclass or a TypedDict")
    return _shape(kind, ())


def shape_of_members(members: Sequence[Member], within: tuple[type, ...] = ()) -> Shape:
    """Reads an object into a dict. A member that may be `None` may also be left out."""
    properties, readers, required, implied = {}, {}, [], {}
    for name, annotation, optional, default in members:
        try:
            schema, readers[name] = _shape(annotation, within)
            properties[name] = schema if default is None else {**schema, "default": default}
            to_json(default)
        except (TypeError, ValueError) as error:
            raise TypeError(f"`{name}`: {error}") from None
        if optional:
            continue
        try:
            implied[name] = readers[name](None)
        except MismatchError:
            required.append(name)

    def read(given: Any) -> dict[str, Any]:
        if type(given) is not dict:
            raise MismatchError("should be an object")
        values = implied.copy()
        for name, value in given.items():
            if name in readers:
                values[name] = _read_at(name, readers[name], value)
        for name in required:
            if name not in values:
                raise MismatchError("is required", name)
        return values

    return Shape({"type": "object", "properties": properties, "required": required}, read)


def _shape(annotation: Any, within: tuple[type, ...]) -> Shape:
    """`within` holds the classes that are being described."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        schema, read = _shape(arguments[0], within)
        notes = [inspect.cleandoc(note) for note in arguments[1:] if isinstance(note, str)]
        return Shape({**schema, "description": notes[-1]} if notes else schema, read)
    if origin in (Required, NotRequired):
        return _shape(arguments[0], within)
    if origin in (Any, object):
        return Shape({}, lambda value: value)
    if origin in _SCALARS:
        return _SCALARS[origin]
    if origin in (typing.Union, types.UnionType):
        return _union([_shape(argument, within) for argument in arguments])
    if origin is Literal:
        return _choice(arguments)
    if isinstance(origin, enum.EnumType):
        return _choice(list(origin))
    if origin in (list, Sequence):
        return _list(_shape(arguments[0] if arguments else Any, within))
    if origin in (dict, Mapping) and arguments[:1] in ((), (str,)):
        return _dict(_shape(arguments[1] if arguments else Any, within))
    if origin in within:
        raise TypeError(f"{origin.__name__} contains itself; use `dict[str, Any]` there")
    if _is_record(annotation):
        return _record(annotation, (*within, annotation))
    raise TypeError(
        f"{inspect.formatannotation(annotation)} has no JSON form; use str, int, float, bool, "
        "list, dict with str keys, a union, Literal, an Enum, a dataclass or a TypedDict"
    )


def _scalar(kind: type, name: str, wording: str) -> Shape:
    def read(value: Any) -> Any:
        if type(value) is kind:
            return value
        # JSON has one type of number, so 2 is a float and 2.0 is an integer.
        if kind is float and type(value) is int and value.bit_length() < 1024:
            return float(value)
        if kind is int and type(value) is float and value.is_integer():
            return int(value)
        raise MismatchError(f"should be {wording}")

    return Shape({"type": name}, read)


_SCALARS: dict[object, Shape] = {
    str: _scalar(str, "string", "a string"),
    int: _scalar(int, "integer", "an integer"),
    float: _scalar(float, "number", "a number"),
    bool: _scalar(bool, "boolean", "true or false"),
    types.NoneType: _scalar(types.NoneType, "null", "null"),
}


def _union(options: list[Shape]) -> Shape:
    def read(value: Any) -> Any:
        errors = []
        for option in options:
            try:
                return option.read(value)
            except MismatchError as error:
                errors.append(error.with_traceback(None))
        closest = max(errors, key=lambda error: len(error.path))
        if closest.path:
            raise closest
        wanted = (error.problem.removeprefix("should be ") for error in errors)
        raise MismatchError(f"should be {' or '.join(wanted)}")

    return Shape({"anyOf": [option.schema for option in options]}, read)


def _choice(choices: Sequence[Any]) -> Shape:
    values = [it.value if isinstance(it, enum.Enum) else it for it in choices]
    kinds = set(map(type, values))
    if not kinds <= _SCALARS.keys():
        raise TypeError("a choice has no JSON form; use strings, numbers or booleans")

    def read(given: Any) -> Any:
        for value, choice in zip(values, choices, strict=True):
            if value == given and isinstance(value, bool) == isinstance(given, bool):
                return choice
        raise MismatchError(f"should be one of {', '.join(map(to_json, values))}")

    shared = _SCALARS[kinds.pop()].schema if len(kinds) == 1 else {}
    return Shape({**shared, "enum": values}, read)


def _list(item: Shape) -> Shape:
    def read(given: Any) -> list[Any]:
        if type(given) is not list:
            raise MismatchError("should be an array")
        return [_read_at(index, item.read, value) for index, value in enumerate(given)]

    return Shape({"type": "array", "items": item.schema}, read)


def _dict(item: Shape) -> Shape:
    def read(given: Any) -> dict[str, Any]:
        if type(given) is not dict:
            raise MismatchError("should be an object")
        return {name: _read_at(name, item.read, value) for name, value in given.items()}

    return Shape({"type": "object", "additionalProperties": item.schema or True}, read)


def _is_record(kind: object) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or typing.is_typeddict(kind))


def _record(kind: Any, within: tuple[type, ...]) -> Shape:
    hints = typing.get_type_hints(kind, include_extras=True)
    if typing.is_typeddict(kind):
        members = [
            Member(name, hint, _may_omit(hint, name in kind.__optional_keys__))
            for name, hint in hints.items()
        ]
    else:
        members = [_field(it, hints[it.name]) for it in dataclasses.fields(kind) if it.init]
    schema, read = shape_of_members(members, within)
    return Shape(schema, lambda given: kind(**read(given)))


def _may_omit(hint: Any, otherwise: bool) -> bool:
    # A TypedDict overlooks `Required` and `NotRequired` in annotations that are postponed.
    origin = typing.get_origin(hint)
    if origin is Annotated:
        return _may_omit(typing.get_args(hint)[0], otherwise)
    return origin is NotRequired or (otherwise and origin is not Required)


def _field(field: dataclasses.Field[Any], hint: Any) -> Member:
    if field.default is dataclasses.MISSING:
        return Member(field.name, hint, field.default_factory is not dataclasses.MISSING)
    return Member(field.name, hint, True, field.default)


def _read_at(step: str | int, read: Callable[[Any], Any], value: Any) -> Any:
    try:
        return read(value)
    except MismatchError as error:
        error.path = (step, *error.path)
        raise
