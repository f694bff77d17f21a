//! Plugins that do not work, and a database that cannot be trusted.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn each_fault_is_named_and_the_next_call_gets_a_fresh_instance() {
    let board = Pegboard::with_sampler("memory = \"64MiB\"");
    let mut client = board.client();

    for (tool, arguments, parts) in [
        ("panic", json!({}), &["panicked", "the sampler gave up", "lib.rs"][..]),
        ("recurse", json!({"frames": false}), &["overflowed its stack"]),
        ("recurse", json!({"frames": true}), &["overflowed its stack"]),
        (
            "hog",
            json!({"mebibytes": 5000}),
            &["out of memory", "64.0 MiB", "`memory` under [plugins.s]"],
        ),
        ("print", json!({"lines": u64::MAX}), &["flooded its output"]),
        ("large", json!({"bytes": 17 << 20}), &["too large", "16.0 MiB"]),
    ] {
        assert_mentions(&client.error(&format!("s__{tool}"), arguments), parts);
        assert_eq!(client.text("s__count", json!({})), "1", "after {tool}");
    }
}

#[test]
fn work_just_under_the_limits_succeeds() {
    let board = Pegboard::with_sampler("memory = \"64MiB\"");
    let mut client = board.client();

    assert_eq!(client.text("s__large", json!({"bytes": 16 << 20})).len(), 16 << 20);
    assert_eq!(client.text("s__hog", json!({"mebibytes": 40})), "40");
    for _ in 0..3 {
        assert_eq!(client.text("s__print", json!({"lines": 2000})), "");
    }
}

#[test]
fn the_time_limit_covers_looping_and_sleeping() {
    let board = Pegboard::with_sampler("timeout = \"500ms\"");
    let mut client = board.client();

    for (tool, arguments) in [("s__spin", json!({})), ("s__edition", json!({"millis": 1_000_000}))]
    {
        assert_mentions(
            &client.error(tool, arguments),
            &["timed out after 500ms", "`timeout` under [plugins.s]"],
        );
    }
    assert_eq!(client.text("s__count", json!({})), "1");
}

#[test]
fn spinning_guests_hold_up_nobody() {
    let board = Pegboard::with_sampler("timeout = \"1h\"");
    let mut client = board.client();
    client.tools();
    for _ in 0..8 {
        client.send_call("s__spin", json!({}));
    }

    assert_eq!(client.tasks("add_task", json!({"title": "a"}))["id"], "T-1");
    assert_eq!(board.client().text("s__edition", json!({"millis": 1})), "edition-one");
}

#[cfg(target_os = "linux")]
#[test]
fn a_guest_stops_when_its_call_is_cancelled_or_its_client_dies_and_the_host_then_rests() {
    let board = Pegboard::with_sampler("timeout = \"1h\"");
    let (mut client, host) = (board.client(), board.pid());
    client.tools();

    let spinning = client.send_call("s__spin", json!({}));
    assert!(!is_at_rest(host));
    client.cancel(spinning);
    wait_until(|| is_at_rest(host));
    assert_eq!(client.text("s__count", json!({})), "1");
    assert!(client.unclaimed.is_empty(), "a cancelled call is not answered");

    client.send_call("s__spin", json!({}));
    assert!(!is_at_rest(host));
    drop(client);
    wait_until(|| is_at_rest(host));
}

#[test]
fn a_file_that_is_no_plugin_fails_alone_with_cause_and_remedy() {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    let sampler = fs::read(&*SAMPLER).unwrap();
    let exporting =
        |name: &str| wat(&format!("(component (instance $i) (export \"{name}\" (instance $i)))"));
    let cases = [
        ("empty", Vec::new(), &["not WebAssembly", "`source`"][..]),
        ("page", b"<html>404</html>".to_vec(), &["not WebAssembly"]),
        ("cut", sampler[..sampler.len() / 2].to_vec(), &["truncated", "again"]),
        ("core", wat("(module)"), &["core module", "wasm32-wasip2"]),
        (
            "extism",
            wat(r#"(module (import "extism:host/env" "alloc" (func)))"#),
            &["Extism", "pegboard plugin build"],
        ),
        (
            "old",
            wat(r#"(module (import "wasi_snapshot_preview1" "fd_write" (func)))"#),
            &["preview 1", "wasm32-wasip2"],
        ),
        ("other", wat("(component)"), &["does not export pegboard:plugin/tools"]),
        (
            "future",
            exporting("pegboard:plugin/tools@9.0.0"),
            &["contract version 9.0.0", "0.1.x", "upgrade"],
        ),
        ("hollow", exporting("pegboard:plugin/tools@0.1.0"), &["does not fit", "describe"]),
    ];
    let board = Pegboard::new();
    let mut config = entry("missing", "missing.wasm".as_ref())
        + &entry("huge", "huge.wasm".as_ref())
        + "[plugins.bare]\n";
    fs::File::create(board.path("huge.wasm")).unwrap().set_len(257 << 20).unwrap();
    for (key, bytes, _) in &cases {
        fs::write(board.path(key), bytes).unwrap();
        config += &entry(key, key.as_ref());
    }
    board.configure(&config);

    let others = [
        ("missing", &["missing.wasm", "correct `source`"][..]),
        ("huge", &["256.0 MiB"]),
        ("bare", &["add source"]),
    ];
    for (key, parts) in cases.iter().map(|(key, _, parts)| (*key, *parts)).chain(others) {
        let plugin = board.plugin(key);
        assert_eq!(plugin["state"], "failed", "{key}");
        assert_mentions(plugin["error"].as_str().unwrap(), parts);
    }
    let mut client = board.client();
    assert!(client.has_tool("text__hash") && client.has_tool("tasks__add_task"));
    assert_mentions(&client.error("cut__echo", json!({})), &["failed to load", "truncated"]);
}

#[test]
fn a_newer_or_damaged_database_is_refused_and_loses_nothing() {
    let board = Pegboard::new();
    board.client().tasks("add_task", json!({"title": "precious"}));
    board.run(&["stop"]);
    let path = board.path("data/pegboard.redb");
    let set_format = |format: u64| {
        let database = redb::Database::open(&path).unwrap();
        let transaction = database.begin_write().unwrap();
        let meta = redb::TableDefinition::<&str, u64>::new("meta");
        let before = transaction
            .open_table(meta)
            .unwrap()
            .insert("format", format)
            .unwrap()
            .unwrap()
            .value();
        transaction.commit().unwrap();
        before
    };

    let current = set_format(999);
    assert_mentions(&board.fail(&["status"]), &["pegboard.redb", "format version 999", "upgrade"]);
    set_format(current);

    let whole = fs::read(&path).unwrap();
    let mut damaged = whole.clone();
    memchr::memmem::find_iter(&whole, b"precious").for_each(|at| damaged[at] ^= 1);
    fs::write(&path, &damaged).unwrap();
    assert_mentions(&board.fail(&["serve"]), &["pegboard.redb", "damaged"]);
    assert!(fs::read(&path).unwrap() == damaged);

    fs::write(&path, whole).unwrap();
    assert_eq!(board.client().tasks("get_task", json!({"taskId": 1}))["title"], "precious");
}

#[test]
fn damage_to_the_last_commit_before_a_crash_is_refused_not_rolled_back() {
    let board = Pegboard::new();
    board.client().tasks("add_task", json!({"title": "precious"}));
    board.kill();
    wait_until(|| !board.has_host());
    let path = board.path("data/pegboard.redb");
    let mut bytes = fs::read(&path).unwrap();
    memchr::memmem::find_iter(&bytes.clone(), b"precious").for_each(|at| bytes[at] ^= 1);
    fs::write(&path, bytes).unwrap();

    assert_mentions(&board.fail(&["status"]), &["damaged"]);
}

#[test]
fn slow_calls_to_one_plugin_hold_up_no_other_and_can_all_be_cancelled() {
    let board = Pegboard::with_sampler("timeout = \"1h\"");
    let mut client = board.client();
    let slow: Vec<_> =
        (0..300).map(|_| client.send_call("s__edition", json!({"millis": 3_000_000}))).collect();

    assert_eq!(client.text("text__encode", json!({"text": "a"})), "YQ==");
    slow.into_iter().for_each(|id| client.cancel(id));
    assert_eq!(client.text("s__count", json!({})), "1");
}

#[test]
fn a_load_that_fails_through_no_fault_of_the_plugin_is_tried_again() {
    let board = Pegboard::with(&(entry("h", &HANDMADE) + "[plugins.text]\nenabled = false"));
    fs::remove_file(board.path("cache")).unwrap();
    fs::write(board.path("cache"), "in the way").unwrap();
    assert_mentions(board.plugin("h")["error"].as_str().unwrap(), &["could not prepare"]);

    fs::remove_file(board.path("cache")).unwrap();

    wait_until(|| board.plugin("h")["state"] == "ready");
}

#[cfg(target_os = "linux")]
#[test]
fn when_the_file_cannot_grow_writes_fail_reads_go_on_and_writes_resume() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let board = Pegboard::new();
    let (mut client, host) = (board.client(), Pid::from_raw(board.pid()));
    let limit_files =
        |current| prlimit(host, Resource::Fsize, Rlimit { current, maximum: None }).unwrap();
    client.tools();
    client.queue("before", json!({}));

    for limit in [fs::metadata(board.path("data/pegboard.redb")).unwrap().len(), 0] {
        limit_files(Some(limit));
        for _ in 0..2 {
            assert_mentions(
                &client.error(
                    "tasks__add_task",
                    json!({"title": "x", "description": "x".repeat(1 << 20)}),
                ),
                &["disk", "room"],
            );
            assert_eq!(client.ids(json!({"query": "before"})), ["T-1"]);
        }
    }

    limit_files(None);
    assert_eq!(client.queue("after", json!({}))["id"], "T-2");
}
