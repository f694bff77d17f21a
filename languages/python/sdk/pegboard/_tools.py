"""The plugin's tools: how they are declared, and how one is run."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, Unpack, overload

from . import _question
from ._content import Part, parts_of
from ._errors import ToolError
from ._shapes import Member, MismatchError, Schema, Shape, shape_of_members

F = TypeVar("F", bound=Callable[..., object])


class Options(TypedDict, total=False):
    name: str
    title: str
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool


@dataclass(frozen=True)
class Tool:
    function: Callable[..., object]
    description: str
    parameters: Shape
    options: Options

    @property
    def input_schema(self) -> Schema:
        return {**self.parameters.schema, "additionalProperties": False}


TOOLS: dict[str, Tool] = {}


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **options: Unpack[Options]) -> F | Callable[[F], F]:
    """Makes a function a tool, and leaves it as it is. Its docstring is the description.

    Each parameter is an argument, and `Annotated[int, "How many."]` describes one. It is required
    unless it has a default or may be `None`.

    A returned string is text, `None` is an empty result, an `Image` is a picture, and anything
    else is JSON. Raise `ToolError` to fail with a message.

    The options are `name`, `title`, and the hints `read_only`, `destructive`, `idempotent` and
    `open_world`. A `read_only` tool cannot write to storage.
    """

    def register(function: F) -> F:
        if not callable(function):
            raise TypeError('`@tool` takes only named options; write `@tool(name="…")`')
        name = options.get("name", function.__name__)
        try:
            if name in TOOLS:
                raise TypeError('the name is taken; choose another with `@tool(name="…")`')
            TOOLS[name] = _describe(function, options)
        except TypeError as error:
            raise TypeError(f"tool `{name}`: {error}") from None
        return function

    return register if function is None else register(function)


def run(name: str, arguments: dict[str, Any]) -> list[Part]:
    found = find(name)
    try:
        values = found.parameters.read(arguments)
    except MismatchError as error:
        raise ToolError(str(error)) from None
    _question.begin_call()
    return parts_of(found.function(**values))


def find(name: str) -> Tool:
    if name not in TOOLS:
        raise ToolError(f"this plugin has no tool `{name}`; it has {', '.join(TOOLS) or 'none'}")
    return TOOLS[name]


def _describe(function: Callable[..., object], options: Options) -> Tool:
    known = Options.__annotations__
    for option, value in options.items():
        if option not in known:
            raise TypeError(f"there is no option `{option}`; use {', '.join(known)}")
        if not isinstance(value, known[option]):
            raise TypeError(f"`{option}` should be a {known[option].__name__}")
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("it cannot be async; calls run in parallel on separate instances")
    description = inspect.getdoc(function)
    if not description:
        raise TypeError("add a docstring: it is the description that agents choose the tool by")
    try:
        hints = typing.get_type_hints(function, include_extras=True)
        members = [_member(it, hints) for it in inspect.signature(function).parameters.values()]
        return Tool(function, description, shape_of_members(members), options)
    except NameError as error:
        raise TypeError(f"{error}; define or import it above the tool") from None


def _member(parameter: inspect.Parameter, hints: dict[str, Any]) -> Member:
    name = parameter.name
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"`{name}` cannot be given by name; make it a plain parameter")
    if name not in hints:
        raise TypeError(f"`{name}` has no type; annotate it, as in `{name}: str`")
    optional = parameter.default is not parameter.empty
    return Member(name, hints[name], optional, parameter.default if optional else None)
