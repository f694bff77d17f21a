//! Tasks and lists as resources.

use std::io::BufReader;

use serde_json::{Value, json};

use crate::support::*;

const TASK: &str = "pegboard://tasks/T-1";
const INBOX: &str = "pegboard://lists/inbox";

/// Makes a change through each path, and returns the updates that they should cause.
fn change_in_every_way(board: &Pegboard) -> Vec<Value> {
    let mut agent = board.client();
    agent.tasks("update_task", json!({"taskId": 1, "title": "by stdio"}));
    agent.error("tasks__update_task", json!({"taskId": 1, "title": " "}));
    board.web().request(
        "tools/call",
        json!({"name": "tasks__add_comment", "arguments": {"taskId": 1, "text": "by HTTP"}}),
    );
    agent.tasks("add_tasks", json!({"tasks": [{"title": "a"}, {"title": "b"}]}));
    agent.tasks("add_task", json!({"title": "unwatched", "listId": "other"}));
    board.run(&["call", "tasks__claim_task", r#"{"taskId": 1, "leaseSeconds": 1}"#]);
    wait_until(|| agent.task(1)["status"] == "queued");
    board.run(&["import", &fixture("task-master/flat.json")]);
    board.run(&["task", "edit", "1", "--list", "other"]);
    board.run(&["task", "delete", "1"]);
    let both = |action| [json!([TASK, [action]]), json!([INBOX, [action]])];
    let rest = [json!([TASK, ["edited"]]), json!([INBOX, ["edited"]]), json!([TASK, ["deleted"]])];
    [
        &both("edited")[..],
        &both("commented"),
        &[json!([INBOX, ["created", "created"]])],
        &both("claimed"),
        &both("expired"),
        &[json!([INBOX, vec!["imported"; 4]])],
        &rest,
    ]
    .concat()
}

fn gist(notification: Value) -> Value {
    let changes = notification["params"]["_meta"]["pegboard/changes"]["tasks"].as_array().unwrap();
    json!([
        notification["params"]["uri"],
        changes.iter().map(|it| &it["action"]).collect::<Vec<_>>()
    ])
}

#[test]
fn every_change_from_any_path_is_announced_once_in_both_eras_and_on_both_transports() {
    let board = Pegboard::with("[lists.other]");
    board.plugin("text");
    let (mut old, mut new, web) =
        (board.client(), Client::start(board.command(&["stdio"])), board.web());
    old.queue("watched", json!({}));
    let session = web.session("2025-06-18");
    for uri in [TASK, INBOX, INBOX] {
        assert_eq!(old.request("resources/subscribe", json!({"uri": uri}))["result"], json!({}));
        session.request("resources/subscribe", json!({"uri": uri}));
    }
    let (stateless, listen) = web.stateless(
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": [TASK, INBOX, "other://x"]}}),
    );
    new.send("subscriptions/listen", listen.clone());
    assert_eq!(
        new.notification("subscriptions/acknowledged")["params"]["notifications"],
        json!({"resourceSubscriptions": [TASK, INBOX]})
    );
    let mut streams = [session.send("GET", ""), stateless.post("subscriptions/listen", listen)]
        .map(|it| BufReader::new(it.into_body().into_reader()));
    next_event(&mut streams[1]);

    let expected = change_in_every_way(&board);

    for client in [&mut old, &mut new] {
        assert_eq!(
            expected
                .iter()
                .map(|_| gist(client.notification("resources/updated")))
                .collect::<Vec<_>>(),
            expected
        );
    }
    for stream in &mut streams {
        assert_eq!(expected.iter().map(|_| gist(next_event(stream))).collect::<Vec<_>>(), expected);
    }
    old.request("resources/unsubscribe", json!({"uri": INBOX}));
    old.queue("unheard", json!({}));
    old.request("ping", json!({}));
    assert_eq!(old.unclaimed, [] as [Value; 0]);
}

#[test]
fn a_session_without_a_stream_keeps_a_short_backlog_that_names_each_changed_resource() {
    let board = Pegboard::new();
    let (mut writer, session) = (board.client(), board.web().session("2025-11-25"));
    let last = "pegboard://tasks/T-201";
    for uri in [INBOX, TASK, last] {
        session.request("resources/subscribe", json!({"uri": uri}));
    }
    let calls: Vec<_> =
        (0..201).map(|_| writer.send_call("tasks__add_task", json!({"title": "a"}))).collect();
    calls.into_iter().for_each(|id| drop(writer.reply(id)));

    let mut stream = BufReader::new(session.send("GET", "").into_body().into_reader());
    let uris = std::iter::repeat_with(|| next_event(&mut stream)["params"]["uri"].take());
    let backlog: Vec<_> = uris.take_while(|uri| uri != last).collect();

    assert!(backlog.len() < 50, "{}", backlog.len());
    assert!(backlog.contains(&TASK.into()) && backlog.contains(&INBOX.into()));
}

#[test]
fn an_announced_change_can_be_read() {
    let board = Pegboard::new();
    let (mut watcher, mut writer) = (board.client(), board.client());
    writer.queue("0", json!({}));
    watcher.request("resources/subscribe", json!({"uri": TASK}));

    for number in 1..=50 {
        writer.send_call("tasks__update_task", json!({"taskId": 1, "title": number.to_string()}));
        watcher.notification("resources/updated");
        let read = watcher.request("resources/read", json!({"uri": TASK}));
        assert_mentions(
            read["result"]["contents"][0]["text"].as_str().unwrap(),
            &[&format!(r#""title":"{number}""#)],
        );
    }
}

#[test]
fn lists_are_listed_and_a_new_one_is_announced() {
    let board = Pegboard::new();
    let mut client = board.client();

    client.tasks("add_task_list", json!({"id": "my café/1"}));
    client.queue("a", json!({"listId": "my café/1"}));

    client.notification("resources/list_changed");
    let uri = client.request("resources/list", json!({}))["result"]["resources"][1]["uri"].take();
    let read = client.request("resources/read", json!({"uri": uri}));
    let list: Value =
        serde_json::from_str(read["result"]["contents"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(
        json!([uri, list["id"], list["tasks"][0]["title"]]),
        json!(["pegboard://lists/my%20caf%C3%A9%2F1", "my café/1", "a"])
    );
    for (meta, code) in [(json!({}), -32002), (stateless_meta(), -32602)] {
        assert_eq!(
            client.request("resources/read", json!({"uri": "pegboard://tasks/T-9", "_meta": meta}))
                ["error"]["code"],
            code
        );
    }
    let mut plugin_only = Client::start(board.command(&["stdio", "--server", "text"]));
    assert!(["read", "subscribe"].iter().all(|verb| {
        plugin_only.request(&format!("resources/{verb}"), json!({"uri": TASK}))["error"].is_object()
    }));
}
