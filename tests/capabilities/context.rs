//! Calls to other tools, logs, progress and questions.

use std::io::BufReader;

use serde_json::{Value, json};

use super::{UNRULY, after_pasting_the_remedy, assert_unharmed, start, unruly};
use crate::support::{Pegboard, assert_mentions, entry, next_event, stateless_meta, text_of};

const ANY_TOOL: &str = "allow.tools = ['*']\n";

fn asking_initialize() -> Value {
    json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "asker"}})
}

#[test]
fn the_line_in_a_denial_allows_the_tool() {
    let call = json!({"tool": "text__encode", "arguments": {"text": "a"}});
    assert_eq!(after_pasting_the_remedy("u", &unruly(""), "u__relay", call), "YQ==");
}

#[test]
fn a_chain_of_calls_cannot_come_back_or_deadlock() {
    let (_board, mut client) = start("u", &(unruly(ANY_TOOL) + &entry("v", &UNRULY) + ANY_TOOL));
    let back = json!({"tool": "v__relay", "arguments": {"tool": "u__count"}});
    assert_mentions(&client.error("u__relay", back), &["`u` is already on this chain"]);
    assert_mentions(
        &client.error("u__relay", json!({"tool": "v__greet", "arguments": {"greeting": "hi"}})),
        &["question"],
    );

    let crossing = [("u__relay", "v__increment"), ("v__relay", "u__increment")];
    let sent = crossing
        .map(|(outer, inner)| client.send_call(outer, json!({"tool": inner, "locked": true})));
    let mut results = sent.map(|id| text_of(&client.reply(id)["result"]));
    results.sort();
    assert_eq!(results[0], "1");
    assert_mentions(&results[1], &["try again"]);
}

#[test]
fn output_is_logged_without_secrets_and_a_flood_is_cut_short() {
    let board = Pegboard::with(&unruly("config = { user = '${USER}', login = '${LOGIN}' }"));
    board.pipe(&["secret", "set", "USER"], "admin");
    board.pipe(&["secret", "set", "LOGIN"], "admin:hush");
    board.plugin("u");
    let mut client = board.client();
    client.text("u__print", json!({"times": 20_000}));
    assert_unharmed(&board, 256);
    let log = board.run(&["logs", "u"]);
    assert_mentions(&log, &["stdout: settings", "[secret]", "stderr: line 0", "logs too much"]);
    assert!(
        log.len() < 256 << 10 && !log.contains("hush") && !log.contains('\u{1b}'),
        "{log:.500}"
    );
    assert!(!board.run(&["logs", "text"]).contains("line 0"));
    assert_mentions(&board.run(&["logs"]), &["plugin `u`", "line 0"]);
}

#[test]
fn no_part_of_a_secret_is_logged_from_a_line_that_is_too_long() {
    let padding = "x".repeat(16_000);
    let board = Pegboard::with(&unruly(&format!("config.long = '{padding}${{LONG}}'")));
    board.pipe(&["secret", "set", "LONG"], &"hush".repeat(200));
    board.plugin("u");
    board.client().text("u__print", json!({"times": 1}));
    let log = board.run(&["logs", "u"]);
    assert_mentions(&log, &["16 KiB or more is left out", "line 0"]);
    assert!(!log.contains("hush"));
}

#[test]
fn a_plugin_knows_its_caller_and_reports_progress() {
    let (board, mut client) = start("u", &unruly(""));
    client.queue("Weed", json!({}));
    client.tasks("claim_task", json!({}));
    let call = |steps| json!({"name": "u__work", "arguments": {"steps": steps}, "_meta": {"progressToken": "p"}});
    let reply = client.request("tools/call", call(2));
    assert_eq!(
        reply["result"]["structuredContent"],
        json!({"name": "tester", "list": "inbox", "task": "T-1"})
    );
    let expected = |step: f64| json!({"progressToken": "p", "progress": step, "total": 2.0, "message": "working"});
    assert_eq!(
        client.unclaimed.drain(..).map(|it| it["params"].clone()).collect::<Vec<_>>(),
        [1.0, 2.0].map(expected)
    );
    client.request("tools/call", call(20_000));
    assert!(client.unclaimed.len() < 1000);

    let mut events =
        BufReader::new(board.web().post("tools/call", call(2)).into_body().into_reader());
    assert_eq!(
        [(); 2].map(|()| next_event(&mut events)["params"].clone()),
        [1.0, 2.0].map(expected)
    );
    assert_eq!(next_event(&mut events)["result"]["structuredContent"]["name"], "default");
}

#[test]
fn an_initialized_client_is_asked_while_its_call_waits() {
    let (_board, mut client) = start("u", &unruly(""));
    assert_mentions(&client.error("u__greet", json!({"greeting": "hi"})), &["elicitation"]);
    client.request("initialize", asking_initialize());
    for (result, expected) in [
        (json!({"action": "accept", "content": {"name": "Fern"}}), "hi Fern"),
        (json!({"action": "decline"}), "nobody"),
    ] {
        let id = client.send_call("u__greet", json!({"greeting": "hi"}));
        let question = client.wait_for(|it| it["method"] == "elicitation/create");
        assert_eq!(question["params"]["requestedSchema"]["properties"]["name"]["type"], "string");
        client.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": result}).to_string());
        assert_eq!(text_of(&client.reply(id)["result"]), expected);
    }
    assert_eq!(client.text("u__count", json!({})), "2");

    let id = client.send_call("u__greet", json!({"greeting": "hi"}));
    let question = client.wait_for(|it| it["method"] == "elicitation/create");
    client.cancel(id);
    assert_eq!(client.notification("cancelled")["params"]["requestId"], question["id"]);

    let id = client.send_call("u__greet", json!({"greeting": "hi"}));
    client.wait_for(|it| it["method"] == "elicitation/create");
    client.close_input();
    assert_mentions(&text_of(&client.reply(id)["result"]), &["did not arrive"]);
}

#[test]
fn an_http_session_is_asked_on_the_calls_stream() {
    let (board, _client) = start("u", &unruly(""));
    let opened = board.web().post("initialize", asking_initialize());
    let web =
        board.web().with("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap());
    let called =
        web.post("tools/call", json!({"name": "u__greet", "arguments": {"greeting": "hi"}}));
    let mut events = BufReader::new(called.into_body().into_reader());
    let answer = json!({"jsonrpc": "2.0", "id": next_event(&mut events)["id"], "result": {"action": "accept", "content": {"name": "Fern"}}});
    assert_eq!(web.send("POST", &answer.to_string()).status(), 202);
    assert_eq!(text_of(&next_event(&mut events)["result"]), "hi Fern");
}

#[test]
fn a_stateless_client_calls_again_with_the_answer_and_the_sealed_state() {
    let (board, mut client) = start("u", &unruly(""));
    let mut call =
        json!({"name": "u__greet", "arguments": {"greeting": "hi"}, "_meta": stateless_meta()});
    assert_eq!(client.request("tools/call", call.clone())["error"]["code"], -32021);
    call["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({"elicitation": {"form": {}}});
    let asked = client.request("tools/call", call.clone())["result"].take();
    assert_eq!(asked["resultType"], "input_required");
    assert_eq!(asked["inputRequests"]["answer"]["params"]["message"], "Who is there?");

    call["inputResponses"] = json!({"answer": {"action": "accept", "content": {"name": "Fern"}}});
    call["requestState"] = asked["requestState"].clone();
    assert_eq!(board.client().request("tools/call", call.clone())["error"]["code"], -32602);
    for (field, value) in [
        ("name", "u__count".to_owned()),
        ("requestState", format!("{}AAAA", call["requestState"].as_str().unwrap())),
    ] {
        let mut changed = call.clone();
        changed[field] = value.into();
        assert_eq!(client.request("tools/call", changed)["error"]["code"], -32602);
    }
    assert_eq!(text_of(&client.request("tools/call", call)["result"]), "hi Fern");
}
