"""Drives the fixture's tools, and a few more, through the test host."""

import unittest
from dataclasses import dataclass
from unittest import mock

import pegboard
from pegboard import Caller, ToolError, http, storage, tool
from pegboard._errors import explain
from pegboard._tools import TOOLS
from pegboard.http import Response
from pegboard.testing import Host

URL = "https://a.example"


@dataclass
class Port:
    port: str

    def __post_init__(self):
        int(self.port)


def run(host, action, **options):
    """Runs `action` as the body of a tool."""
    with mock.patch.dict(TOOLS):

        @tool(**options)
        def act():
            """Acts."""
            return action()

        return host.call("act")


def redirect(status, location):
    return Response(status, headers={"Location": location})


class CapabilitiesTest(unittest.TestCase):
    def test_a_failed_call_leaves_no_writes(self):
        host = Host()
        host.call("count")
        with self.assertRaisesRegex(ToolError, "as asked"):
            host.call("count", fail=True)
        self.assertEqual(host.call("count").json(), 2)

    def test_a_read_only_tool_cannot_write(self):
        with self.assertRaisesRegex(ToolError, "read-only"):
            run(Host(), lambda: storage.put("a", 1), read_only=True)

    def test_a_scan_crosses_pages(self):
        host, keys = Host(), [f"k{number:03}" for number in range(400)]
        host.storage = {key.encode(): b"" for key in ["a", *keys, "z"]}
        self.assertEqual(host.call("keys", prefix="k").json(), keys)

    def test_the_cache_outlasts_a_call(self):
        host = Host()
        self.assertEqual(host.call("remember", key="a").text, "none")
        host.call("remember", key="a", value="é")
        self.assertEqual(host.call("remember", key="a").text, "é")

    def test_settings_have_defaults(self):
        self.assertEqual(Host(config={"url": URL}).call("greeting").text, "hi")

    def test_an_error_about_settings_quotes_no_value(self):
        for value, cause in [(["secret"], "`port` should be a string"), ("secret", "ValueError")]:
            with self.assertRaisesRegex(ToolError, cause) as raised:
                run(Host(config={"port": value}), lambda: pegboard.config(Port))
            self.assertNotIn("secret", explain(raised.exception))

    def test_other_tools_and_the_caller_are_scripted(self):
        tools = {"tasks__add_task": lambda arguments: {"id": arguments["title"].upper()}}
        host = Host(tools=tools, caller=Caller("agent", "work"))
        self.assertEqual(host.call("add_task", title="a").text, "A")
        self.assertEqual(host.call("whoami").json(), {"name": "agent", "list": "work"})

    def test_each_question_gets_its_own_answer(self):
        host = Host(answers=[{"port": "1"}, None, {"port": "3"}])
        result = run(host, lambda: [pegboard.ask(Port, "Which?") for _ in range(3)])
        self.assertEqual(result.json(), [{"port": "1"}, None, {"port": "3"}])

    def test_paths_are_absolute_and_plain(self):
        self.assertEqual(run(Host(), lambda: str(pegboard.check_read("//a/./b/../c"))).text, "/a/c")
        with self.assertRaisesRegex(ToolError, "not an absolute path"):
            Host().call("read", path="a")

    def test_the_host_is_out_of_reach_outside_a_call(self):
        with self.assertRaisesRegex(RuntimeError, "no host outside a call"):
            storage.get("a")


class HttpTest(unittest.TestCase):
    def test_redirects_keep_secrets_within_their_origin(self):
        plain, secret = {"content-type": "application/json"}, {"x-key": "secret"}
        for status, location, method, url, headers, body in [
            (307, "/b", "POST", f"{URL}/b", plain | secret, b"1"),
            (302, "HTTPS://A.example:443/b#c", "GET", f"{URL}/b", secret, b""),
            (303, "//b.example/é", "GET", "https://b.example/%C3%A9", {}, b""),
            (308, "http://a.example", "POST", "http://a.example/", plain, b"1"),
            (307, f"{URL}:8443/", "POST", f"{URL}:8443/", plain, b"1"),
        ]:
            with self.subTest(location):
                first, second = f"POST {URL}/", f"{method} {url}"
                host = Host(http={first: redirect(status, location), second: Response()})
                run(host, lambda: http.send("POST", URL, headers={"X-Key": "secret"}, json=1).text)
                self.assertEqual(host.requests[1], http.Request(method, url, headers, body))

    def test_a_request_that_cannot_succeed_says_why(self):
        for response, cause in [
            (redirect(302, "/"), "more than 10 redirects"),
            (redirect(302, "file:///a"), "is not a URL such as"),
            (redirect(302, "https://a.example:x/"), "is not a URL such as"),
            (redirect(302, "https://me:secret@a.example/"), "^a URL cannot hold a login"),
            (Response(404, b"{}"), "answered 404"),
            (Response(200, b"<p>"), "gave no JSON"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ToolError, cause):
                run(Host(http={f"GET {URL}/": response}), lambda: http.get(URL).json())
