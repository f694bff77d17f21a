//! Dependencies, subtasks, plans, and edits that do not trample each other.

use std::sync::Barrier;
use std::thread;

use serde_json::{Value, json};

use crate::support::*;

fn ready(client: &mut Client) -> Vec<String> {
    client.ids(json!({"ready": true}))
}

fn set(client: &mut Client, id: u64, status: &str) {
    client.tasks("update_task_status", json!({"taskId": id, "status": status}));
}

#[test]
fn ready_tasks_come_by_priority_then_age_once_nothing_blocks_them() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("parent", json!({"priority": 0}));
    client.queue("child", json!({"parentId": 1}));
    client.queue("later", json!({"dependsOn": ["T-1", "#2"], "priority": 1}));
    client.queue("urgent", json!({"priority": 1}));

    assert_eq!(ready(&mut client), ["T-4", "T-2"]);
    assert_eq!(client.task(1)["waitingFor"], "subtask T-2 (queued)");
    assert_eq!(client.task(3)["waitingFor"], "dependency T-1 (queued), T-2 (queued)");
    assert_eq!(
        [client.ids(json!({"ready": false})), client.ids(json!({"parentId": "T-1"}))],
        [&["T-1", "T-3"][..], &["T-2"]]
    );
    set(&mut client, 2, "done");
    assert_eq!(ready(&mut client), ["T-1", "T-4"]);
    set(&mut client, 1, "done");
    assert_eq!(ready(&mut client), ["T-3", "T-4"]);

    for status in ["failed", "cancelled"] {
        set(&mut client, 1, status);
        assert_mentions(
            client.task(3)["waitingFor"].as_str().unwrap(),
            &[&format!("T-1 ({status})"), "dependsOn"],
        );
        assert_eq!(ready(&mut client), ["T-4"]);
    }
}

#[test]
fn a_cycle_is_refused_with_its_path() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("a", json!({}));
    client.queue("b", json!({"dependsOn": [1]}));
    client.queue("c", json!({"parentId": 2}));

    for (tool, arguments, path) in [
        ("update_task", json!({"taskId": 1, "dependsOn": [1]}), "T-1 → T-1"),
        ("update_task", json!({"taskId": 1, "dependsOn": [2]}), "T-1 → T-2 → T-1"),
        ("update_task", json!({"taskId": 3, "dependsOn": [2]}), "T-3 → T-2 → T-3 (subtask)"),
        ("update_task", json!({"taskId": 2, "parentId": 3}), "T-3 → T-2 (subtask) → T-3 (subtask)"),
        (
            "add_task",
            json!({"title": "d", "parentId": 1, "dependsOn": [2]}),
            "the new task → T-2 → T-1 → the new task (subtask)",
        ),
    ] {
        assert_mentions(&client.error(&format!("tasks__{tool}"), arguments), &["cycle", path]);
    }

    // A parent waits for its subtask anyway, so this blocks nothing more.
    client.tasks("update_task", json!({"taskId": 2, "dependsOn": [3]}));
    assert_eq!(ready(&mut client), ["T-1", "T-3"]);
}

#[test]
fn of_two_callers_racing_to_close_a_cycle_one_wins() {
    let board = Pegboard::new();
    let mut clients = [board.client(), board.client()];
    clients[0].tasks("add_tasks", json!({"tasks": vec![json!({"title": "t"}); 100]}));
    let start = Barrier::new(2);

    let [first, second] = thread::scope(|scope| {
        let mut side = 0;
        let racers = clients.each_mut().map(|client| {
            side += 1;
            let (start, side) = (&start, side);
            let mut race = move |pair: u64| {
                start.wait();
                client.result(
                    "tasks__update_task",
                    json!({"taskId": 2 * pair + side, "dependsOn": [2 * pair + 3 - side]}),
                )["isError"]
                    == true
            };
            scope.spawn(move || (0..50).map(&mut race).collect::<Vec<_>>())
        });
        racers.map(|racer| racer.join().unwrap())
    });

    assert!(first.iter().zip(second).all(|(a, b)| *a != b));
}

#[test]
fn deleting_frees_dependents_and_is_refused_for_a_parent() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("parent", json!({"tags": ["x"]}));
    client.queue("child", json!({"parentId": 1}));
    client.queue("dependent", json!({"dependsOn": [1]}));

    assert_mentions(
        &client.error("tasks__delete_task", json!({"taskId": 1})),
        &["subtasks", "T-2"],
    );
    client.tasks("update_task", json!({"taskId": 2, "parentId": ""}));
    client.tasks("delete_task", json!({"taskId": 1}));

    assert_eq!((client.task(3).get("dependsOn"), client.task(2).get("parentId")), (None, None));
    assert_eq!(
        (ready(&mut client), client.ids(json!({"tags": ["x"]})).len()),
        (vec!["T-2".to_owned(), "T-3".to_owned()], 0)
    );
}

#[test]
fn a_plan_is_added_whole_or_not_at_all() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("existing", json!({}));
    let step = |name: &str, depends_on: Value| json!({"title": name, "ref": name, "dependsOn": depends_on, "tags": ["new"]});

    for (tasks, parts) in [
        (json!([step("a", json!([])), {"title": " "}]), &["tasks[1]", "`title` is blank"][..]),
        (json!([step("a", json!(["b"])), step("b", json!(["a"]))]), &["cycle", "a → b → a"]),
        (
            json!([step("a", json!(["typo"])), step("b", json!([]))]),
            &["tasks[0]", "`typo`", "`ref`"],
        ),
        (json!([step("a", json!([3])), step("b", json!([]))]), &["no task T-3"]),
        (json!([step("a", json!([])), step("a", json!([]))]), &["`a` is used twice"]),
        (json!([{"title": "a", "titel": "b"}]), &["`tasks[0].titel` is unknown"]),
        (json!(vec![json!({"title": "t"}); 1001]), &["1000"]),
    ] {
        assert_mentions(&client.error("tasks__add_tasks", json!({"tasks": tasks})), parts);
    }
    assert_eq!(client.tasks("list_tags", json!({}))["tags"].as_array().unwrap().len(), 1);

    let plan = json!([step("a", json!(["b", "T-1"])), step("b", json!([])), {"title": "c", "parentId": "a", "priority": "1"}]);
    assert_eq!(
        client.tasks("add_tasks", json!({"tasks": plan}))["ids"],
        json!(["T-2", "T-3", "T-4"])
    );
    assert_eq!(
        (&client.task(2)["dependsOn"], &client.task(4)["parentId"]),
        (&json!(["T-3", "T-1"]), &json!("T-2"))
    );
}

#[test]
fn a_retry_under_a_request_key_returns_the_first_task() {
    let board = Pegboard::with("[lists.other]");
    let request = json!({"title": "once", "requestKey": "k"});
    let first = board.client().tasks("add_task", request.clone());
    board.kill();
    let mut client = Client::start(board.command(&["stdio"]));

    assert_eq!(client.tasks("add_task", request.clone()), first);
    assert_mentions(
        &client.error("tasks__add_task", json!({"title": "twice", "requestKey": "k"})),
        &["T-1", "other arguments"],
    );
    assert_eq!(
        client.tasks("add_task", json!({"title": "once", "requestKey": "k", "listId": "other"}))["id"],
        "T-2"
    );
    let plan = json!({"tasks": [{"title": "a", "ref": "a", "requestKey": "a"}, {"title": "b", "dependsOn": ["a"], "requestKey": "b"}]});
    for _ in 0..2 {
        assert_eq!(client.tasks("add_tasks", plan.clone())["ids"], json!(["T-3", "T-4"]));
    }
    client.tasks("delete_task", json!({"taskId": 1}));
    assert_mentions(&client.error("tasks__add_task", request), &["T-1", "deleted"]);
}

#[test]
fn a_stale_edit_is_refused_with_the_current_task_and_history_says_who_changed_what() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("first", json!({}));
    board.run(&["task", "edit", "1", "--title", "second", "--if-version", "1"]);
    let comment = client.tasks("add_comment", json!({"taskId": 1, "text": "noted"}));

    let stale =
        client.result("tasks__update_task", json!({"taskId": 1, "ifVersion": 1, "title": "third"}));
    client.tasks("update_task", json!({"taskId": 1, "ifVersion": 2, "priority": 0}));

    let current = &stale["structuredContent"]["task"];
    assert_eq!(
        json!([stale["isError"], current["title"], current["version"]]),
        json!([true, "second", 2])
    );
    let task = client.tasks("get_task", json!({"taskId": 1}));
    assert_eq!((&task["comments"], &comment["author"]), (&json!([comment]), &json!("tester")));
    let steps: Vec<_> = task["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["by"], it["action"], it["changes"]]))
        .collect();
    let expected = json!([
        ["tester", "created", null],
        ["operator", "edited", [{"field": "title", "from": "first", "to": "second"}]],
        ["tester", "edited", [{"field": "priority", "from": "2", "to": "0"}]],
    ]);
    assert_eq!(json!(steps), expected);
}
