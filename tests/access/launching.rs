//! Writing to a list that runs under another profile needs `may_launch`.

use serde_json::{Value, json};

use super::{client_as, unruly};
use crate::support::{Pegboard, assert_mentions};

const PROFILES: &str = "[lists.deploy]\nprofile = 'ops'\n[profiles.ops]\n\
                        [profiles.lead]\nmay_launch = ['ops']\n\
                        [profiles.plain]\n[profiles.other]\nmay_launch = ['lead']\n";

/// Each way to write to `deploy`, in an order that works. `inside` is there, and `outside` is not.
fn writes(inside: &Value, outside: &Value) -> [(&'static str, Value); 12] {
    let new = json!({"title": "t", "listId": "deploy"});
    [
        ("tasks__add_task", new.clone()),
        ("tasks__add_tasks", json!({"tasks": [{"title": "t"}, new]})),
        ("u__relay", json!({"tool": "tasks__add_task", "arguments": new})),
        ("tasks__update_task", json!({"taskId": outside, "listId": "deploy"})),
        ("tasks__update_task", json!({"taskId": inside, "description": "d"})),
        ("tasks__set_task_tags", json!({"taskId": inside, "tags": ["t"]})),
        ("tasks__add_comment", json!({"taskId": inside, "text": "t"})),
        ("tasks__update_task_status", json!({"taskId": inside, "status": "queued"})),
        ("tasks__claim_task", json!({"taskId": inside})),
        ("tasks__finish_task", json!({"taskId": inside, "status": "queued"})),
        ("tasks__cancel_task", json!({"taskId": inside})),
        ("tasks__delete_task", json!({"taskId": inside})),
    ]
}

#[test]
fn a_caller_without_may_launch_only_reads() {
    let board = Pegboard::with(&(unruly() + PROFILES));
    let mut owner = board.client();
    let inside = owner.queue("inside", json!({"listId": "deploy"}));
    let outside = owner.tasks("add_task", json!({"title": "outside"}));

    for profile in ["plain", "other"] {
        let mut client = client_as(&board, profile);
        let moving_out = ("tasks__update_task", json!({"taskId": 1, "listId": "inbox"}));
        for (tool, arguments) in
            writes(&inside["id"], &outside["id"]).into_iter().chain([moving_out])
        {
            assert_mentions(&client.error(tool, arguments), &["may_launch", "deploy"]);
        }
        for list in ["deploy", "*"] {
            client.result("tasks__claim_task", json!({"listId": list}));
        }
        assert_eq!([&client.task(1), &client.task(2)], [&inside, &outside]);
        assert_eq!(client.ids(json!({})), ["T-1", "T-2"]);
    }
}

#[test]
fn the_lists_own_profile_the_default_and_one_that_may_launch_it_all_write() {
    let board = Pegboard::with(&(unruly() + PROFILES));

    for profile in ["ops", "default", "lead"] {
        let mut client = client_as(&board, profile);
        let [inside, outside] =
            ["deploy", "inbox"].map(|list| client.queue("t", json!({"listId": list}))["id"].take());
        for (tool, arguments) in writes(&inside, &outside) {
            client.text(tool, arguments);
        }
    }
}

#[test]
fn the_tables_of_such_a_list_can_be_read_but_not_changed() {
    let board = Pegboard::with(&format!("[plugins.tables]\n{PROFILES}"));
    let csv = |table| json!({"list": "deploy", "table": table, "csv": "a\n1\n"});
    board.client().text("tables__import_csv", csv("hosts"));
    let mut client = client_as(&board, "plain");

    for (tool, arguments) in [
        ("tables__import_csv", csv("more")),
        ("tables__delete_table", json!({"list": "deploy", "table": "hosts"})),
    ] {
        assert_mentions(&client.error(tool, arguments), &["only read"]);
    }
    assert_mentions(&client.text("tables__list_tables", json!({"list": "deploy"})), &["hosts"]);
}

#[test]
fn the_list_that_stands_in_for_the_inbox_is_a_writable_one() {
    let limited = "[lists.notes]\n[profiles.p]\nlists = ['deploy', 'notes']";
    let board = Pegboard::with(&format!("{PROFILES}{limited}"));

    assert_eq!(client_as(&board, "p").queue("t", json!({}))["listId"], "notes");
}
