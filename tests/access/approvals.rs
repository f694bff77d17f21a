//! Calls that wait for the operator.

use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::peer::Peer;
use super::{
    HOSTILE, assert_inert, client_as, column, decide, deciding, reconfigure, succeeded, titles,
    unruly, waiting, web_as,
};
use crate::support::{Client, Pegboard, assert_mentions, stateless_meta, text_of};

pub const ASKING: &str = "[profiles.p]\notherwise = 'ask'\n";
const ADD: &str = "tasks__add_task";

/// Neither verdict is taken for it any more.
fn assert_settled(board: &Pegboard, approval: &Value) {
    let id = approval["id"].as_str().unwrap();
    for verdict in ["approve", "deny"] {
        assert_mentions(&board.fail(&[verdict, id]), &["no waiting call"]);
    }
}

#[test]
fn a_verdict_is_for_one_call_with_the_arguments_shown() {
    let board = Pegboard::with(ASKING);
    let mut client = client_as(&board, "p");
    let wanted = json!({"title": "wanted", "description": "long ".repeat(10_000) + "end"});
    let first = client.send_call(ADD, wanted.clone());
    let [approved] = waiting(&board);
    assert_eq!(
        json!([approved["caller"], approved["tool"], approved["arguments"]]),
        json!(["tester", ADD, wanted])
    );
    let others = [wanted, json!({"title": "other"})].map(|it| client.send_call(ADD, it));
    waiting::<3>(&board);
    assert!(titles(&board).is_empty());

    decide(&board, &["approve"], &approved);

    assert!(succeeded(&client.reply(first)));
    assert_settled(&board, &approved);
    for denied in waiting::<2>(&board) {
        decide(&board, &["deny"], &denied);
        assert_settled(&board, &denied);
    }
    for id in others {
        assert_eq!(client.reply(id)["result"]["isError"], true);
    }
    assert_eq!(titles(&board), ["wanted"]);
}

#[test]
fn every_kind_of_caller_waits_and_is_asked_each_time() {
    let board = Pegboard::with(ASKING);

    for mut peer in Peer::all(&board, "p", None) {
        for (verdict, runs) in [("approve", true), ("deny", false)] {
            let (reply, asked) =
                deciding(&board, &[verdict], || peer.call(ADD, json!({"title": "t"})));
            assert_eq!((asked.len(), &reply["result"]["isError"]), (1, &json!(!runs)), "{reply}");
        }
    }
    let command = ["call", "--profile", "p", ADD, r#"{"title": "t"}"#];
    assert_eq!(deciding(&board, &["approve"], || board.run(&command)).1.len(), 1);
    assert_eq!(titles(&board).len(), 5);
}

#[test]
fn an_argument_that_is_sent_twice_cannot_show_one_value_and_run_another() {
    let board = Pegboard::with(ASKING);
    let mut client = client_as(&board, "p");
    client.write(
        r#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"tasks__add_task","arguments":{"title":"one","title":"two"}}}"#,
    );

    let (_, asked) = deciding(&board, &["approve"], || client.reply(9));

    let shown = column(asked.iter().map(|it| &it["arguments"]), "title");
    assert!(titles(&board).iter().all(|title| shown.contains(title)), "{shown:?}");
}

#[test]
fn cancelling_or_leaving_withdraws_the_request() {
    let board = Pegboard::with(ASKING);
    let web = web_as(&board, "k", "p");
    let call = json!({"name": ADD, "arguments": {"title": "t"}});
    let withdrawn_by = |withdraw: &mut dyn FnMut()| {
        let [approval] = waiting(&board);
        withdraw();
        waiting::<0>(&board);
        assert_settled(&board, &approval);
    };

    let mut client = client_as(&board, "p");
    let id = client.send("tools/call", call.clone());
    withdrawn_by(&mut || client.cancel(id));

    client.send("tools/call", call.clone());
    withdrawn_by(&mut || client.child.kill().unwrap());

    let session = web.session("2025-11-25");
    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#;
    for (method, body) in [("POST", cancel), ("DELETE", "")] {
        std::thread::scope(|scope| {
            scope.spawn(|| session.post("tools/call", call.clone()).into_body().read_to_string());
            withdrawn_by(&mut || drop(session.send(method, body)));
        });
    }

    let (_, params) = web.stateless("tools/call", call);
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let mut stream = TcpStream::connect(web.url.split('/').nth(2).unwrap()).unwrap();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
                mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call";
    let (key, length) = (&web.key, body.len());
    write!(
        stream,
        "{head}\r\nmcp-name: {ADD}\r\nx-pegboard-key: {key}\r\ncontent-length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    withdrawn_by(&mut || stream.shutdown(std::net::Shutdown::Both).unwrap());

    assert!(titles(&board).is_empty());
}

#[test]
fn a_time_out_denies() {
    let board = Pegboard::with(&format!("approval_timeout = '50ms'\n{ASKING}"));

    let error = client_as(&board, "p").error(ADD, json!({"title": "t"}));

    assert_mentions(&error, &["approv"]);
    waiting::<0>(&board);
    assert!(titles(&board).is_empty());
}

#[test]
fn rights_that_are_lost_while_a_call_waits_outweigh_its_approval() {
    let board = Pegboard::with(ASKING);
    let losses: [&dyn Fn(); 5] = [
        &|| reconfigure(&board, &format!("{ASKING}auto_deny = ['tasks__add_*']")),
        &|| reconfigure(&board, "[profiles.p]\notherwise = 'deny'"),
        &|| reconfigure(&board, &format!("{ASKING}lists = []")),
        &|| reconfigure(&board, ""),
        &|| drop(board.run(&["key", "revoke", "k"])),
    ];
    let web = web_as(&board, "k", "p");

    for (number, lose) in losses.into_iter().enumerate() {
        reconfigure(&board, ASKING);
        std::thread::scope(|scope| {
            let call = scope.spawn(|| Peer::session(&web).call(ADD, json!({"title": "t"})));
            let [approval] = waiting(&board);
            lose();
            // The request may be gone already, so this may fail.
            board.command(&["approve", approval["id"].as_str().unwrap()]).output().unwrap();
            assert!(!succeeded(&call.join().unwrap()), "loss {number}");
        });
    }
    assert!(titles(&board).is_empty());
}

#[test]
fn a_tool_that_asks_a_question_is_approved_once() {
    let board = Pegboard::with(&(unruly() + ASKING));
    let mut client = Client::start(board.command(&["stdio", "--profile", "p"]));
    let capabilities = json!({"elicitation": {"form": {}}});
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": {"name": "asker"}}),
    );
    let answer = json!({"action": "accept", "content": {"name": "Fern"}});
    let mut call = json!({"name": "u__greet", "arguments": {"greeting": "hi"}});

    let (reply, asked) = deciding(&board, &["approve"], || {
        let id = client.send("tools/call", call.clone());
        let question = client.wait_for(|it| it["method"] == "elicitation/create");
        client.write(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}).to_string());
        client.wait_for(|it| it["id"] == id && it["method"].is_null())
    });
    assert_eq!((text_of(&reply["result"]).as_str(), asked.len()), ("hi Fern", 1));

    call["_meta"] = stateless_meta();
    call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    let mut send = |verdict, call: &Value| {
        let (mut reply, asked) =
            deciding(&board, &[verdict], || client.request("tools/call", call.clone()));
        (reply["result"].take(), asked.len())
    };
    let (question, asked) = send("approve", &call);
    assert_eq!((&question["resultType"], asked), (&json!("input_required"), 1));
    call["inputResponses"] = json!({"answer": answer});
    call["requestState"] = question["requestState"].clone();
    let (result, asked) = send("deny", &call);
    assert_eq!((text_of(&result).as_str(), asked), ("hi Fern", 0));

    let (replayed, _) = send("deny", &call);
    assert_ne!(text_of(&replayed), "hi Fern");
    assert_eq!(board.run(&["call", "u__count"]), "2\n");
}

#[test]
fn a_plugins_timeout_pauses_while_its_own_call_waits() {
    let timeout = Duration::from_secs(2);
    let config =
        format!("{}timeout = '{timeout:?}'\n{ASKING}auto_approve = ['u__relay']", unruly());
    let board = Pegboard::with(&config);
    board.plugin("u");
    let mut client = client_as(&board, "p");
    let id = client.send_call("u__relay", json!({"tool": ADD, "arguments": {"title": "t"}}));
    let [approval] = waiting(&board);
    assert_eq!(json!([approval["tool"], approval["arguments"]]), json!([ADD, {"title": "t"}]));

    std::thread::sleep(timeout + timeout / 4);
    decide(&board, &["approve"], &approval);

    assert!(succeeded(&client.reply(id)));
    assert_eq!(titles(&board), ["t"]);
}

#[test]
fn what_a_caller_wrote_is_inert_before_the_operator() {
    let board = Pegboard::with(ASKING);
    let mut client = Client::start(board.command(&["stdio", "--profile", "p"]));
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": HOSTILE}}),
    );
    let arguments = json!({"title": HOSTILE, "description": "a\u{200b}b\u{e0041}"});
    client.send_call(ADD, arguments.clone());
    let [approval] = waiting(&board);
    let id = approval["id"].as_str().unwrap();

    assert_eq!(approval["arguments"], arguments);
    let listed = board.run(&["approvals"]);
    assert_mentions(&listed, &[id, ADD, "forged"]);
    assert_inert(&listed);
    for printed in [listed, board.run(&["approvals", "--json"])] {
        assert_mentions(&printed, &[r"a\u200bb\udb40\udc41"]);
    }
    let denied = board.command(&["deny", id]).output().unwrap();
    assert_inert(&String::from_utf8([denied.stdout, denied.stderr].concat()).unwrap());
}
