"""One exchange through `wasi:http`. A resource must be dropped before its parent, hence `with`."""

from contextlib import suppress
from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import types as wasi

from .._errors import ToolError
from .._host import Request
from ..http import MAX_BODY

# The most that `blocking-write-and-flush` takes.
_WRITE_SIZE = 4096
_READ_SIZE = 1 << 20


def send(request: Request) -> tuple[int, dict[str, str], bytes]:
    outgoing = _prepare(request)
    body = outgoing.body() if request.body else None
    try:
        pending = outgoing_handler.handle(outgoing, None)
    except Err as error:
        raise _failure(request.url, error.value) from None
    with pending:
        if body:
            _write(body, request.body)
        with pending.subscribe() as ready:
            ready.block()
        match pending.get():
            case Ok(Ok(response)):
                with response:
                    return response.status(), _headers(response), _read(request.url, response)
            case Ok(Err(code)):
                raise _failure(request.url, code)
    raise ToolError(f"the response from {request.url} went missing")


def _prepare(request: Request) -> wasi.OutgoingRequest:
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    if request.body or request.method in ("POST", "PUT", "PATCH"):
        headers["content-length"] = str(len(request.body))
    try:
        fields = wasi.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    except Err as error:
        if isinstance(error.value, wasi.HeaderError_Forbidden):
            raise ToolError("headers such as Host and Connection are the host's to set") from None
        raise ToolError("a header is not valid; check for line breaks and for its size") from None
    url, outgoing = urlsplit(request.url), wasi.OutgoingRequest(fields)
    try:
        outgoing.set_method(wasi.Method_Other(request.method))
        outgoing.set_scheme(wasi.Scheme_Https() if url.scheme == "https" else wasi.Scheme_Http())
        outgoing.set_authority(url.netloc)
        outgoing.set_path_with_query(f"{url.path}?{url.query}" if url.query else url.path)
    except Err:
        raise ToolError(f"{request.method} {request.url} cannot be requested") from None
    return outgoing


def _write(body: wasi.OutgoingBody, data: bytes) -> None:
    # If sending breaks off, the response says why.
    with suppress(Err), body.write() as stream:
        for start in range(0, len(data), _WRITE_SIZE):
            stream.blocking_write_and_flush(data[start : start + _WRITE_SIZE])
    with suppress(Err):
        wasi.OutgoingBody.finish(body, None)


def _headers(response: wasi.IncomingResponse) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    with response.headers() as fields:
        for name, value in fields.entries():
            values.setdefault(name.lower(), []).append(value.decode(errors="replace"))
    return {name: ", ".join(each) for name, each in values.items()}


def _read(url: str, response: wasi.IncomingResponse) -> bytes:
    data = bytearray()
    with response.consume() as body, body.stream() as stream:
        try:
            while len(data) <= MAX_BODY:
                data += stream.blocking_read(_READ_SIZE)
        except Err as error:
            # The bindings leave it in a cycle with the frames, which would keep `data` alive.
            error.with_traceback(None)
            if isinstance(error.value, streams.StreamError_Closed):
                return bytes(data)
            with error.value.value as cause:
                message = f"the response from {url} broke off: {cause.to_debug_string()}"
            raise ToolError(message) from None
    raise ToolError(f"the response from {url} is larger than {MAX_BODY >> 20} MiB")


def _failure(url: str, code: wasi.ErrorCode) -> ToolError:
    match code:
        case wasi.ErrorCode_HttpRequestDenied():
            outcome = "is denied"
        case wasi.ErrorCode_InternalError(str(cause)):
            outcome = f"failed: {cause}"
        case _:
            outcome = f"failed: {type(code).__name__.removeprefix('ErrorCode_')}"
    return ToolError(f"the request to {url} {outcome}")
