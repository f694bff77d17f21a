"""Calls a plugin's tools in a plain Python test, as an agent would."""

import importlib
import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import _host, _tools
from ._content import Image, Json, Part, parts_of
from ._encoding import to_json
from ._errors import ToolError
from ._host import Caller, Reply
from ._question import AwaitingAnswer
from .http import Request, Response

__all__ = ["Host", "Result"]


@dataclass(frozen=True)
class Result:
    """What a tool returned."""

    parts: list[Part]

    @property
    def text(self) -> str:
        """The text that an agent reads."""
        texts = (it.text if isinstance(it, Json) else it for it in self.parts)
        return "\n".join(it for it in texts if not isinstance(it, Image))

    def json(self) -> Any:
        """That text, read as JSON."""
        return json.loads(self.text)


class Host:
    """Imports the plugin, and stands in for pegboard. It grants everything, declared or not.

    `http` maps a request such as `"GET https://example.com/"` to its response, and `tools` a name
    to what that tool returns. Either may map to a function of the `Request` or the dict of
    arguments. `answers` are the user's, in order, with `None` to decline.
    """

    def __init__(
        self,
        module: str = "plugin",
        *,
        config: Mapping[str, object] | None = None,
        http: Mapping[str, Response | Callable[[Request], Response]] | None = None,
        tools: Mapping[str, object] | None = None,
        answers: Iterable[object] = (),
        caller: Caller | None = None,
    ) -> None:
        importlib.import_module(module)
        self.config = dict(config or {})
        self.http = dict(http or {})
        self.tools = dict(tools or {})
        self.answers = list(answers)
        self.caller = caller or Caller("test", "inbox")
        self.storage: dict[bytes, bytes] = {}
        self.cache: dict[str, tuple[bytes, float]] = {}
        self.requests: list[Request] = []
        self.progress: list[tuple[float, float | None, str | None]] = []

    def call(self, tool: str, /, **arguments: object) -> Result:
        """Passes the arguments as JSON. If the tool raises, so does this, and its writes vanish."""
        found = _tools.find(tool)
        for name in arguments:
            if name not in found.input_schema["properties"]:
                raise ToolError(f"{tool} has no argument `{name}`")
        call = _Call(self, found.options.get("read_only", False))
        _host.install(call)
        try:
            while True:
                call.storage = dict(self.storage)
                try:
                    parts = _tools.run(tool, json.loads(to_json(arguments)))
                except AwaitingAnswer:
                    continue
                self.storage = call.storage
                return Result(parts)
        finally:
            _host.install(None)


class _Call:
    def __init__(self, host: Host, read_only: bool) -> None:
        self.host, self.read_only = host, read_only
        self.storage: dict[bytes, bytes] = {}
        self.reply: Reply | None = None

    def config_get(self) -> str:
        return to_json(self.host.config)

    def storage_get(self, key: bytes) -> bytes | None:
        return self.storage.get(key)

    def storage_put(self, key: bytes, value: bytes) -> None:
        self._writable()[key] = value

    def storage_delete(self, key: bytes) -> None:
        self._writable().pop(key, None)

    def storage_scan(
        self, prefix: bytes, after: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]:
        keys = (
            it for it in self.storage if it.startswith(prefix) and (after is None or it > after)
        )
        return [(key, self.storage[key]) for key in sorted(keys)[:limit]]

    def cache_get(self, key: str) -> bytes | None:
        entry = self.host.cache.get(key)
        return entry[0] if entry and time.monotonic() < entry[1] else None

    def cache_put(self, key: str, value: bytes, milliseconds: int) -> None:
        self.host.cache[key] = (value, time.monotonic() + milliseconds / 1000)

    def cache_delete(self, key: str) -> None:
        self.host.cache.pop(key, None)

    def call_tool(self, tool: str, arguments: str) -> str:
        return Result(parts_of(_play("tools", self.host.tools, tool, json.loads(arguments)))).text

    def caller(self) -> Caller:
        return self.host.caller

    def may_see_list(self, list_id: str) -> bool:
        return True

    def may_access(self, path: str, write: bool) -> bool:
        return True

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        self.host.progress.append((done, total, message))

    def ask(self, message: str, schema: str, state: str) -> None:
        if not self.host.answers:
            raise AssertionError(f"nothing answers {message!r}; add to the host's `answers`")
        answer = self.host.answers.pop(0)
        self.reply = Reply(state, None if answer is None else to_json(answer))

    def answer(self) -> Reply | None:
        return self.reply

    def send(self, request: Request) -> tuple[int, dict[str, str], bytes]:
        self.host.requests.append(request)
        response = _play("http", self.host.http, f"{request.method} {request.url}", request)
        headers = {name.lower(): value for name, value in response.headers.items()}
        return response.status, headers, response.body

    def _writable(self) -> dict[bytes, bytes]:
        if self.read_only:
            raise ToolError("a read-only tool cannot write to storage; remove `read_only`")
        return self.storage


def _play(option: str, script: Mapping[str, Any], key: str, given: object) -> Any:
    if key not in script:
        raise AssertionError(f"nothing answers {key!r}; add it to the host's `{option}`")
    return script[key](given) if callable(script[key]) else script[key]
