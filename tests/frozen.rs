//! What earlier versions wrote, and plugins written for them, must keep working. When one of these
//! tests fails, mend the product and leave the frozen files alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::browser::Browser;
use crate::support::{
    Client, Pegboard, assert_mentions, entry, guests, stdout_of, text_of, wait_until, web_with,
};

/// The folders in `tests/frozen`, each made by `tests/frozen/make`.
const HOMES: [&str; 1] = ["format-2"];

fn frozen(home: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/frozen").join(home)
}

fn thawed(home: &str) -> Pegboard {
    let board = Pegboard::new();
    let run = |command: &mut Command| stdout_of(command.output().unwrap());
    run(Command::new("cp").arg("-R").arg(frozen(home).join(".")).arg(&board.home));
    run(Command::new("gzip").arg("-d").arg(board.path("data/pegboard.redb.gz")));
    run(Command::new("chmod").args(["-R", "go-rwx"]).arg(&board.home));
    run(Command::new("chmod").arg("go-w").arg(board.path("cache")));
    board
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Later versions may add fields.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().for_each(|(name, value)| assert_keeps(&now[name], value));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_keeps(now, then));
        }
        _ => assert_eq!(now, then),
    }
}

fn lines(text: &str) -> Value {
    text.lines().map(parse).collect()
}

#[test]
fn a_frozen_home_reads_as_it_did() {
    for home in HOMES {
        let board = thawed(home);
        let read = |name| lines(&fs::read_to_string(frozen(home).join(name)).unwrap());
        assert_eq!(parse(&board.run(&["doctor", "--json"]))["tasks"], 12);

        for recorded in read("answers.jsonl").as_array().unwrap() {
            let command = recorded["command"].as_array().unwrap();
            let command: Vec<_> = command.iter().map(|it| it.as_str().unwrap()).collect();
            assert_keeps(&parse(&board.run(&command)), &recorded["answer"]);
        }
        assert_keeps(&lines(&board.run(&["export"])), &read("export.jsonl"));

        let mut client = board.client();
        for (filter, expected) in [
            (json!({"query": "grosse 水やり"}), "T-1"),
            (json!({"query": "filler499"}), "T-8"),
            (json!({"query": "tall rainwater ferns"}), "T-1"),
            (json!({"query": "gate"}), "T-13"),
            (json!({"tags": ["outdoors"]}), "T-1"),
            (json!({"parentId": "T-2"}), "T-3"),
            (json!({"ready": true, "listId": "inbox"}), "T-3"),
        ] {
            assert_eq!(client.ids(filter), [expected]);
        }
        assert_eq!(client.text("answer__answer", json!({})), "42");
    }
}

#[test]
fn work_goes_on_in_a_frozen_home() {
    for home in HOMES {
        let board = thawed(home);
        let mut client = board.client();
        let retry = json!({
            "title": "Water the ferns", "description": "Größe 庭の水やり", "listId": "garden",
            "tags": ["Outdoors"], "priority": 1, "requestKey": "once", "createdBy": "gardener",
        });
        assert_eq!(client.tasks("add_task", retry)["id"], "T-1");
        assert_eq!(client.queue("New", json!({}))["id"], "T-14");
        board.run(&["task", "done", "T-1", "T-3", "T-7"]);
        assert_eq!(client.tasks("claim_task", json!({}))["task"]["id"], "T-2");
        board.run(&["task", "delete", "T-8"]);
        client.text("tables__add_rows", json!({"table": "plants", "rows": [{"name": "moss"}]}));

        // The key has its list and profile, in which only the saved rule lets a call pass unasked.
        let comment =
            json!({"name": "tasks__add_comment", "arguments": {"taskId": 2, "text": "a"}});
        let (_, reply) = web_with(&board, "frozen-blake3").request("tools/call", comment);
        assert_eq!(reply["result"]["structuredContent"]["author"], "laptop", "{reply}");
        let mut browser = Browser::signed_in(&board.run(&["console", "--print"]));
        browser.cookie = format!("{}=frozen-cookie", browser.cookie.split_once('=').unwrap().0);
        browser.proof = "frozen-proof".to_owned();
        assert_eq!(browser.post("sign-out", &[]).0, 200);

        let config = board.config();
        fs::write(board.path("pegboard.toml"), config + "profile = 'worker'\n").unwrap();
        wait_until(|| client.task(11)["status"] == "done");
        let runs = parse(&board.run(&["runs", "--json"]));
        assert_eq!([&runs[2]["taskId"], &runs[3]["taskId"]], ["T-12", "T-11"]);
        let session = client.task(10)["sessionId"].take();
        board.run(&["task", "resume", "T-10", "DO: echo $PEGBOARD_SESSION; exit"]);
        wait_until(|| client.task(10)["status"] == "done");
        assert_eq!(client.task(10)["result"], session);
        assert_mentions(&board.run(&["doctor"]), &["no problems"]);
    }
}

#[test]
fn a_frozen_export_imports() {
    for home in HOMES {
        let (board, export) = (Pegboard::new(), frozen(home).join("export.jsonl"));
        board.run(&["import", export.to_str().unwrap()]);

        let mut then = lines(&fs::read_to_string(export).unwrap());
        // An imported lease lasts no longer than its length from now.
        for line in then.as_array_mut().unwrap() {
            line.get_mut("claim").and_then(Value::as_object_mut).map(|it| it.remove("until"));
        }
        assert_keeps(&lines(&board.run(&["export"])), &then);
    }
}

/// With the plugin under the key `f`, and a client that can be asked questions.
fn start(package: &str) -> (Pegboard, Client) {
    let board = Pegboard::with(&format!(
        "{}config.name = 'Fern'\nallow.tools = ['tasks__list_*']\nallow.hosts = ['api.invalid']\n\
         credentials.'api.invalid'.X-Token = 'none'",
        entry("f", &guests::build(package, "wasm32-wasip2"))
    ));
    assert_keeps(&board.plugin("f"), &json!({"state": "ready", "error": null}));
    let mut client = Client::start(board.command(&["stdio"]));
    let hello = json!({
        "protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}},
        "clientInfo": {"name": "asker"},
    });
    client.request("initialize", hello);
    (board, client)
}

fn answering(client: &mut Client, tool: &str) -> Value {
    let id = client.send_call(tool, json!({}));
    let question = client.wait_for(|it| it["method"] == "elicitation/create");
    assert_eq!(question["params"]["message"], "Who is there?");
    let answer = json!({"action": "accept", "content": {"name": "Ivy"}});
    client.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}).to_string());
    client.reply(id)["result"].take()
}

/// Both plugins have the same template and prompt, and mention the day in each.
fn assert_catalog_works(client: &mut Client) {
    let read = client.request("resources/read", json!({"uri": "f+note://day/friday"}));
    assert_mentions(read["result"]["contents"][0]["text"].as_str().unwrap(), &["friday"]);
    let plan = json!({"name": "f__plan", "arguments": {"day": "sunday"}});
    let prompt = client.request("prompts/get", plan)["result"]["messages"][0]["content"].take();
    assert_mentions(prompt["text"].as_str().unwrap(), &["sunday"]);
    let typed = json!({
        "ref": {"type": "ref/prompt", "name": "f__plan"},
        "argument": {"name": "day", "value": "mon"},
    });
    let completed = client.request("completion/complete", typed);
    assert_eq!(completed["result"]["completion"]["values"], json!(["monday"]));
}

#[test]
fn a_plugin_frozen_against_the_contract_works() {
    let (_board, mut client) = start("frozen-contract");
    let listed = client.tools().into_iter().find(|it| it["name"] == "f__config").unwrap();
    let hints = json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true});
    let schema = json!({"type": "object"});
    assert_keeps(
        &listed,
        &json!({"title": "CONFIG", "annotations": hints, "outputSchema": schema}),
    );

    let content = json!([
        {"type": "text", "text": "word is the text é, count is the JSON 3"},
        {"type": "text", "text": r#"{"a":1}"#},
        {"type": "image", "mimeType": "image/png", "data": "AQID"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AQID"},
        {"type": "resource_link", "name": "a"},
    ]);
    assert_keeps(
        &client.result("f__content", json!({"word": "é", "count": 3})),
        &json!({"content": content, "structuredContent": {"a": 1}}),
    );
    assert_eq!(client.error("f__content", json!({})), "give an argument");
    for (tool, expected) in [
        ("f__config", r#"{"name":"Fern"}"#),
        ("f__storage", "Some([49]) [([97, 51], [51])]"),
        ("f__cache", "Some([1]) None"),
        ("f__calls", r#"{"tags":[{"id":1,"name":"agent"}]}"#),
        ("f__results", "filled in"),
    ] {
        assert_eq!(client.text(tool, json!({})), expected);
    }
    let call = json!({"name": "f__context", "_meta": {"progressToken": 7}});
    let reply = client.request("tools/call", call);
    assert_eq!(text_of(&reply["result"]), "asker inbox None (true, false)");
    assert_eq!(client.notification("progress")["params"]["message"], "halfway");
    assert_eq!(text_of(&answering(&mut client, "f__questions")), r#"asked {"name":"Ivy"}"#);
    assert_catalog_works(&mut client);
}

#[test]
fn a_plugin_frozen_against_the_sdk_works() {
    let (_board, mut client) = start("frozen-sdk");

    assert_eq!(
        parse(&client.text("f__grand-tour", json!({"word": "a"}))),
        json!({
            "name": "Fern", "stored": [2, null], "entries": 1, "cached": [97], "sees": true,
            "tag": "agent", "denied": [true, true],
        })
    );
    let greeting = json!([{"text": "Ivy"}, {"data": "AQID"}]);
    assert_keeps(&answering(&mut client, "f__greet")["content"], &greeting);
    assert_catalog_works(&mut client);
}
