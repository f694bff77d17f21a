use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::{UNRULY, assert_unharmed, reconfigure, start, unruly};
use crate::support::{assert_mentions, entry, text_of, wait_until};

#[test]
fn two_hundred_concurrent_increments_give_two_hundred_and_survive_a_kill() {
    let (board, _client) = start("u", &unruly(""));
    let mut clients: Vec<_> = (0..4).map(|_| board.client()).collect();
    let sent: Vec<_> =
        (0..200).map(|it| (it % 4, clients[it % 4].send_call("u__increment", json!({})))).collect();
    let seen: BTreeSet<u32> = sent
        .iter()
        .map(|(it, id)| text_of(&clients[*it].reply(*id)["result"]).parse().unwrap())
        .collect();
    assert_eq!(seen, (1..=200).collect());
    board.kill();
    wait_until(|| !board.has_host());
    assert_eq!(board.client().text("u__count", json!({})), "200");
}

#[test]
fn a_call_that_does_not_succeed_stores_nothing_and_frees_the_lock() {
    let (_board, mut client) = start("u", &unruly("timeout = \"3s\""));
    for (then, cause) in [("fail", "as told"), ("trap", "panicked"), ("sleep", "timed out")] {
        assert_mentions(&client.error("u__increment", json!({"then": then})), &[cause]);
    }
    assert_mentions(&client.error("u__write_slyly", json!({})), &["read-only"]);
    assert_eq!(client.text("u__increment", json!({})), "1");
}

#[test]
fn a_reader_does_not_wait_for_a_writer_and_cancelling_frees_the_lock() {
    let (board, mut stuck) = start("u", &unruly(""));
    let id = stuck.send_call("u__increment", json!({"then": "sleep"}));
    let mut other = board.client();
    assert_eq!(other.text("u__count", json!({})), "0");
    stuck.cancel(id);
    assert_eq!(other.text("u__increment", json!({})), "1");
}

#[test]
fn storage_past_the_quota_is_refused_whole() {
    let (board, mut client) = start("u", &unruly("timeout = \"55s\""));
    assert_mentions(&client.error("u__hoard", json!({})), &["quota", "256"]);
    assert_unharmed(&board, 512);
    assert_eq!(client.text("u__keys", json!({"put": [], "delete": [], "prefix": ""})), "");
}

#[test]
fn a_scan_is_ordered_and_sees_the_calls_own_writes() {
    let (_board, mut client) = start("u", &unruly(""));
    let mut keys =
        |put, delete| client.text("u__keys", json!({"put": put, "delete": delete, "prefix": "b"}));
    assert_eq!(keys(json!(["b3", "a", "b1", "c", "b5"]), json!([])), "b1 b3 b5");
    assert_eq!(keys(json!(["b2", "b5", "b6", "b"]), json!(["b3", "b9"])), "b b1 b2 b5 b6");
}

#[test]
fn storage_belongs_to_the_key_and_the_name_and_outlasts_an_upgrade() {
    let (board, mut client) = start("u", &(unruly("") + &entry("v", &UNRULY)));
    client.text("u__increment", json!({}));
    assert_eq!(client.text("v__count", json!({})), "0");

    let (component, path) = (fs::read(&*UNRULY).unwrap(), board.path("other.wasm"));
    for (old, new, count) in [("unruly", "untame", "0"), ("as told", "as said", "1")] {
        let mut changed = component.clone();
        for at in memchr::memmem::find_iter(&component, old) {
            changed[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
        reconfigure(&board, "v", &entry("v", &UNRULY));
        fs::write(&path, changed).unwrap();
        reconfigure(&board, "u", &entry("u", &path));
        assert_eq!(client.text("u__count", json!({})), count);
    }
}

#[test]
fn a_backup_holds_storage() {
    let (board, mut client) = start("u", &unruly(""));
    client.text("u__increment", json!({}));
    board.run(&["backup", "copy.redb"]);
    client.text("u__increment", json!({}));
    board.run(&["restore", "copy.redb"]);
    assert_eq!(board.client().text("u__count", json!({})), "1");
}

#[test]
fn the_cache_is_shared_by_callers_but_not_by_plugins_and_expires() {
    let (board, mut client) = start("u", &(unruly("") + &entry("v", &UNRULY)));
    client.text("u__cached", json!({"text": "kept"}));
    assert_eq!(board.client().text("u__cached", json!({})), "kept");
    assert_eq!(client.text("v__cached", json!({})), "");
    client.text("u__cached", json!({"text": "brief", "milliseconds": 20}));
    wait_until(|| client.text("u__cached", json!({})).is_empty());
}
