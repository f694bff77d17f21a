"""The module that componentize-py builds, and the contract's two exports.

All of the top level runs during the build, whose snapshot of memory each instance starts from.
"""

import gc
import json

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import tools as wit

from .. import _host, _tools
from .._content import Json, Part
from .._encoding import to_bytes, to_json
from .._errors import explain
from .._needs import NEEDS
from . import snapshot
from .host import WasmHost, checked


class Tools(exports.Tools):
    def describe(self) -> wit.Description:
        return _DESCRIPTION

    def call(self, tool: str, arguments: list[wit.Argument]) -> list[wit.Content]:
        try:
            while _unseeded:
                _unseeded.pop().seed()
            given = {}
            for argument in arguments:
                value = argument.value
                is_text = type(value) is wit.Value_Text
                given[argument.name] = value.value if is_text else json.loads(value.value)
            return [_content(part) for part in _tools.run(tool, given)]
        except BaseException as error:  # Whatever else leaves an export is a trap.
            message = explain(error)
        raise Err(message.encode(errors="backslashreplace").decode())


def _content(part: Part) -> wit.Content:
    if isinstance(part, str):
        return wit.Content_Text(checked(part))
    if isinstance(part, Json):
        return wit.Content_Json(checked(part.text))
    return wit.Content_Image(wit.Media(checked(part.mime_type), to_bytes(part.data)))


def _describe(name: str, tool: _tools.Tool) -> wit.Tool:
    options = tool.options
    hints = wit.Hints(
        read_only=options.get("read_only"),
        destructive=options.get("destructive"),
        idempotent=options.get("idempotent"),
        open_world=options.get("open_world"),
    )
    schema = to_json(tool.input_schema)
    return wit.Tool(name, options.get("title"), tool.description, schema, None, hints)


_unseeded = snapshot.import_plugin()
_DESCRIPTION = wit.Description(
    *snapshot.name_and_version(),
    tools=[_describe(name, tool) for name, tool in _tools.TOOLS.items()],
    needs=[wit.Need(*need) for need in NEEDS],
)
_host.install(WasmHost())
# A collection writes to each object that it visits, and so would copy the shared snapshot.
gc.collect()
gc.freeze()
