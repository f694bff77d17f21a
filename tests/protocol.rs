//! MCP over stdio.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const PING: &str = r#"{"jsonrpc":"2.0","id":"p","method":"ping"}"#;

#[test]
fn every_initialize_revision_is_served() {
    let board = Pegboard::new();
    let same =
        ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(|version| (version, version));

    for (asked, agreed) in
        same.into_iter().chain([("2099-01-01", "2025-11-25"), ("2026-07-28", "2025-11-25")])
    {
        let mut client = Client::start(board.command(&["stdio"]));
        let server = client.initialize(asked);

        assert_eq!(
            (&server["protocolVersion"], &server["capabilities"]["tools"]["listChanged"]),
            (&json!(agreed), &json!(true))
        );
        assert_mentions(server["instructions"].as_str().unwrap(), &["`inbox`", "add_task"]);
        assert_eq!(client.result("tasks__list_tags", json!({})).get("resultType"), None);
    }
}

#[test]
fn stateless_requests_need_no_handshake() {
    let board = Pegboard::new();
    let mut client = Client::start(board.command(&["stdio"]));
    let mut meta = stateless_meta();
    meta["io.modelcontextprotocol/clientInfo"] = json!({"name": "modern", "version": "1"});

    let server = client.request("server/discover", json!({"_meta": meta}))["result"].take();
    let list = client.request("tools/list", json!({"_meta": meta}))["result"].take();
    let call = client.request(
        "tools/call",
        json!({"_meta": meta, "name": "tasks__add_task", "arguments": {"title": "a"}}),
    )["result"]
        .take();

    assert_eq!(
        server["supportedVersions"],
        json!(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"])
    );
    assert_eq!(
        json!([list["resultType"], list["ttlMs"], list["cacheScope"]]),
        json!(["complete", 0, "private"])
    );
    assert_eq!(
        json!([call["resultType"], call["structuredContent"]["createdBy"]]),
        json!(["complete", "modern"])
    );
    assert_eq!(client.request("ping", json!({"_meta": meta}))["error"]["code"], -32601);
    assert_eq!(client.request("server/discover", json!({}))["error"]["code"], -32602);
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2099-01-01");
    assert_eq!(client.request("tools/list", json!({"_meta": meta}))["error"]["code"], -32022);
}

#[test]
fn a_subscription_hears_of_changes_until_it_is_cancelled_or_the_host_stops() {
    let board = Pegboard::new();
    board.plugin("text");
    let mut client = Client::start(board.command(&["stdio"]));
    let listen = json!({"_meta": stateless_meta(), "notifications": {"toolsListChanged": true, "promptsListChanged": true}});
    let [cancelled, kept] = [(); 2].map(|()| client.send("subscriptions/listen", listen.clone()));
    for _ in 0..2 {
        assert_eq!(
            client.notification("subscriptions/acknowledged")["params"]["notifications"],
            json!({"toolsListChanged": true, "promptsListChanged": true})
        );
    }
    client.cancel(cancelled);
    client.request("tools/list", json!({"_meta": stateless_meta()}));

    board.run(&["plugin", "disable", "text"]);
    let change = client.notification("tools/list_changed");
    board.run(&["stop"]);

    assert_eq!(change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], kept);
    assert_eq!(client.reply(kept)["result"]["resultType"], "complete");
    assert_eq!((client.read(), client.unclaimed.len()), (None, 0));
}

#[test]
fn invalid_requests_get_errors_and_unparsable_lines_are_skipped() {
    let board = Pegboard::new();
    let mut client = Client::start(board.command(&["stdio"]));

    for line in [
        &b"not json"[..],
        b"",
        b"{\"id\":1,",
        b"\xff\xfe",
        br#"{"jsonrpc":"2.0","id":1,"result":{}}"#,
        &[b'['; 100_000],
    ] {
        client.write(line);
    }
    let call = |params: &str| {
        format!(r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{params}}}"#)
    };
    for (line, id, code) in [
        (r#"{"jsonrpc":"2.0","id":7,"method":"nothing/known"}"#.to_owned(), json!(7), -32601),
        (r#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#.to_owned(), json!(7), -32600),
        (r#"{"id":7,"method":"ping"}"#.to_owned(), json!(7), -32600),
        (r#"{"jsonrpc":"2.0","id":7}"#.to_owned(), json!(7), -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_owned(), Value::Null, -32600),
        ("[]".to_owned(), Value::Null, -32600),
        (call("{}"), json!(7), -32602),
        (call(r#"{"name":5}"#), json!(7), -32602),
        (call(r#"{"name":"no__such"}"#), json!(7), -32602),
        (call(r#"{"name":"text__hash","arguments":[]}"#), json!(7), -32602),
        (call(r#"{"name":"text__hash","arguments":{"text":"\ud800"}}"#), json!(7), -32602),
    ] {
        client.write(&line);
        let reply = client.read().unwrap();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{line}");
    }
    client.write(format!("\u{feff}{PING}\r"));
    assert_eq!(client.read().unwrap(), json!({"jsonrpc": "2.0", "id": "p", "result": {}}));
}

#[test]
fn an_oversized_or_overdeep_request_is_answered_wherever_its_id_is() {
    let board = Pegboard::with_sampler("");
    let mut client = board.client();
    let request = |text: &str| {
        format!(
            r#"{{"method":"tools/call","params":{{"name":"s__echo","arguments":{{"id":1,"text":{text}}}}},"jsonrpc":"2.0","id":77}}"#
        )
    };

    client.write(request(&format!("\"{}\"", "}\\\"".repeat(6 << 20))));
    assert_mentions(
        client.reply(77)["error"]["message"].as_str().unwrap(),
        &["too large", "16 MiB"],
    );
    client.write(request(&("[".repeat(100_000) + &"]".repeat(100_000))));
    assert_mentions(&text_of(&client.reply(77)["result"]), &["64 levels"]);

    let large = "x".repeat((16 << 20) - 200);
    assert!(client.text("s__echo", json!({"text": large})) == large);
}

#[test]
fn a_batch_gets_a_batch() {
    let board = Pegboard::new();
    let mut client = Client::start(board.command(&["stdio"]));
    client.initialize("2025-03-26");
    let add = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "tasks__add_task", "arguments": {"title": "a"}}});

    client.write(format!(r#"[{PING},{{"jsonrpc":"2.0","method":"notifications/other"}},{add}]"#));

    let replies = client.wait_for(Value::is_array);
    assert_eq!(
        json!([replies[0]["id"], replies[1]["result"]["structuredContent"]["id"], replies[2]]),
        json!(["p", "T-1", null])
    );
}

#[test]
fn a_client_that_stops_reading_stalls_only_itself() {
    let board = Pegboard::with_sampler("");
    let mut deaf = board.client();
    let sent: Vec<_> =
        (0..100).map(|_| deaf.send_call("s__large", json!({"bytes": 1 << 20}))).collect();

    assert_eq!(board.client().text("s__echo", json!({"text": "still here"})), "still here");

    sent.into_iter().for_each(|id| assert_eq!(text_of(&deaf.reply(id)["result"]).len(), 1 << 20));
}

#[test]
fn calls_are_answered_after_the_input_ends() {
    let board = Pegboard::with_sampler("");
    let mut client = board.client();

    let id = client.send_call("s__edition", json!({"millis": 200}));
    client.close_input();

    assert_eq!(text_of(&client.reply(id)["result"]), "edition-one");
    assert!(client.child.wait().unwrap().success());
}

#[test]
fn files_are_relayed() {
    let board = Pegboard::new();
    fs::write(board.path("in"), format!("{PING}\n{PING}")).unwrap();
    let (input, output) =
        (fs::File::open(board.path("in")).unwrap(), fs::File::create(board.path("out")).unwrap());

    assert!(board.command(&["stdio"]).stdin(input).stdout(output).status().unwrap().success());

    assert_eq!(
        fs::read_to_string(board.path("out")).unwrap(),
        "{\"jsonrpc\":\"2.0\",\"id\":\"p\",\"result\":{}}\n".repeat(2)
    );
}

#[test]
fn calls_do_not_cross_the_stdio_process() {
    let board = Pegboard::new();
    let mut client = board.client();

    rustix::process::kill_process(
        rustix::process::Pid::from_child(&client.child),
        rustix::process::Signal::STOP,
    )
    .unwrap();

    assert_eq!(client.tasks("add_task", json!({"title": "a"}))["id"], "T-1");
}

#[test]
fn one_source_can_be_served_under_its_own_names() {
    let board = Pegboard::new();
    let mut client = Client::start(board.command(&["stdio", "--server", "text"])).initialized();

    assert_eq!(client.tool_names(), ["hash", "diff", "regex", "encode", "decode"]);
    assert_eq!(client.text("encode", json!({"text": "a"})), "YQ==");
    assert_eq!(
        client.request("tools/call", json!({"name": "tasks__list_tags"}))["error"]["code"],
        -32602
    );
    for (option, cause) in
        [("--server", "no source"), ("--list", "no list"), ("--profile", "no profile")]
    {
        assert_mentions(&board.fail(&["stdio", option, "nothing"]), &[cause]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn calls_whose_replies_nobody_reads_do_not_all_run() {
    let board = Pegboard::with_sampler("");
    let (mut deaf, host) = (board.client(), board.pid());
    deaf.tools();
    for _ in 0..600 {
        deaf.send_call("s__large", json!({"bytes": 4 << 20}));
    }
    wait_until(|| is_at_rest(host));

    let peak = crate::support::peak_mebibytes(host);
    assert!(peak < 1024, "{peak} MiB for 2.4 GiB of replies");
}

#[test]
fn a_client_that_gave_up_on_its_first_list_hears_when_there_is_more() {
    let board = Pegboard::unused();
    let mut client = board.client();

    let list = client.send("tools/list", json!({}));
    client.cancel(list);

    client.notification("tools/list_changed");
    assert!(client.has_tool("text__hash"));
}
