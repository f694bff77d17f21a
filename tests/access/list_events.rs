//! Task resources and their events keep to a profile's `lists` and rules.

use serde_json::json;

use super::lists::{LISTS, SECRETS};
use super::peer::Peer;
use super::{assert_omits, column, reconfigure, succeeded};
use crate::support::{Pegboard, assert_mentions};

const ALL: &str = "pegboard://tasks";

/// The ids in the next update, which must give nothing away.
fn next_changed(peer: &mut Peer) -> Vec<String> {
    let update = peer.hear("resources/updated");
    assert_omits(&update.to_string(), SECRETS);
    column(update["_meta"]["pegboard/changes"]["tasks"].as_array().unwrap(), "id")
}

#[test]
fn a_hidden_task_or_list_is_no_resource() {
    let board = Pegboard::with(LISTS);
    board.run(&["task", "add", "open", "--list", "a"]);
    board.run(&["task", "add", "secret", "--list", "vault"]);

    for mut peer in Peer::all(&board, "p", None) {
        assert_omits(&peer.request("resources/list", json!({})).to_string(), SECRETS);
        let mut read = |path: &str| {
            peer.request("resources/read", json!({"uri": format!("pegboard://{path}")})).to_string()
        };
        assert_mentions(&read("tasks"), &["open", r#"\"total\":1"#]);
        assert_eq!(read("tasks/T-2"), read("tasks/T-9").replace("T-9", "T-2"));
        assert_eq!(read("lists/vault"), read("lists/waste").replace("waste", "vault"));
    }
}

#[test]
fn no_event_tells_of_a_hidden_task() {
    let board = Pegboard::with(LISTS);
    let mut owner = board.client();
    owner.queue("secret", json!({"listId": "vault"}));
    let mut peers = Peer::all(&board, "p", None);
    for peer in &mut peers {
        peer.listen(&[
            ALL,
            "pegboard://lists/vault",
            "pegboard://tasks/T-1",
            "pegboard://tasks/T-2",
        ]);
    }

    owner.tasks("add_comment", json!({"taskId": 1, "text": "secret"}));
    let tasks = [("secret", "vault"), ("open", "a"), ("open", "b")]
        .map(|(title, list)| json!({"title": title, "listId": list}));
    owner.tasks("add_tasks", json!({"tasks": tasks}));
    for peer in &mut peers {
        assert_eq!(next_changed(peer), ["T-3", "T-4"]);
    }

    reconfigure(&board, &LISTS.replace("['a', 'b']", "['b']"));
    owner.tasks("cancel_task", json!({"taskId": 3}));
    owner.tasks("delete_task", json!({"taskId": 1}));
    owner.tasks("cancel_task", json!({"taskId": 4}));
    for peer in &mut peers {
        assert_eq!(next_changed(peer), ["T-4"]);
    }

    // Whether or not its leaving is announced, its new title and list are not.
    owner.tasks("update_task", json!({"taskId": 4, "listId": "vault", "title": "secret"}));
    owner.queue("open", json!({"listId": "b"}));
    for peer in &mut peers {
        while next_changed(peer) != ["T-5"] {}
    }
}

#[test]
fn task_resources_are_judged_like_the_tools_that_read_tasks() {
    let denying = "[profiles.p]\nauto_deny = ['tasks__get_task', 'tasks__list_tasks']";
    let board = Pegboard::with(denying);
    board.run(&["task", "add", "fern"]);
    let uris = [ALL, "pegboard://lists/inbox", "pegboard://tasks/T-1"];

    for mut peer in Peer::all(&board, "p", None) {
        for uri in uris {
            assert!(!succeeded(&peer.request("resources/read", json!({"uri": uri}))), "{uri}");
        }
        assert_eq!(peer.listen(&uris), json!([]));
    }
}

#[test]
fn a_subscription_falls_silent_while_reading_is_denied() {
    let board = Pegboard::with("[profiles.p]");
    let mut peers = Peer::all(&board, "p", None);
    for peer in &mut peers {
        peer.listen(&[ALL]);
    }

    reconfigure(&board, "[profiles.p]\nauto_deny = ['tasks__*']");
    board.run(&["task", "add", "secret"]);
    reconfigure(&board, "[profiles.p]");
    board.run(&["task", "add", "open"]);

    for peer in &mut peers {
        assert_eq!(next_changed(peer), ["T-2"]);
    }
}

#[test]
fn a_uri_past_2048_bytes_cannot_be_subscribed_to() {
    let board = Pegboard::with(LISTS);
    board.run(&["task", "add", "open", "--list", "a"]);
    let [longest, too_long] =
        [2048, 2049].map(|bytes| format!("{ALL}/{:0>1$}", 1, bytes - ALL.len() - 1));

    for mut peer in Peer::all(&board, "p", None) {
        assert_eq!(peer.listen(&[&longest, &too_long]), json!([longest]));
    }
}
