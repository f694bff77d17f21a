"""From a function to its schema, and from arguments to its result."""

import enum
import json
import unittest
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, Optional, TypedDict
from unittest import mock

from pegboard import Image, Json, ToolError, tool
from pegboard._encoding import to_json
from pegboard._errors import explain
from pegboard._tools import TOOLS
from pegboard.testing import Host


class Color(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Pen:
    width: float
    color: Color = Color.RED
    tags: list[str] = field(default_factory=list)


class Page(TypedDict):
    number: Annotated[int, "From 1."]
    note: "NotRequired[str]"


@dataclass
class Tree:
    children: list["Tree"]


STRING, INTEGER = {"type": "string"}, {"type": "integer"}
COLOR = {"type": "string", "enum": ["red", "blue"]}
PEN = {
    "type": "object",
    "properties": {
        "width": {"type": "number"},
        "color": {**COLOR, "default": "red"},
        "tags": {"type": "array", "items": STRING},
    },
    "required": ["width"],
}
PAGE = {
    "type": "object",
    "properties": {"number": {**INTEGER, "description": "From 1."}, "note": STRING},
    "required": ["number"],
}


class ToolsTest(unittest.TestCase):
    def setUp(self):
        self.host = Host()
        self.enterContext(mock.patch.dict(TOOLS))

    def declare(self, annotation):
        """Makes the tool `take {value}`, and returns the list that gathers what it is given."""
        TOOLS.pop("take", None)
        received = []

        @tool
        def take(value: annotation):
            """Takes a value."""
            received.append(value)

        return received

    def test_annotations_give_schemas_and_values(self):
        for annotation, schema, given, expected in [
            (str, STRING, "a", "a"),
            (int, INTEGER, 2.0, 2),
            (float, {"type": "number"}, 2, 2.0),
            (bool, {"type": "boolean"}, True, True),
            (Any, {}, [1], [1]),
            (list, {"type": "array", "items": {}}, [1, "a"], [1, "a"]),
            (dict[str, int], {"type": "object", "additionalProperties": INTEGER}, {}, {}),
            (Optional[int], {"anyOf": [INTEGER, {"type": "null"}]}, None, None),  # noqa: UP045
            (int | str, {"anyOf": [INTEGER, STRING]}, "a", "a"),
            (Literal[1, 2], {**INTEGER, "enum": [1, 2]}, 2, 2),
            (list[Color], {"type": "array", "items": COLOR}, ["blue"], [Color.BLUE]),
            (Pen, PEN, {"width": 1}, Pen(1.0)),
            (Page, PAGE, {"number": 1}, {"number": 1}),
        ]:
            with self.subTest(annotation):
                received = self.declare(annotation)
                listed = json.loads(to_json(TOOLS["take"].input_schema))
                self.assertEqual(listed["properties"]["value"], schema)
                self.host.call("take", value=given)
                self.assertEqual(repr(received), repr([expected]))

    def test_a_parameter_that_may_be_none_may_be_left_out(self):
        received = self.declare(int | None)
        self.host.call("take")
        self.assertEqual(received, [None])
        self.assertEqual(TOOLS["take"].input_schema["required"], [])

    def test_a_wrong_argument_is_named(self):
        for annotation, arguments, message in [
            (int, {}, "`value` is required"),
            (int, {"valeu": 1}, "take has no argument `valeu`"),
            (int, {"value": True}, "`value` should be an integer"),
            (int | None, {"value": 1.5}, "`value` should be an integer or null"),
            (Literal[0, 1], {"value": True}, "`value` should be one of 0, 1"),
            (list[Pen] | None, {"value": [{}]}, "`value[0].width` is required"),
        ]:
            with self.subTest(message), self.assertRaises(ToolError) as raised:
                self.declare(annotation)
                self.host.call("take", **arguments)
            self.assertEqual(str(raised.exception), message)

    def test_a_type_without_a_schema_is_refused_at_once(self):
        for annotation, cause in [
            (bytes, "`value`: bytes has no JSON form"),
            (dict[int, str], "has no JSON form"),
            (Tree, "`value`: `children`: Tree contains itself"),
            ("Later", "define or import it above the tool"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(TypeError, f"^tool `take`: .*{cause}"):
                self.declare(annotation)

    def test_a_function_that_cannot_be_a_tool_is_refused_at_once(self):
        def undocumented(): ...

        def untyped(value):
            """Doc."""

        def starred(*values: int):
            """Doc."""

        async def waiting():
            """Doc."""

        for function, options, cause in [
            (undocumented, {}, "add a docstring"),
            (untyped, {}, "`value` has no type"),
            (starred, {}, "`values` cannot be given by name"),
            (waiting, {}, "cannot be async"),
            (untyped, {"name": "echo"}, "the name is taken"),
            (untyped, {"readonly": True}, "no option `readonly`"),
            (untyped, {"read_only": "yes"}, "should be a bool"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(TypeError, cause):
                tool(**options)(function)

    def test_returned_values_become_parts(self):
        returned, image = [], Image.png(b"1")

        @tool
        def give():
            """Gives a value."""
            return returned.pop()

        for value, text, count in [
            (None, "", 0),
            ("é", "é", 1),
            (["é"], '["é"]', 1),
            (Pen(1.5), '{"width":1.5,"color":"red","tags":[]}', 1),
            (image, "", 1),
            (["caption", image, Json({"a": 1})], 'caption\n{"a":1}', 3),
        ]:
            returned.append(value)
            result = self.host.call("give")
            self.assertEqual((result.text, len(result.parts)), (text, count))

    def test_a_backtrace_has_the_authors_frames_and_not_the_sdks(self):
        try:
            self.host.call("crash")
        except ValueError as error:
            message = explain(error)
        self.assertRegex(
            message,
            r"^ValueError: boom\n  at explode \(.*plugin.py:\d+\)\n  at crash \(.*plugin.py:\d+\)\n"
            r"  at ToolsTest.*$",
        )
        self.assertEqual(explain(ToolError("as asked")), "as asked")
