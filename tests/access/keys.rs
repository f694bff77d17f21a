//! Keys for HTTP clients.

use serde_json::{Value, json};

use super::peer::Peer;
use super::{files_holding, reconfigure, rows, status_of, succeeded, web_as, web_with};
use crate::support::puppet::{self, Journal};
use crate::support::{Pegboard, assert_mentions, text_of, wait_until};

fn listed(board: &Pegboard, name: &str) -> Option<Value> {
    rows(board, &["key", "list"]).into_iter().find(|key| key["name"] == name)
}

#[test]
fn a_key_is_printed_once_kept_as_a_hash_and_outlasts_a_crash() {
    let board = Pegboard::with("[lists.garden]\n[profiles.p]\nallowed_tools = []");

    let key = board.run(&["key", "new", "ci", "--profile", "p", "--list", "garden"]);
    let key = key.strip_suffix('\n').unwrap();
    board.kill();

    assert!(key.len() >= 32 && !key.contains(char::is_whitespace), "{key:?}");
    let web = web_with(&board, key);
    let mut peer = Peer::session(&web.without("authorization").with("x-pegboard-key", key));
    let task = &peer.call("tasks__add_task", json!({"title": "t"}))["result"]["structuredContent"];
    assert_eq!([&task["createdBy"], &task["listId"]], ["ci", "garden"]);
    assert!(peer.tool_names().iter().all(|name| name.starts_with("tasks__")));

    let row = listed(&board, "ci").unwrap();
    assert_eq!([&row["profile"], &row["list"]], ["p", "garden"]);
    row["createdAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let (table, secret) = (board.run(&["key", "list"]), &key[key.len() - 16..]);
    assert_mentions(&table, &["ci", "garden"]);
    assert!(!table.contains(secret) && !row.to_string().contains(secret));
    board.run(&["stop"]);
    assert_eq!(files_holding(&board, secret).first(), None);
}

#[test]
fn a_refused_key_command_changes_nothing() {
    let board = Pegboard::new();
    let web = web_as(&board, "ci", "default");
    let before = rows(&board, &["key", "list"]);

    for name in ["ci", "default", "operator", "", "../ci", "a\nb"] {
        let output = board.command(&["key", "new", name, "--profile", "default"]).output().unwrap();
        assert!(!output.status.success() && output.stdout.is_empty(), "{name:?}: {output:?}");
    }
    let with_unknown_list = ["key", "new", "k", "--profile", "default", "--list", "nowhere"];
    assert_mentions(&board.fail(&with_unknown_list), &["nowhere"]);
    assert_mentions(&board.fail(&["key", "revoke", "nobody"]), &["nobody"]);

    assert_eq!((rows(&board, &["key", "list"]), status_of(&web)), (before, 200));
}

#[test]
fn revoking_a_key_ends_its_streams_and_calls_and_no_others() {
    let board = Pegboard::new();
    let journal = Journal::new(&board, "srv");
    let server = puppet::entry("srv", &["--journal", &journal.path]);
    reconfigure(&board, &format!("{server}isolate = 'shared'"));
    let (revoked, kept) = (web_as(&board, "revoked", "default"), web_as(&board, "kept", "default"));
    let both_eras = |web| [Peer::session(web), Peer::stateless(web)];
    let (mut ending, mut lasting) = (both_eras(&revoked), both_eras(&kept));
    for peer in ending.iter_mut().chain(&mut lasting) {
        peer.listen(&["pegboard://tasks"]);
    }

    let endless = json!({"steps": [["wait", board.path("never")]]});
    std::thread::scope(|scope| {
        let calls = both_eras(&revoked).map(|mut peer| {
            let endless = endless.clone();
            scope.spawn(move || peer.call("srv__act", endless))
        });
        wait_until(|| journal.count("tools/call") == 2);
        board.run(&["key", "revoke", "revoked"]);
        assert_eq!(status_of(&revoked), 401);
        assert!(calls.into_iter().all(|call| !succeeded(&call.join().unwrap())));
    });

    wait_until(|| journal.count("gave up") == 2);
    ending.iter_mut().for_each(Peer::hear_the_end);
    board.run(&["task", "add", "fern"]);
    for peer in &mut lasting {
        peer.hear("resources/updated");
    }
    board.kill();
    assert_eq!(
        (status_of(&web_with(&board, &revoked.key)), listed(&board, "revoked")),
        (401, None)
    );
}

#[test]
fn a_session_belongs_to_its_key_and_not_to_the_name() {
    let board = Pegboard::new();
    let session = web_as(&board, "ci", "default").session("2025-11-25");
    let with_key = |key: &str| session.with("authorization", &format!("Bearer {key}"));
    let assert_foreign = |key: &str| {
        let others = ["GET", "DELETE"].map(|it| with_key(key).send(it, "").status().as_u16());
        assert_eq!((status_of(&with_key(key)), others), (404, [404; 2]));
    };

    assert_foreign(&web_as(&board, "other", "default").key);
    assert_foreign(&board.web().key);
    assert_eq!([status_of(&session.without("authorization")), status_of(&session)], [401, 200]);

    board.run(&["key", "revoke", "ci"]);
    assert_foreign(&web_as(&board, "ci", "default").key);
    assert_eq!(status_of(&session), 401);
}

#[test]
fn a_key_that_is_made_again_inherits_no_server_process() {
    let board = Pegboard::with(&puppet::entry("srv", &[]));
    let process = || {
        let reply = Peer::session(&web_as(&board, "ci", "default")).call("srv__whoami", json!({}));
        let whoami = text_of(&reply["result"]);
        serde_json::from_str::<Value>(&whoami).unwrap()["pid"].as_u64().unwrap()
    };

    let first = process();
    board.run(&["key", "revoke", "ci"]);

    assert_ne!(process(), first);
}

#[test]
fn a_revoked_key_is_refused_even_where_no_key_is_needed() {
    let board = Pegboard::with("auth = 'none'\n[profiles.p]");
    let web = web_as(&board, "ci", "p");

    board.run(&["key", "revoke", "ci"]);

    assert_eq!([status_of(&web), status_of(&web.without("authorization"))], [401, 200]);
}
