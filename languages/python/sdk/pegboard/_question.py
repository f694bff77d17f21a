"""Questions for the user. The answers so far travel in the question's state."""

import json
from typing import TypeVar, cast

from ._encoding import to_json
from ._errors import ToolError
from ._host import host
from ._shapes import MismatchError, shape_of_class

T = TypeVar("T")

_asked = 0


class AwaitingAnswer(BaseException):
    """Ends the call. It is no `Exception`, so that a tool's own handlers let it through."""


def ask(kind: type[T], message: str) -> T | None:
    """Asks the user to fill in a dataclass or TypedDict of strings, numbers and booleans.

    `None` means that they declined. The plugin must declare `asks_questions`.

    This ends the call, whose writes to storage are dropped. The tool then runs again from its
    start, and this returns the answer. So ask before doing anything else that has an effect, and
    ask the same questions in the same order each time.
    """
    global _asked
    shape, reply = shape_of_class(cast(type, kind)), host().answer()
    answers = [*json.loads(reply.state), json.loads(reply.content or "null")] if reply else []
    if _asked >= len(answers):
        host().ask(message, to_json(shape.schema), to_json(answers))
        raise AwaitingAnswer
    answer, _asked = answers[_asked], _asked + 1
    try:
        return None if answer is None else cast(T, shape.read(answer))
    except MismatchError as error:
        raise ToolError(f"the answer does not fit: {error}; call the tool again") from None


def begin_call() -> None:
    global _asked
    _asked = 0
