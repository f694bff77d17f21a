//! `pegboard task …`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

fn task(board: &Pegboard, args: &[&str]) -> String {
    board.run(&[&["task"], args].concat())
}

#[test]
fn a_task_goes_from_add_to_delete() {
    let board = Pegboard::new();

    assert_eq!(
        task(&board, &["add", "Water", "-t", "a,b", "-p", "1", "-d", "the ferns"]),
        "T-1  manual  Water\n"
    );
    assert_eq!(
        task(&board, &["add", "日本語の題", "--queue", "--depends-on", "1"]),
        "T-2  queued  日本語の題\n"
    );
    let table = "ID   STATUS  PRI  LIST   TITLE       TAGS\nT-1  manual  1    inbox  Water       a, b\nT-2  queued  2    inbox  日本語の題\n";
    assert_eq!(task(&board, &["list"]), table);
    assert_eq!(task(&board, &["queue", "1"]), "T-1  queued  Water\n");
    assert_eq!(task(&board, &["list", "--ready"]), task(&board, &["list", "fern"]));

    let mut agent = board.client();
    agent.tasks("claim_task", json!({}));
    assert_eq!(task(&board, &["done", "t-1", "--result", "wet"]), "T-1  done  Water\n");
    let edited: Value = serde_json::from_str(&task(
        &board,
        &["edit", "#2", "--depends-on", "", "--title", "Two", "--json"],
    ))
    .unwrap();
    assert_eq!((&edited, edited.get("dependsOn")), (&agent.task(2), None));
    assert_mentions(
        &board.fail(&["task", "edit", "2", "--title", "x", "--if-version", "1"]),
        &["error: T-2 is at version 2"],
    );
    assert_eq!(task(&board, &["cancel", "2"]), "T-2  cancelled  Two\n");
    assert_eq!(task(&board, &["delete", "1", "2"]), "deleted T-1\ndeleted T-2\n");
    assert_mentions(&board.fail(&["task", "show", "1"]), &["no task T-1"]);
}

#[test]
fn show_draws_the_dependencies_and_has_all_of_the_text() {
    let board = Pegboard::new();
    let description = "long ".repeat(10_000);
    for (title, depends_on) in [("base", ""), ("left", "1"), ("right", "2"), ("top", "2,3")] {
        task(&board, &["add", title, "--depends-on", depends_on, "-d", &description]);
    }
    task(&board, &["add", "part", "--parent", "4"]);
    task(&board, &["comment", "4", "a remark"]);

    let tree = "Depends on\n  ├─ T-2  manual  left\n  │  └─ T-1  manual  base\n  └─ T-3  manual  right\n     └─ T-2  manual  left (see above)\n";
    assert_mentions(
        &task(&board, &["show", "4"]),
        &[tree, "Subtasks\n  T-5  manual  part", "a remark", "created by operator", &description],
    );
}

#[test]
fn colour_is_ours_alone_and_only_for_a_terminal() {
    let board = Pegboard::new();
    let hostile = "a\u{1b}]0;x\u{7}\u{9b}2J\r\u{202e}\tb";
    let mut client = board.client();
    client.queue(hostile, json!({"tags": [hostile], "description": hostile, "createdBy": hostile, "commitType": hostile}));
    client.tasks("add_comment", json!({"taskId": 1, "text": hostile}));
    client.tasks("update_task", json!({"taskId": 1, "title": format!("{hostile}2")}));

    for args in [&["task", "list"][..], &["task", "show", "1"], &["task", "queue", "1"]] {
        let coloured = stdout_of(board.command(args).env("CLICOLOR_FORCE", "1").output().unwrap());
        let bare = ["0", "1", "2", "36"]
            .iter()
            .fold(coloured.clone(), |text, code| text.replace(&format!("\u{1b}[{code}m"), ""));
        assert!(
            coloured.contains("\u{1b}[36mqueued") && bare.contains("a\\u{1b}]0;x"),
            "{coloured:?}"
        );
        assert!(
            !bare.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r', '\u{202e}'])
                && !board.run(args).contains('\u{1b}'),
            "{bare:?}"
        );
    }
}

#[test]
fn watch_prints_each_change_until_the_host_stops() {
    let board = Pegboard::new();
    let mut watch = board
        .command(&["task", "watch"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut remarks = BufReader::new(watch.stderr.take().unwrap());
    remarks.read_line(&mut String::new()).unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();

    board.client().queue("fern", json!({}));
    assert!(lines.next().unwrap().unwrap().ends_with("created    T-1  queued  fern  (tester)"));
    task(&board, &["done", "1"]);
    assert!(lines.next().unwrap().unwrap().ends_with("finished   T-1  done  fern  (operator)"));

    board.run(&["stop"]);
    assert!(lines.next().is_none() && !watch.wait().unwrap().success());
}

#[test]
fn bash_completes_commands_and_their_options() {
    let board = Pegboard::unused();
    for (words, position, expected) in
        [("pegboard ta", 1, "task\n"), ("pegboard task list --rea", 3, "--ready\n")]
    {
        let script = format!(
            "eval \"$(\"$0\" completions bash)\"; COMP_WORDS=({words}); COMP_CWORD={position}; \
             _pegboard pegboard \"${{COMP_WORDS[{position}]}}\" \"${{COMP_WORDS[{position}-1]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        assert_eq!(
            stdout_of(
                board
                    .command_of("/bin/bash".as_ref(), &["-c", &script, EXECUTABLE])
                    .output()
                    .unwrap()
            ),
            expected
        );
    }
}

#[test]
fn a_text_may_start_with_a_bullet() {
    let board = Pegboard::new();

    board.run(&["task", "add", "Sow", "--description", "- peas", "--queue"]);
    board.run(&["task", "comment", "1", "- beans"]);
    board.run(&["task", "done", "1", "--result", "- leeks"]);

    assert_mentions(&board.run(&["task", "show", "1"]), &["- peas", "- beans", "- leeks"]);
}
