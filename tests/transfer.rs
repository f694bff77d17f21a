//! Backup, restore, export and import.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// Every kind of record, and a gap at the end of the ids.
fn furnished() -> (Pegboard, Value) {
    let board = Pegboard::new();
    let mut client = board.client();
    client
        .tasks("add_task_list", json!({"id": "work", "name": "Work", "defaultCommitType": "feat"}));
    client.queue("é \"first\"\n", json!({"listId": "work", "tags": ["Zed", "a"], "description": "text\r\n\u{0}", "requestKey": "k"}));
    client.queue("second", json!({"dependsOn": [1], "priority": 0}));
    let claim = client.tasks("claim_task", json!({"taskId": 1}))["claimId"].take();
    client.queue("found", json!({"parentId": 2}));
    client.tasks("add_comment", json!({"taskId": 1, "text": "remark"}));
    client.tasks("claim_task", json!({"taskId": 3}));
    client.tasks("finish_task", json!({"taskId": 3, "status": "failed", "result": "why"}));
    board.run(&["import", &fixture("beads/issues.jsonl"), "--list", "garden"]);
    let doomed = client.queue("doomed", json!({"tags": ["orphan"]}))["id"].take();
    client.tasks("delete_task", json!({"taskId": doomed}));
    (board, claim)
}

fn write(board: &Pegboard, name: &str, text: impl AsRef<[u8]>) -> String {
    fs::write(board.root.path().join(name), text).unwrap();
    name.to_owned()
}

fn all_tasks(board: &Pegboard) -> Vec<Value> {
    let mut client = board.client();
    client
        .ids(json!({}))
        .iter()
        .map(|id| client.tasks("get_task", json!({"taskId": id, "full": true})))
        .collect()
}

#[test]
fn an_export_is_read_back_without_loss() {
    let (original, claim) = furnished();
    let export = original.run(&["export"]);
    let copy = Pegboard::new();

    let as_on_windows = format!("\u{feff}\r\n{}", export.replace('\n', "\r\n\r\n"));
    assert_eq!(
        copy.run(&["import", &write(&copy, "tasks.txt", as_on_windows)]),
        "imported 7 tasks from pegboard\n"
    );

    assert_eq!((copy.run(&["export"]), all_tasks(&copy)), (export, all_tasks(&original)));
    let mut client = copy.client();
    assert_eq!(client.ids(json!({"query": "remark"})), ["T-1"]);
    client.tasks("finish_task", json!({"taskId": 1, "claimId": claim, "status": "done"}));
    assert_eq!(client.tasks("claim_task", json!({}))["task"]["id"], "T-2");
    assert_eq!(client.queue("next", json!({}))["id"], "T-9");
    copy.run(&["task", "delete", "7"]);
    for again in [
        &["import", "tasks.txt"][..],
        &["import", &fixture("beads/issues.jsonl"), "--list", "garden"],
    ] {
        assert_mentions(&copy.run(again), &["imported 0 tasks", "imported before"]);
    }
}

#[test]
fn an_export_gets_new_ids_where_its_own_are_taken() {
    let (original, board) = (furnished().0, Pegboard::new());
    let file = original.root.path().join("out.jsonl");
    original.run(&["export", file.to_str().unwrap()]);
    let mut client = board.client();
    client.queue("ours", json!({}));

    assert_mentions(
        &board.run(&["import", file.to_str().unwrap()]),
        &["imported 7 tasks", "new ids"],
    );
    assert_mentions(&board.run(&["import", file.to_str().unwrap()]), &["imported 0 tasks"]);

    let (second, found) = (client.task(3), client.task(4));
    assert_eq!(
        json!([client.task(1)["title"], second["dependsOn"], found["parentId"], found["foundIn"]]),
        json!(["ours", ["T-2"], "T-3", "T-2"])
    );
}

#[test]
fn an_export_brings_a_lost_database_back_under_its_ids_and_no_other_export_takes_them() {
    let ((board, _), other) = (furnished(), Pegboard::new());
    other.run(&["task", "add", "foreign"]);
    let (before, own) =
        (board.run(&["task", "list"]), write(&board, "own", board.run(&["export"])));
    board.run(&["stop"]);
    fs::remove_file(board.path("data/pegboard.redb")).unwrap();

    board.run(&["import", &own]);

    assert_eq!(board.run(&["task", "list"]), before);
    board.run(&["import", &write(&board, "foreign", other.run(&["export"]))]);
    assert_eq!(board.client().task(1002)["title"], "foreign");
    assert_eq!(all_tasks(&board).len(), 8);
}

#[test]
fn a_restore_keeps_the_replaced_file_and_never_reuses_an_id() {
    let board = furnished().0;
    let before = all_tasks(&board);
    assert_mentions(&board.run(&["backup", "copy.redb"]), &["7 tasks"]);
    assert_eq!(board.client().queue("later", json!({}))["id"], "T-9");

    let said = board.run(&["restore", "copy.redb"]);

    assert_eq!(all_tasks(&board), before);
    assert_eq!(board.client().queue("next", json!({}))["id"], "T-10");
    board.run(&["restore", said.split_once(" is now ").unwrap().1.trim()]);
    assert_eq!(board.client().task(9)["title"], "later");

    board.run(&["stop"]);
    fs::write(board.path("data/pegboard.redb"), "ruined").unwrap();
    board.run(&["restore", "copy.redb"]);
    assert!(
        board.client().queue("last", json!({}))["id"].as_str().unwrap()[2..]
            .parse::<u64>()
            .unwrap()
            > 10
    );
}

#[test]
fn a_bad_backup_is_refused_before_the_host_is_disturbed() {
    let board = Pegboard::new();
    let mut client = board.client();
    client.queue("kept", json!({}));
    board.run(&["backup", "whole"]);
    let whole = fs::read(board.root.path().join("whole")).unwrap();

    for bytes in [&whole[..whole.len() / 2], b"", b"{}"] {
        assert_mentions(
            &board.fail(&["restore", &write(&board, "bad", bytes)]),
            &["cannot restore bad", "damaged"],
        );
    }
    assert_mentions(&board.fail(&["backup", "home/data/pegboard.redb"]), &["home itself"]);
    assert_eq!(client.task(1)["title"], "kept");
}

#[test]
fn a_file_of_the_wrong_kind_or_place_is_refused_with_the_right_command() {
    let board = Pegboard::new();
    let [backup, export] = ["a.redb", "a.jsonl"].map(|name| write(&board, name, ""));
    board.run(&["backup", &backup]);
    board.run(&["export", &export]);
    let (config, before) = (board.path("pegboard.toml"), board.config());

    for (args, expected) in [
        (["restore", &export], "`pegboard import`"),
        (["import", &backup], "`pegboard restore`"),
        (["backup", "-"], "`pegboard export`"),
        (["backup", config.to_str().unwrap()], "name another file"),
        (["export", config.to_str().unwrap()], "name another file"),
    ] {
        assert_mentions(&board.fail(&args), &[expected]);
    }
    assert_eq!(board.config(), before);
}

#[test]
fn an_interrupted_backup_leaves_no_file() {
    use rustix::process::{Pid, Signal, kill_process};
    let (board, folder) = (Pegboard::new(), tempfile::tempdir().unwrap());
    let files = || fs::read_dir(folder.path()).unwrap().count();
    let host = Pid::from_raw(board.pid()).unwrap();
    kill_process(host, Signal::STOP).unwrap();
    let mut backup = board.command(&["backup"]).arg(folder.path().join("a")).spawn().unwrap();
    crate::support::wait_until(|| files() == 1);

    kill_process(Pid::from_child(&backup), Signal::TERM).unwrap();

    let status = backup.wait().unwrap();
    kill_process(host, Signal::CONT).unwrap();
    assert_eq!((status.code(), files()), (Some(143), 0));
}

#[test]
fn a_backup_under_load_is_consistent() {
    let board = Pegboard::new();
    let mut client = board.client();
    let pair = json!({"tasks": [{"title": "a", "ref": "a"}, {"title": "b", "dependsOn": ["a"]}]});
    client.tasks("add_tasks", pair.clone());

    std::thread::scope(|scope| {
        let backup = scope.spawn(|| board.run(&["backup", "copy"]));
        while !backup.is_finished() {
            client.tasks("add_tasks", pair.clone());
        }
    });
    board.run(&["restore", "copy"]);

    let totals = ["a", "b"].map(|query| {
        board.client().tasks("list_tasks", json!({"query": query}))["total"].as_u64().unwrap()
    });
    assert!(totals[0] > 0 && totals[0] == totals[1]);
}

#[test]
fn beads_arrive_with_their_text_status_links_comments_and_dates() {
    let board = Pegboard::new();

    let said = board.run(&["import", &fixture("beads/issues.jsonl")]);

    assert_mentions(
        &said,
        &[
            "imported 4 tasks from beads into `inbox`",
            "1 task marked as deleted",
            "gd-99",
            "related",
        ],
    );
    let tasks = all_tasks(&board);
    let fields = |task: &Value| {
        json!([
            task["source"],
            task["status"],
            task["priority"],
            task["dependsOn"],
            task["parentId"],
            task["foundIn"]
        ])
    };
    let expected = json!([
        ["beads:gd-1", "queued", 1, null, null, null],
        ["beads:gd-1.1", "manual", 0, ["T-3"], "T-1", null],
        ["beads:gd-2", "done", 2, null, null, null],
        ["beads:gd-4", "queued", 4, null, null, "T-2"],
    ]);
    assert_eq!(tasks.iter().map(fields).collect::<Value>(), expected);
    let first = &tasks[0];
    assert_mentions(
        first["description"].as_str().unwrap(),
        &["Beds <and> borders.", "Two raised beds.", "Frost ends in May."],
    );
    assert_eq!(
        json!([first["createdAt"], first["updatedAt"], first["tags"]]),
        json!(["2025-03-01T17:00:00.5Z", "2025-03-02T10:00:00Z", ["garden", "spring"]])
    );
    assert_eq!(
        first["comments"],
        json!([{"id": 1, "author": "alice", "createdAt": "2025-03-01T18:00:00Z", "text": "Start with the north bed."}])
    );
    assert_eq!(board.client().ids(json!({"ready": true})), ["T-4"]);
}

#[test]
fn each_format_is_imported_once_for_each_list() {
    let board = Pegboard::new();
    let mut total = 0;

    for (name, count) in [
        ("beads/typed-records.jsonl", 4),
        ("task-master/tagged.json", 8),
        ("task-master/flat.json", 4),
        ("backlog-md", 5),
    ] {
        let import =
            |more: &[&str]| board.run(&[&["import", &fixture(name), "--list"], more].concat());
        assert_mentions(&import(&[name, "--dry-run"]), &[&format!("would import {count} tasks")]);
        assert_mentions(&board.fail(&["task", "list", "--list", name]), &["no list"]);
        assert_mentions(&import(&[name]), &[&format!("imported {count} tasks")]);
        assert_mentions(&import(&[name]), &["imported 0 tasks", &format!("skipped {count} tasks")]);
        assert_mentions(
            &import(&[&format!("another {name}")]),
            &[&format!("imported {count} tasks")],
        );
        total += 2 * count;
    }

    assert_eq!(board.client().tasks("list_tasks", json!({}))["total"], total);
}

fn bead(id: &str, title: &str, needs: &[&str]) -> String {
    let links: Vec<_> = needs
        .iter()
        .map(|it| json!({"issue_id": id, "depends_on_id": it, "type": "blocks"}))
        .collect();
    format!("{}\n", json!({"id": id, "title": title, "status": "open", "dependencies": links}))
}

#[test]
fn a_later_import_adds_only_what_is_new_and_links_it_to_the_old() {
    let board = Pegboard::new();
    let old = bead("a", "A", &[]) + &bead("b", "B", &[]);
    board.run(&["import", &write(&board, "issues.jsonl", &old)]);
    board.run(&["task", "delete", "2"]);

    let said = board.run(&[
        "import",
        &write(
            &board,
            "issues.jsonl",
            old.replace("\"A\"", "\"Other\"") + &bead("c", "C", &["a", "b"]),
        ),
    ]);

    assert_mentions(&said, &["imported 1 task ", "skipped 2 tasks", "another title", "--list"]);
    assert_eq!(board.client().task(3)["dependsOn"], json!(["T-1"]));
}

#[test]
fn cycles_and_excess_are_reported_and_no_text_is_lost() {
    let board = Pegboard::new();
    let file =
        bead("a", &format!("{} ending", "long ".repeat(300)), &["b"]) + &bead("b", "B", &["a"]);

    let said = board.run(&["import", &write(&board, "issues.jsonl", file)]);

    assert_mentions(&said, &["imported 2 tasks", "cycle", "T-1 → T-2 → T-1", "past a limit"]);
    let mut client = board.client();
    assert_eq!(
        (client.ids(json!({"ready": true})).len(), client.ids(json!({"query": "ending"}))),
        (1, vec!["T-1".to_owned()])
    );
}

#[test]
fn a_broken_file_names_the_line_and_changes_nothing() {
    let export = furnished().0.run(&["export"]);
    let line_of =
        |text| format!("line {}", export.lines().position(|line| line.contains(text)).unwrap() + 1);
    let board = Pegboard::new();
    let empty = board.run(&["export"]);

    for (text, line, cause) in [
        (bead("a", "A", &[]) + "\n{\"id\": \"b\", \"title\"", "line 3".to_owned(), "correct"),
        (
            export.replace("\"title\":\"second\"", "\"title\":\" \""),
            line_of("second"),
            "`title` is blank",
        ),
        (export.replace("\"priority\":0", "\"priority\":9"), line_of("second"), "priority"),
        (export.replace("[\"T-1\"]", "[\"T-77\"]"), line_of("second"), "T-77"),
        (
            export.replace("{\"type\":\"end\"}\n", ""),
            format!("line {}", export.lines().count() - 1),
            "ends here",
        ),
        (export.replacen("\"version\":1", "\"version\":2", 1), "line 1".to_owned(), "upgrade"),
    ] {
        assert_mentions(
            &board.fail(&["import", &write(&board, "in.jsonl", text), "--list", "new"]),
            &["in.jsonl", &line, cause],
        );
    }

    assert_eq!(board.run(&["export"]), empty);
}

#[test]
fn equal_ids_from_another_project_or_home_are_not_mistaken_for_known_tasks() {
    let [ours, theirs] = [(); 2].map(|()| Pegboard::new());
    let project = |name: &str| {
        let line = |id| {
            json!({"id": id, "title": format!("{name} {id}"), "created_at": "2025-06-01T00:00:00Z"})
                .to_string()
                + "\n"
        };
        ["a", "b"].map(line).concat()
    };
    ours.run(&["import", &write(&ours, "first.jsonl", project("first"))]);
    theirs.run(&["import", &write(&theirs, "third.jsonl", project("third"))]);
    write(&ours, "second.jsonl", project("second"));
    write(&ours, "export.jsonl", theirs.run(&["export"]));

    for file in ["second.jsonl", "export.jsonl"] {
        assert_mentions(&ours.run(&["import", file]), &["imported 2 tasks"]);
        assert_mentions(&ours.run(&["import", file]), &["imported 0 tasks"]);
    }
    assert_mentions(&ours.fail(&["import", &write(&ours, "empty.jsonl", "")]), &["is empty"]);
}

#[test]
fn a_subtask_waits_for_what_blocked_its_parent() {
    let board = Pegboard::new();
    let subtasks =
        json!([{"id": 1, "title": "first"}, {"id": 2, "title": "second", "dependencies": [1]}]);
    let tasks = json!({"tasks": [
        {"id": 7, "title": "prepare"},
        {"id": 8, "title": "deploy", "priority": "high", "dependencies": [7], "subtasks": subtasks},
        {"id": 9, "title": "dropped", "status": "cancelled", "subtasks": subtasks},
    ]});

    assert_mentions(
        &board.run(&["import", &write(&board, "tasks.json", tasks.to_string())]),
        &["master/8.1", "master/9.1"],
    );

    assert_eq!(board.client().ids(json!({"ready": true})), ["T-1"]);
}

#[test]
fn thousands_of_cycles_are_each_cut_once() {
    let board = Pegboard::new();
    let link = |n: i32| {
        bead(&n.to_string(), "t", &[&(n - 1).max(0).to_string(), &(n + 1).min(4999).to_string()])
    };

    let said = board.run(&[
        "import",
        "--dry-run",
        &write(&board, "issues.jsonl", (0..5000).map(link).collect::<String>()),
    ]);

    assert_mentions(&said, &["would import 5000 tasks", "left out 4999 of the links"]);
}
