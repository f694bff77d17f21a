//! MCP over Streamable HTTP.

use std::io::BufReader;

use serde_json::json;

use crate::access::status_of;
use crate::support::*;

#[test]
fn the_key_is_required_except_for_health() {
    let board = Pegboard::new();
    let web = board.web();
    let keyless = web.without("authorization");

    assert_eq!([status_of(&web), status_of(&keyless.with("x-pegboard-key", &web.key))], [200, 200]);
    for refused in [
        keyless.clone(),
        keyless.at("/mcp/text"),
        web.with("authorization", "Bearer wrong"),
        web.with("authorization", "Bearer "),
    ] {
        assert_eq!(status_of(&refused), 401);
    }
    assert_eq!(keyless.at("/healthz").send("GET", "").status(), 200);
}

#[test]
fn a_replaced_key_file_locks_the_old_key_out() {
    let board = Pegboard::new();
    let old = board.web();

    std::fs::remove_file(board.path("key")).unwrap();

    wait_until(|| status_of(&old) == 401);
    assert_eq!(status_of(&board.web()), 200);

    std::fs::write(board.path("key"), "").unwrap();
    assert_eq!((board.web().key, status_of(&board.web())), (String::new(), 401));
}

#[test]
fn host_and_origin_are_checked_even_without_a_key() {
    let board = Pegboard::with("auth = \"none\"");
    let web = board.web().without("authorization");
    let own = web.url.trim_end_matches("/mcp");

    assert_eq!(
        [
            status_of(&web),
            status_of(&web.with("origin", own)),
            status_of(&web.with("host", "localhost:1"))
        ],
        [200; 3]
    );
    for (header, value) in [
        ("host", "rebound.example"),
        ("host", "localhost.rebound.example"),
        ("origin", "http://page.example"),
        ("origin", "http://localhost:1"),
        ("origin", "null"),
    ] {
        assert_eq!(status_of(&web.with(header, value)), 403, "{header}: {value}");
    }
    assert_eq!(status_of(&web.with("content-type", "text/plain")), 415);
}

#[test]
fn a_session_of_any_revision_calls_tools_and_ends() {
    let board = Pegboard::new();
    let web = board.web();

    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let session = web.session(version);
        assert_eq!(
            session
                .send("POST", r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)
                .status(),
            202
        );
        let (_, reply) = session.request(
            "tools/call",
            json!({"name": "tasks__add_task", "arguments": {"title": version}}),
        );
        assert_eq!(reply["result"]["structuredContent"]["createdBy"], "default");
        assert_eq!(status_of(&session.at("/mcp/text")), 404);
        assert_eq!(session.send("DELETE", "").status(), 200);
        assert_eq!(status_of(&session), 404);
    }
}

#[test]
fn both_eras_hear_of_a_changed_list() {
    let board = Pegboard::new();
    board.plugin("text");
    let web = board.web();
    let mut old =
        BufReader::new(web.session("2025-11-25").send("GET", "").into_body().into_reader());
    let (stateless, params) =
        web.stateless("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    let mut new =
        BufReader::new(stateless.post("subscriptions/listen", params).into_body().into_reader());
    assert_eq!(next_event(&mut new)["method"], "notifications/subscriptions/acknowledged");

    board.configure("[plugins.text]\nenabled = false");

    for stream in [&mut old, &mut new] {
        assert_eq!(next_event(stream)["method"], "notifications/tools/list_changed");
    }
}

#[test]
fn stateless_headers_must_agree_with_the_body() {
    let board = Pegboard::new();
    let (web, params) = board
        .web()
        .stateless("tools/call", json!({"name": "text__encode", "arguments": {"text": "a"}}));
    let outcome = |web: &Web, method, params| {
        let (status, reply) = web.request(method, params);
        (status, reply["error"]["code"].as_i64())
    };

    assert_eq!(text_of(&web.request("tools/call", params.clone()).1["result"]), "YQ==");
    assert_eq!(
        outcome(&web.with("mcp-name", "=?base64?dGV4dF9fZW5jb2Rl?="), "tools/call", params.clone()),
        (200, None)
    );
    for header in ["mcp-name", "mcp-method", "mcp-protocol-version"] {
        for wrong in [web.without(header), web.with(header, "2025-11-25")] {
            assert_eq!(
                outcome(&wrong, "tools/call", params.clone()),
                (400, Some(-32020)),
                "{header}"
            );
        }
    }
    assert_eq!(outcome(&web, "tools/call", json!({"name": "text__encode"})), (400, Some(-32602)));
    for removed in ["ping", "initialize"] {
        assert_eq!(
            outcome(&web.with("mcp-method", removed), removed, params.clone()),
            (404, Some(-32601))
        );
    }
    assert_eq!(
        outcome(&web.with("mcp-protocol-version", "1999-01-01"), "tools/list", json!({})),
        (400, Some(-32022))
    );
    assert_eq!(web.send("GET", "").status(), 405);
}

#[test]
fn one_source_has_a_path_of_its_own() {
    let board = Pegboard::new();
    let web = board.web();

    assert_eq!(
        web.at("/mcp/tasks").request("tools/list", json!({})).1["result"]["tools"][0]["name"],
        "list_task_lists"
    );
    assert_eq!([status_of(&web.at("/mcp/nothing")), status_of(&web.at("/other"))], [404, 404]);
}

#[test]
fn bad_bodies_are_refused_and_large_ones_served() {
    let board = Pegboard::new();
    let web = board.web();
    let hash = |bytes| {
        web.request(
            "tools/call",
            json!({"name": "text__hash", "arguments": {"text": "x".repeat(bytes)}}),
        )
    };

    assert_eq!([web.send("POST", "{").status(), web.send("POST", "{}").status()], [400, 400]);
    assert_eq!(hash(17 << 20).0, 413);
    assert_eq!(text_of(&hash(15 << 20).1["result"]).len(), 64);
}

#[cfg(target_os = "linux")]
#[test]
fn a_guest_stops_on_disconnect_or_on_a_sessions_cancellation() {
    use std::io::Write;

    let board = Pegboard::with_sampler("timeout = \"1h\"");
    board.plugin("s");
    let (web, host) = (board.web(), board.pid());

    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "s__spin", "_meta": stateless_meta()}}).to_string();
    let mut stream = std::net::TcpStream::connect(
        web.url.trim_start_matches("http://").trim_end_matches("/mcp"),
    )
    .unwrap();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
                mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: s__spin";
    write!(
        stream,
        "{head}\r\nx-pegboard-key: {}\r\ncontent-length: {}\r\n\r\n{body}",
        web.key,
        body.len()
    )
    .unwrap();
    assert!(!is_at_rest(host));
    drop(stream);
    wait_until(|| is_at_rest(host));

    let session = web.session("2025-11-25");
    std::thread::scope(|scope| {
        let call = scope.spawn(|| session.post("tools/call", json!({"name": "s__spin"})).status());
        wait_until(|| {
            session.send(
                "POST",
                r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#,
            );
            call.is_finished()
        });
    });
    wait_until(|| is_at_rest(host));
}
