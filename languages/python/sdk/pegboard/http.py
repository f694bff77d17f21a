"""HTTP through the host. The plugin must declare `needs_hosts`.

A plugin has no sockets, so `urllib.request`, `requests` and their like do not work.
"""

import json
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

from ._encoding import to_bytes, to_json
from ._errors import ToolError
from ._host import Request, host

__all__ = ["MAX_BODY", "Request", "Response", "get", "send"]

MAX_BODY = 32 << 20
"""A longer response is an error."""

_MAX_REDIRECTS = 10
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HARMLESS_HEADERS = {"accept", "accept-language", "content-type", "user-agent"}
_UNESCAPED = "".join(set(string.punctuation) - set('"<>`'))


@dataclass(frozen=True)
class Response:
    """The names of its headers are in lower case, and `url` is where the redirects led."""

    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    url: str = ""

    @property
    def text(self) -> str:
        """The body as UTF-8, with a mark for each invalid byte."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """Fails unless the status is a success and the body is JSON."""
        if not 200 <= self.status < 300:
            raise ToolError(f"{self.url} answered {self.status}")
        try:
            return json.loads(self.body)
        except ValueError as error:
            raise ToolError(f"{self.url} gave no JSON: {error}") from None


def get(url: str, *, headers: Mapping[str, str] | None = None) -> Response:
    """As `send`, with the method GET."""
    return send("GET", url, headers=headers)


def send(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: str | bytes = b"",
    json: object = None,
) -> Response:
    """Sends `body`, or a value as `json`, and raises `ToolError` if no response comes.

    It follows redirects as a browser does. The host checks each anew, and no header that may hold
    a secret goes on to another origin.
    """
    fields = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        if body:
            raise TypeError("a request has one body; give `body` or `json`")
        body, fields = to_json(json), {"content-type": "application/json", **fields}
    request = Request(method.upper(), _resolve("", url), fields, to_bytes(body))
    for _ in range(_MAX_REDIRECTS + 1):
        status, received, content = host().send(request)
        if status not in (301, 302, 303, 307, 308) or "location" not in received:
            return Response(status, content, received, request.url)
        request = _redirect(request, status, received["location"])
    raise ToolError(f"there are more than {_MAX_REDIRECTS} redirects")


def _redirect(request: Request, status: int, location: str) -> Request:
    method, headers, body = request.method, dict(request.headers), request.body
    url = _resolve(request.url, location)
    if (status == 303 and method != "HEAD") or (status < 303 and method == "POST"):
        method, body = "GET", b""
        headers.pop("content-type", None)
    if urlsplit(url)[:2] != urlsplit(request.url)[:2]:
        headers = {name: value for name, value in headers.items() if name in _HARMLESS_HEADERS}
    return Request(method, url, headers, body)


def _resolve(base: str, url: str) -> str:
    """An absolute URL in ASCII, in which each origin has one spelling."""
    invalid = ToolError(f"`{url}` is not a URL such as https://example.com/")
    try:
        parts = urlsplit(urljoin(base, url))
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise invalid from None
    if "@" in parts.netloc:
        raise ToolError("a URL cannot hold a login; send an Authorization header")
    if parts.scheme not in _DEFAULT_PORTS or not name:
        raise invalid
    authority = f"[{name}]" if ":" in name else name
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        authority += f":{port}"
    path, query = quote(parts.path or "/", _UNESCAPED), quote(parts.query, _UNESCAPED)
    return urlunsplit((parts.scheme, authority, path, query, ""))
