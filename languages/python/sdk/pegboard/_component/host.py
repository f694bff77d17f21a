"""The real host, behind the generated bindings."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from componentize_py_types import Err
from wit_world.imports import cache, calls, config, context, questions, storage

from .._errors import ToolError
from .._host import Caller, Reply, Request
from . import http

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def checked(text: str) -> str:
    """Raises unless it is valid Unicode. The bindings would trap, with no backtrace."""
    if not str.isascii(text):
        text.encode()
    return text


class WasmHost:
    def config_get(self) -> str:
        return config.get()

    def storage_get(self, key: bytes) -> bytes | None:
        return _fallible(storage.get, key)

    def storage_put(self, key: bytes, value: bytes) -> None:
        _fallible(storage.put, key, value)

    def storage_delete(self, key: bytes) -> None:
        _fallible(storage.delete, key)

    def storage_scan(
        self, prefix: bytes, after: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]:
        return _fallible(storage.scan, prefix, after, limit)

    def cache_get(self, key: str) -> bytes | None:
        return cache.get(checked(key))

    def cache_put(self, key: str, value: bytes, milliseconds: int) -> None:
        cache.put(checked(key), value, milliseconds)

    def cache_delete(self, key: str) -> None:
        cache.delete(checked(key))

    def call_tool(self, tool: str, arguments: str) -> str:
        return _fallible(calls.call, checked(tool), checked(arguments))

    def caller(self) -> Caller:
        found = context.caller()
        return Caller(found.name, found.list, found.task)

    def may_see_list(self, list_id: str) -> bool:
        return context.may_see_list(checked(list_id))

    def may_access(self, path: str, write: bool) -> bool:
        return context.may_access(checked(path), write)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        context.progress(done, total, checked(message) if message else None)

    def ask(self, message: str, schema: str, state: str) -> None:
        questions.ask(checked(message), checked(schema), checked(state))

    def answer(self) -> Reply | None:
        reply = questions.answer()
        return Reply(reply.state, reply.content) if reply else None

    def send(self, request: Request) -> tuple[int, dict[str, str], bytes]:
        return http.send(request)


def _fallible(function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
    try:
        return function(*arguments)
    except Err as error:
        raise ToolError(error.value) from None
