//! The commands for people.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn call_prints_the_text_and_fails_on_a_tool_error() {
    let board = Pegboard::new();

    assert_eq!(board.run(&["call", "text__encode", "{\n\"text\": \"a\"}"]), "YQ==\n");
    assert_eq!(
        board.pipe(&["call", "text__decode", "-"], r#"{"text": "G1sySg=="}"#),
        "\u{1b}[2J\n"
    );
    assert_mentions(
        &board.fail(&["call", "tasks__get_task", r#"{"taskId": 1}"#]),
        &["no task T-1"],
    );
    assert_mentions(&board.fail(&["call", "nothing"]), &["unknown tool"]);
    assert_mentions(&board.fail(&["call", "text__hash", "text=a"]), &["one JSON object"]);
}

#[test]
fn tools_lists_what_a_client_sees_and_keeps_descriptions_inert() {
    let board = Pegboard::with(&entry("h", &HANDMADE));

    let listed: Value = board.json(&["tools"]);
    let table = board.run(&["tools"]);

    assert_eq!(listed, json!(board.client().tools()));
    assert!(
        table.contains("tasks__add_task") && table.contains("Made by hand.\\u{1b}[2J"),
        "{table}"
    );
}

#[test]
fn enable_and_disable_keep_the_rest_of_the_file() {
    let board = Pegboard::new();
    for (before, after) in [
        (
            "# top\n[plugins.text] # mine\nenabled = true # why\n# end\n",
            "# top\n[plugins.text] # mine\nenabled = false # why\n# end\n",
        ),
        ("# only comments\n", "# only comments\n\n[plugins.text]\nenabled = false\n"),
        ("[lists.a]\n# end\n", "[lists.a]\n# end\n\n[plugins.text]\nenabled = false\n"),
        ("plugins.text.enabled = true\n", "plugins.text.enabled = false\n"),
        ("plugins = { a = {} }\n", "plugins = { a = {} , text = { enabled = false } }\n"),
    ] {
        fs::write(board.path("pegboard.toml"), before).unwrap();
        board.run(&["plugin", "disable", "text"]);
        assert_eq!(board.config(), after);
    }

    board.configure("");
    for (verb, state) in [("disable", "disabled"), ("enable", "ready")] {
        board.run(&["plugin", verb, "text"]);
        assert_eq!(board.plugin("text")["state"], state);
        assert_mentions(&board.run(&["plugin", "list"]), &["text", state]);
    }
    assert_mentions(&board.fail(&["plugin", "enable", "other"]), &["no plugin `other`"]);
    assert_mentions(&board.fail(&["plugin", "disable", "tasks"]), &["always on"]);
}

#[test]
fn config_check_warns_of_what_will_not_load() {
    let board = Pegboard::with(
        &(entry("gone", "gone.wasm".as_ref()) + "[plugins.Tasks]\n[lists.a]\ndir = \"~/nowhere\""),
    );

    assert_mentions(
        &board.run(&["config", "check"]),
        &["gone.wasm is missing", "shadowed", "nowhere is not a folder", "is valid"],
    );
    assert!(!board.path("host.sock").exists());
}

#[test]
fn init_gives_a_repository_and_its_worktrees_a_default_list() {
    let board = Pegboard::new();
    let (repository, worktree) =
        (board.root.path().join("My App"), board.root.path().join("elsewhere"));
    fs::create_dir_all(repository.join("src")).unwrap();
    for args in [
        &["init"][..],
        &["commit", "--allow-empty", "-m", "first"],
        &["worktree", "add", "../elsewhere"],
    ] {
        let mut git = Command::new("git");
        git.env("HOME", board.root.path()).args([
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
        ]);
        stdout_of(git.args(args).current_dir(&repository).output().unwrap());
    }
    let client_in = |dir: &Path, args: &[&str]| {
        let mut command = board.command(args);
        command.current_dir(dir);
        Client::start(command)
    };
    let mut early = client_in(&worktree, &["stdio"]).initialized();
    early.tasks("add_task", json!({"title": "before"}));

    let init = || {
        stdout_of(board.command(&["init"]).current_dir(repository.join("src")).output().unwrap())
    };
    assert_mentions(&init(), &["`my-app`"]);
    assert_mentions(&init(), &["already"]);

    assert_eq!(early.tasks("add_task", json!({"title": "after"}))["listId"], "my-app");
    let mut inside = client_in(&repository.join("src"), &["stdio"]);
    assert_mentions(
        inside.initialize("2025-11-25")["instructions"].as_str().unwrap(),
        &["`my-app`"],
    );
    assert_eq!(
        [inside.ids(json!({})), inside.ids(json!({"listId": "*"}))],
        [&["T-2"][..], &["T-1", "T-2"]]
    );
    assert_eq!(client_in(&repository, &["stdio", "--list", "inbox"]).ids(json!({})), ["T-1"]);
}

#[test]
fn what_connect_prints_starts_a_working_server() {
    let mut board = Pegboard::new();
    let awkward = board.root.path().join("it's a $home");
    fs::rename(&board.home, &awkward).unwrap();
    board.home = awkward;
    board.client().tasks("add_task", json!({"title": "a"}));

    for name in ["claude", "codex", "cursor", "vscode", "gemini"] {
        let printed = board.run(&["connect", name]);
        let words: Vec<String> = match serde_json::from_str::<Value>(&printed) {
            Ok(snippet) => {
                let server =
                    &snippet[if name == "vscode" { "servers" } else { "mcpServers" }]["pegboard"];
                [&server["command"]]
                    .into_iter()
                    .chain(server["args"].as_array().unwrap())
                    .map(|it| it.as_str().unwrap().into())
                    .collect()
            }
            Err(_) => shlex::split(printed.split_once(" pegboard -- ").unwrap().1).unwrap(),
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().env("HOME", board.root.path());
        assert_eq!(Client::start(command).ids(json!({})), ["T-1"], "{name}");
    }
}
