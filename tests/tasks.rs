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
        assert_eq!(client.task(id), task);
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
    assert_eq!(client.task(1), task);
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
        assert_eq!(&client.task(task["id"].clone()), task);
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

#[test]
fn the_fifteen_tools_fit_in_nine_thousand_bytes() {
    let tools = Pegboard::with("[plugins.text]\nenabled = false").client().tools();

    assert_eq!(tools.len(), 15);
    let size = json!({"tools": tools}).to_string().len();
    assert!(size <= 9000, "{size}");
}

#[test]
fn search_covers_titles_descriptions_and_comments_and_follows_edits() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("Réparer le café", json!({"description": "The grinder jams."}));
    client.queue("データベースの移行", json!({"tags": ["db"]}));
    client.tasks("add_comment", json!({"taskId": 2, "text": "Grinding to a halt"}));
    let search = |client: &mut Client, query| client.ids(json!({"query": query}));

    assert_eq!(
        [search(&mut client, "CAFE repar"), search(&mut client, "移行")],
        [["T-1"], ["T-2"]]
    );
    assert_eq!(search(&mut client, "grind"), ["T-1", "T-2"]);
    assert_eq!(client.ids(json!({"query": "grind", "tags": ["db"], "ready": true})), ["T-2"]);
    client.tasks("update_task", json!({"taskId": 1, "description": "Fixed."}));
    assert_eq!(search(&mut client, "grind"), ["T-2"]);
    assert_mentions(
        &client.error("tasks__list_tasks", json!({"query": "?!"})),
        &["`query`", "words"],
    );
}

#[test]
fn pages_neither_skip_nor_repeat_while_tasks_come_and_go() {
    let board = Pegboard::new();
    let (mut reader, mut writer) = (board.client(), board.client());
    writer.tasks(
        "add_tasks",
        json!({"tasks": vec![json!({"title": "t", "queueImmediately": true}); 200]}),
    );

    for mut filter in [json!({"limit": 7}), json!({"limit": 7, "ready": true})] {
        let mut seen = Vec::new();
        for round in 0.. {
            let page = reader.tasks("list_tasks", filter.clone());
            seen.extend(
                page["tasks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|task| task["id"].as_str().unwrap()[2..].parse::<u64>().unwrap()),
            );
            filter["cursor"] = page["nextCursor"].clone();
            if filter["cursor"].is_null() {
                break;
            }
            let passing = writer.queue("passing", json!({"priority": round % 5}))["id"].take();
            writer.tasks("update_task", json!({"taskId": round * 37 % 200 + 1, "priority": (round + filter["ready"].is_null() as u64) % 5}));
            writer.tasks("delete_task", json!({"taskId": passing}));
        }
        seen.sort();
        assert_eq!(seen, (1..=200).collect::<Vec<_>>());
    }
}

#[test]
fn the_largest_task_gives_small_replies_from_which_all_of_it_can_be_read() {
    let board = Pegboard::new();
    let mut client = board.client();
    let text = "é\u{1}\"word ".repeat((1 << 20) / 9);
    let mut replies =
        vec![client.tasks("add_task", json!({"title": "large", "description": text}))];
    replies.push(
        client.tasks("update_task_status", json!({"taskId": 1, "status": "done", "result": text})),
    );
    replies.extend((0..30).map(|n| {
        client.tasks(
            "add_comment",
            json!({"taskId": 1, "text": if n == 29 { text.clone() } else { "c".repeat(2000) }}),
        )
    }));
    let task = client.tasks("get_task", json!({"taskId": 1}));
    assert_mentions(
        &task.to_string(),
        &["part description and offset", "part result", "part comments", "part comment-30"],
    );

    let mut read = |part, field: &str| {
        let (mut pieces, mut offset) = (Vec::new(), json!(0));
        while !offset.is_null() {
            let page =
                client.tasks("get_task", json!({"taskId": 1, "part": part, "offset": offset}));
            pieces.push(page[field].clone());
            offset = page["nextOffset"].clone();
            replies.push(page);
        }
        pieces
    };
    for part in ["description", "result", "comment-30"] {
        assert!(
            read(part, "text").iter().map(|it| it.as_str().unwrap()).collect::<String>() == text,
            "{part}"
        );
    }
    let numbers: Vec<_> = read("comments", "comments")
        .iter()
        .flat_map(|it| it.as_array().unwrap())
        .map(|it| it["id"].clone())
        .collect();
    assert_eq!(json!(numbers), json!((1..=30).collect::<Vec<_>>()));
    assert!(replies.iter().chain([&task]).all(|reply| reply.to_string().len() < 36_000));
    assert!(client.tasks("get_task", json!({"taskId": 1, "full": true}))["description"] == text);
}

#[test]
fn pages_of_long_rows_and_many_tags_end_early_with_a_cursor() {
    let board = Pegboard::new();
    let mut client = board.client();
    let task = |n| json!({"title": "t".repeat(1024), "tags": (0..40).map(|tag| format!("{n}-{tag:0>60}")).collect::<Vec<_>>()});
    client.tasks("add_tasks", json!({"tasks": (0..50).map(task).collect::<Vec<_>>()}));

    for (tool, field, expected) in [("list_tasks", "tasks", 50), ("list_tags", "tags", 2001)] {
        let (mut count, mut cursor) = (0, json!(""));
        while !cursor.is_null() {
            let page = client.tasks(tool, json!({"cursor": cursor}));
            assert!(page.to_string().len() < 26_000);
            (count, cursor) =
                (count + page[field].as_array().unwrap().len(), page["nextCursor"].clone());
        }
        assert_eq!(count, expected);
    }
}
