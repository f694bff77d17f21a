//! The built-in server.

use std::collections::HashSet;
use std::thread;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_new_task_has_its_defaults_and_reads_back_the_same() {
    let board = Pegboard::new();
    let mut client = board.client();

    let task = client.tasks("add_task", json!({"title": " Water the ferns "}));

    let expected = json!({"id": "T-1", "listId": "inbox", "title": "Water the ferns", "description": "", "status": "manual",
        "tags": [], "priority": 2, "commitType": "chore", "createdBy": "tester", "version": 1});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&task[field], value, "{field}");
    }
    task["createdAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    for id in [json!("T-1"), json!("t-1"), json!("#1"), json!("1"), json!(1)] {
        assert_eq!(client.tasks("get_task", json!({"taskId": id})), task);
    }
}

#[test]
fn an_update_changes_only_what_it_gives() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.tasks("add_task_list", json!({"id": "work", "defaultCommitType": "feat"}));
    client.tasks(
        "add_task",
        json!({"title": "a", "description": "keep", "tags": ["x"], "listId": "work"}),
    );

    let task = client.tasks(
        "update_task",
        json!({"taskId": 1, "title": "b", "description": null, "priority": 0, "listId": "inbox"}),
    );
    let done = client
        .tasks("update_task_status", json!({"taskId": 1, "status": "done", "result": "shipped"}));

    let fields = ["title", "description", "tags", "priority", "listId", "commitType", "version"]
        .map(|it| &task[it]);
    assert_eq!(json!(fields), json!(["b", "keep", ["x"], 0, "inbox", "feat", 2]));
    assert_eq!(
        json!([done["status"], done["result"], done["version"]]),
        json!(["done", "shipped", 3])
    );
    assert_eq!(
        client.tasks("update_task", json!({"taskId": 1, "description": ""}))["description"],
        ""
    );
}

#[test]
fn tags_keep_their_first_spelling_and_outlive_their_tasks() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.tasks("add_task", json!({"title": "a", "tags": ["Bug"]}));

    let tagged = client
        .tasks("set_task_tags", json!({"taskId": 1, "tags": ["BUG", " ", "bug", "AGENT", "ui"]}));
    let cleared = client.tasks("set_task_tags", json!({"taskId": 1, "tags": []}));
    assert_eq!(client.tasks("delete_task", json!({"taskId": 1}))["deleted"], true);

    assert_eq!((&tagged["tags"], &cleared["tags"]), (&json!(["Bug", "agent", "ui"]), &json!([])));
    let tags =
        json!([{"id": 1, "name": "agent"}, {"id": 2, "name": "Bug"}, {"id": 3, "name": "ui"}]);
    assert_eq!(client.tasks("list_tags", json!({}))["tags"], tags);
}

#[test]
fn filters_combine() {
    let board = Pegboard::with("[lists.work]");
    let mut client = board.client();
    client.tasks("add_task", json!({"title": "a", "tags": ["x", "y"], "createdBy": "ann"}));
    client.tasks(
        "add_task",
        json!({"title": "b", "tags": ["x"], "listId": "work", "queueImmediately": true}),
    );
    client.tasks("add_task", json!({"title": "c", "listId": "work"}));

    for (filter, ids) in [
        (json!({}), &["T-1", "T-2", "T-3"][..]),
        (json!({"listId": "work"}), &["T-2", "T-3"]),
        (json!({"status": "manual"}), &["T-1", "T-3"]),
        (json!({"tags": ["X"]}), &["T-1", "T-2"]),
        (json!({"tags": ["x", "y"]}), &["T-1"]),
        (json!({"tags": ["x"], "listId": "work", "status": "queued"}), &["T-2"]),
        (json!({"createdBy": "ann"}), &["T-1"]),
        (json!({"tags": ["unknown"]}), &[]),
    ] {
        assert_eq!(client.ids(filter.clone()), ids, "{filter}");
    }
    assert!(client.tasks("get_task", json!({"taskId": 2})).get("waitingFor").is_some());
}

#[test]
fn bad_arguments_are_named_and_change_nothing() {
    let board = Pegboard::new();
    let mut client = board.client();
    let task = client.tasks("add_task", json!({"title": "a"}));

    for (tool, arguments, parts) in [
        ("add_task", json!({}), &["`title` is required"][..]),
        ("add_task", json!({"title": "  ", "tags": ["new"]}), &["`title` is blank"]),
        ("add_task", json!({"title": 5}), &["`title`", "a string"]),
        ("add_task", json!({"title": "x".repeat(1025)}), &["`title`", "1024"]),
        ("add_task", json!({"title": "a", "listId": " "}), &["`listId`", "blank"]),
        (
            "add_task",
            json!({"title": "a", "listId": "nowhere"}),
            &["no list `nowhere`", "add_task_list"],
        ),
        ("add_task", json!({"title": "a", "createdBy": ""}), &["`createdBy` is blank"]),
        ("add_task", json!({"title": "a", "priority": 5}), &["`priority`", "0 (highest) to 4"]),
        ("add_task", json!({"title": "a", "titel": "b"}), &["`titel` is unknown", "title, listId"]),
        ("add_task_list", json!({"id": "inbox"}), &["exists already"]),
        ("get_task", json!({"taskId": "T-9"}), &["no task T-9"]),
        ("get_task", json!({"taskId": "nine"}), &["`taskId`", "T-42"]),
        ("update_task", json!({"taskId": 1, "title": "b", "listId": "nowhere"}), &["no list"]),
        (
            "update_task_status",
            json!({"taskId": 1, "status": "running"}),
            &["`status`", "manual, queued, done"],
        ),
        ("list_tasks", json!({"limit": 501}), &["`limit`", "500"]),
        ("list_tasks", json!({"cursor": "garbage"}), &["`cursor`", "nextCursor"]),
        ("list_tasks", json!({"listId": ""}), &["`listId`", "blank"]),
        ("list_tasks", json!({"listId": "nowhere"}), &["no list"]),
    ] {
        assert_mentions(&client.error(&format!("tasks__{tool}"), arguments), parts);
    }

    assert_eq!(client.ids(json!({})), ["T-1"]);
    assert_eq!(client.tasks("get_task", json!({"taskId": 1})), task);
    assert_eq!(client.tasks("list_tags", json!({}))["tags"].as_array().unwrap().len(), 1);
}

#[test]
fn values_in_string_form_are_read_as_their_type() {
    let board = Pegboard::new();
    let mut client = board.client();

    let task = client.tasks(
        "add_task",
        json!({"title": "3", "priority": "3", "queueImmediately": "true", "tags": "[\"a\"]"}),
    );

    assert_eq!(
        json!([task["title"], task["priority"], task["status"], task["tags"]]),
        json!(["3", 3, "queued", ["a"]])
    );
    assert_eq!(client.ids(json!({"limit": "5", "tags": "[\"a\"]"})), ["T-1"]);
}

#[test]
fn schemas_are_plain_enough_for_every_client() {
    let listed = json!(Pegboard::new().client().tools()).to_string();
    for rejected in
        ["$ref", "$defs", "$schema", "anyOf", "oneOf", "\"type\":[", "\"format\"", "x-also"]
    {
        assert!(!listed.contains(rejected), "{rejected} in {listed}");
    }
}

#[test]
fn a_long_list_comes_in_short_pages() {
    let board = Pegboard::new();
    let mut client = board.client();
    let task =
        json!({"title": "A task with a title of ordinary length", "description": "x".repeat(2048)});
    for id in
        (0..500).map(|_| client.send_call("tasks__add_task", task.clone())).collect::<Vec<_>>()
    {
        client.reply(id);
    }

    let (mut ids, mut cursor) = (Vec::new(), Value::Null);
    loop {
        let page = client.tasks("list_tasks", json!({"cursor": cursor}));
        assert!(page.to_string().len() < 10_000 && page["total"] == 500);
        ids.extend(page["tasks"].as_array().unwrap().iter().map(|task| task["id"].clone()));
        cursor = page["nextCursor"].clone();
        if cursor.is_null() {
            break;
        }
    }

    assert_eq!(ids, (1..=500).map(|n| json!(format!("T-{n}"))).collect::<Vec<_>>());
}

#[test]
fn acknowledged_tasks_survive_a_kill_and_ids_are_never_reused() {
    let board = Pegboard::new();
    let mut client = board.client();
    let pid = rustix::process::Pid::from_raw(board.pid()).unwrap();
    for number in 0..200 {
        client.send_call("tasks__add_task", json!({"title": format!("task {number}")}));
    }
    let first = client.reply(2);
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
    let replies: Vec<_> = [first].into_iter().chain(std::iter::from_fn(|| client.read())).collect();

    let mut client = board.client();
    for task in replies.iter().filter_map(|reply| reply["result"].get("structuredContent")) {
        assert_eq!(&client.tasks("get_task", json!({"taskId": task["id"]})), task);
    }
    let deleted = client.tasks("add_task", json!({"title": "b"}))["id"].take();
    client.tasks("delete_task", json!({"taskId": deleted}));
    board.kill();
    assert_ne!(board.client().tasks("add_task", json!({"title": "c"}))["id"], deleted);
}

#[test]
fn twenty_clients_started_together_on_an_empty_home_share_one_store() {
    let board = Pegboard::unused();
    let clients: Vec<_> = (0..20).map(|_| Client::start(board.command(&["stdio"]))).collect();

    let adding = clients.into_iter().map(|client| {
        thread::spawn(move || {
            client.initialized().tasks("add_task", json!({"title": "hello"}))["id"].to_string()
        })
    });
    let ids: HashSet<_> =
        adding.collect::<Vec<_>>().into_iter().map(|it| it.join().unwrap()).collect();

    assert_eq!((ids.len(), board.client().ids(json!({})).len()), (20, 20));
    assert_eq!(board.log().matches("started as process").count(), 1);
}

#[test]
fn concurrent_edits_of_one_task_are_all_kept() {
    let board = Pegboard::new();
    board.client().tasks("add_task", json!({"title": "shared"}));

    thread::scope(|scope| {
        for field in ["title", "description", "commitType"].repeat(3) {
            let mut client = board.client();
            scope.spawn(move || {
                (0..20).for_each(|n| {
                    drop(client.tasks("update_task", json!({"taskId": 1, field: format!("v{n}")})))
                })
            });
        }
    });

    let task = board.client().tasks("get_task", json!({"taskId": 1}));
    assert_eq!(
        json!([task["title"], task["description"], task["commitType"], task["version"]]),
        json!(["v19", "v19", "v19", 181])
    );
}
