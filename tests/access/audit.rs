//! The audit trail and the metrics.

use std::fs;

use serde_json::{Value, json};

use super::peer::Peer;
use super::{
    HOSTILE, assert_inert, assert_omits, client_as, column, decide, files_holding, rows, unruly,
    waiting, web_as,
};
use crate::support::puppet;
use crate::support::{Client, Pegboard, Web, assert_mentions, entry, eventually, stateless_meta};

/// The records that pass these filters, once there are exactly `N`.
#[track_caller]
pub fn trail<const N: usize>(board: &Pegboard, filters: &[&str]) -> [Value; N] {
    eventually(|| rows(board, &[&["audit"], filters].concat()).try_into().ok())
}

fn metrics(web: &Web) -> String {
    let mut response = web.at("/metrics").send("GET", "");
    assert_eq!(response.status(), 200);
    assert_mentions(response.headers()["content-type"].to_str().unwrap(), &["text/plain"]);
    response.body_mut().read_to_string().unwrap()
}

/// The value of the series with this name and at least these labels.
fn sample(metrics: &str, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let line = metrics.lines().find(|line| {
        line.split(['{', ' ']).next() == Some(name)
            && labels.iter().all(|(label, value)| line.contains(&format!("{label}={value:?}")))
    });
    line?.rsplit(' ').next()?.parse().ok()
}

#[test]
fn every_outcome_is_recorded_without_arguments_or_results() {
    let rules = "allowed_tools = ['u__*', 'text__encode', 'text__decode', 'text__diff']\n\
                 auto_approve = ['u__*', 'text__*code']\nauto_deny = ['tasks__add_task']\notherwise = 'ask'";
    let board = Pegboard::with(&format!("{}[profiles.p]\n{rules}", unruly()));
    let mut client = client_as(&board, "p");
    let text = json!({"text": "canary!"});

    client.text("text__encode", text.clone());
    client.error("text__decode", text.clone());
    client.error("tasks__add_task", json!({"title": "canary"}));
    for tool in ["text__hash", "none__none"] {
        client.request("tools/call", json!({"name": tool, "arguments": text}));
    }
    let diff = json!({"old": "canary", "new": ""});
    let id = client.send_call("text__diff", diff.clone());
    decide(&board, &["deny"], &waiting::<1>(&board)[0]);
    client.reply(id);
    let id = client.send_call("text__diff", diff);
    waiting::<1>(&board);
    client.cancel(id);
    trail::<7>(&board, &[]);
    let mut meta = stateless_meta();
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {"form": {}}});
    let greet = json!({"name": "u__greet", "arguments": {"greeting": "canary"}, "_meta": meta});
    client.request("tools/call", greet);
    client.text("u__relay", json!({"tool": "text__encode", "arguments": text}));

    let records = trail::<10>(&board, &[]);
    assert_eq!(
        records.map(|it| json!([it["tool"], it["outcome"]])),
        [
            ("text__encode", "ok"),
            ("text__decode", "error"),
            ("tasks__add_task", "denied"),
            ("text__hash", "unknown"),
            ("none__none", "unknown"),
            ("text__diff", "denied"),
            ("text__diff", "cancelled"),
            ("u__greet", "question"),
            ("text__encode", "ok"),
            ("u__relay", "ok"),
        ]
        .map(|it| json!(it))
    );
    board.run(&["stop"]);
    assert_eq!(
        [files_holding(&board, "canary"), files_holding(&board, "Y2FuYXJ5")].concat().first(),
        None
    );
}

#[test]
fn records_say_who_called_outlast_a_restart_and_can_be_filtered() {
    let board = Pegboard::with(&(unruly() + "[profiles.p]"));
    let began = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(1);
    client_as(&board, "p").text("u__work", json!({"steps": 0}));
    Peer::session(&web_as(&board, "ci", "p").at("/mcp/text")).call("encode", json!({"text": "a"}));
    Peer::stateless(&board.web()).call("text__decode", json!({"text": "!"}));
    board.run(&["call", "tasks__list_tags"]);
    board.run(&["stop"]);

    let records = trail::<4>(&board, &[]);

    assert_eq!(
        records.each_ref().map(|it| json!([it["caller"], it["via"], it["profile"], it["tool"]])),
        [
            ["tester", "stdio", "p", "u__work"],
            ["ci", "key", "p", "text__encode"],
            ["default", "key", "default", "text__decode"],
            ["operator", "command", "default", "tasks__list_tags"],
        ]
        .map(|it| json!(it))
    );
    for at in column(&records, "at") {
        assert!((began..=jiff::Timestamp::now()).contains(&at.parse().unwrap()), "{at}");
    }
    assert!(records[0]["ms"].as_f64().unwrap() >= 50.0, "`work` sleeps that long: {}", records[0]);
    for (filters, expected) in [
        (&["--caller", "ci"][..], &[1][..]),
        (&["--tool", "text__*"], &[1, 2]),
        (&["--outcome", "error"], &[2]),
        (&["--limit", "2"], &[2, 3]),
        (&["--tool", "text__*", "--outcome", "ok", "--limit", "1"], &[1]),
        (&["--caller", "nobody"], &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|it| records[*it].clone()).collect();
        assert_eq!(rows(&board, &[&["audit"], filters].concat()), expected, "{filters:?}");
    }
    assert_mentions(&board.run(&["audit"]), &["tester", "u__work", "error"]);
}

#[test]
fn names_that_a_caller_makes_up_stay_short_and_inert_and_add_no_series() {
    let board = Pegboard::new();
    let (mut client, name) = (Client::start(board.command(&["stdio"])), HOSTILE.repeat(10_000));
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": name}}),
    );

    client.request("tools/call", json!({"name": format!("text__{name}")}));

    let [record] = trail(&board, &[]);
    assert!(record.to_string().len() < 4096);
    assert_inert(&board.run(&["audit"]));
    assert_omits(&metrics(&board.web()), &["forged"]);
}

#[test]
fn metrics_need_a_key_and_show_what_that_key_can_see() {
    let rules = "allowed_tools = ['text__encode']\nauto_deny = ['text__*']\notherwise = 'ask'";
    let board =
        Pegboard::with(&format!("{}[profiles.p]\n{rules}", entry("gone", "gone.wasm".as_ref())));
    let (mut owner, mut guest, web) = (board.client(), client_as(&board, "p"), board.web());
    for tool in ["text__encode", "text__encode", "text__hash"] {
        owner.text(tool, json!({"text": "a"}));
    }
    guest.error("text__encode", json!({"text": "a"}));
    guest.send_call("tasks__list_tags", json!({}));
    waiting::<1>(&board);
    trail::<4>(&board, &[]);

    let (all, few) = (metrics(&web), metrics(&web_as(&board, "k", "p")));

    let calls = |tool, outcome| vec![("source", "text"), ("tool", tool), ("outcome", outcome)];
    for (name, labels, expected) in [
        ("pegboard_calls_total", calls("text__encode", "ok"), 2.0),
        ("pegboard_calls_total", calls("text__encode", "denied"), 1.0),
        ("pegboard_call_seconds_bucket", vec![("tool", "text__hash"), ("le", "+Inf")], 1.0),
        ("pegboard_source_up", vec![("source", "text")], 1.0),
        ("pegboard_source_up", vec![("source", "gone")], 0.0),
        ("pegboard_approvals_waiting", vec![], 1.0),
    ] {
        assert_eq!(sample(&all, name, &labels), Some(expected), "{name} {labels:?} in {all}");
    }
    assert_mentions(&few, &["encode"]);
    assert_omits(&few, &["hash", "gone"]);
    for refused in [web.without("authorization"), web.with("authorization", "Bearer wrong")] {
        assert_eq!(refused.at("/metrics").send("GET", "").status(), 401);
    }
}

#[test]
fn metrics_omit_the_tools_of_another_profiles_server_of_the_same_key() {
    let own = |profile: &str| {
        let tools = json!([{"name": format!("of_{profile}"), "inputSchema": {"type": "object"}}]);
        format!(
            "[profiles.{profile}.servers.db]\n{}",
            puppet::settings(&["--tools", &tools.to_string()])
        )
    };
    let board = Pegboard::with(&(own("a") + &own("b")));
    for profile in ["a", "b"] {
        client_as(&board, profile).text(&format!("db__of_{profile}"), json!({}));
    }
    trail::<2>(&board, &[]);

    let shown = metrics(&web_as(&board, "k", "b"));

    assert_mentions(&shown, &["db__of_b"]);
    assert_omits(&shown, &["of_a"]);
}

#[test]
fn an_unknown_resource_is_recorded() {
    let board = Pegboard::new();

    board.client().request("resources/read", json!({"uri": "db+notes://one"}));

    let [record] = trail(&board, &[]);
    assert_eq!([&record["tool"], &record["outcome"]], ["resources/read", "unknown"]);
}

#[test]
fn a_trail_that_was_deleted_begins_again() {
    let board = Pegboard::with("");
    board.run(&["call", "tasks__list_tags"]);
    trail::<1>(&board, &[]);

    fs::remove_file(board.path("data/audit.jsonl")).unwrap();
    board.run(&["call", "tasks__list_tasks"]);

    assert_eq!(column(&trail::<1>(&board, &[]), "tool"), ["tasks__list_tasks"]);
}

#[test]
fn a_trail_that_an_editor_replaced_goes_on_and_spares_the_older_one() {
    let board = Pegboard::with("");
    board.run(&["call", "tasks__list_tags"]);
    trail::<1>(&board, &[]);
    let [current, older, draft] =
        ["", ".1", "~"].map(|it| board.path(&format!("data/audit.jsonl{it}")));
    for copy in [&older, &draft] {
        fs::copy(&current, copy).unwrap();
    }

    fs::rename(draft, current).unwrap();
    board.run(&["call", "tasks__list_tasks"]);

    trail::<3>(&board, &[]);
}

#[test]
fn a_full_trail_is_set_aside_and_can_still_be_read() {
    let board = Pegboard::new();
    board.run(&["call", "tasks__list_tags"]);
    board.run(&["stop"]);
    let path = board.path("data/audit.jsonl");
    let full = " ".repeat(32 << 20) + "\n" + &fs::read_to_string(&path).unwrap();
    fs::write(&path, &full).unwrap();

    board.run(&["call", "tasks__list_task_lists"]);
    board.run(&["stop"]);

    assert_eq!(fs::read_to_string(path).unwrap().lines().count(), 1);
    assert_eq!(fs::metadata(board.path("data/audit.jsonl.1")).unwrap().len(), full.len() as u64);
    assert_eq!(
        column(&trail::<2>(&board, &[]), "tool"),
        ["tasks__list_tags", "tasks__list_task_lists"]
    );
}
