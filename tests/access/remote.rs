//! Clients and commands that come over HTTP with a key of their own.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::listening::{TLS, certify};
use super::lists::LISTS;
use super::peer::Peer;
use super::{assert_omits, column, rows, titles, web_as, web_with};
use crate::support::{Pegboard, Web, assert_mentions, stdout_of};

/// Another machine: it has the host's URL and a key, and no home.
struct Laptop {
    own: Pegboard,
    web: Web,
}

impl Laptop {
    fn of(web: Web) -> Self {
        Self { own: Pegboard::unused(), web }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.own.command(args);
        command.env("PEGBOARD_URL", &self.web.url).env("PEGBOARD_KEY", &self.web.key);
        command
    }

    fn run(&self, args: &[&str]) -> String {
        stdout_of(self.command(args).output().unwrap())
    }
}

fn failure_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn connect_gives_each_client_a_working_key_of_its_own() {
    let board = Pegboard::with("[profiles.p]\nallowed_tools = []");
    let (own, mut callers) = (board.web(), BTreeSet::new());

    for client in ["claude", "codex", "cursor", "vscode", "gemini"] {
        let printed = board.run(&["connect", client, "--http", "--profile", "p"]);
        assert_mentions(&printed, &[&own.url]);
        if let Ok(snippet) = serde_json::from_str::<Value>(&printed) {
            let section = if client == "vscode" { "servers" } else { "mcpServers" };
            let field = if client == "gemini" { "httpUrl" } else { "url" };
            assert_eq!(snippet[section]["pegboard"][field], own.url, "{printed}");
        }
        let mut words = printed.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let key = words.find(|word| word.starts_with("pb_")).unwrap();

        let mut peer = Peer::session(&web_with(&board, key));
        assert!(peer.tool_names().iter().all(|name| name.starts_with("tasks__")), "{client}");
        let task = peer.call("tasks__add_task", json!({"title": client}));
        callers.extend(column([&task["result"]["structuredContent"]], "createdBy"));
    }

    let keys = rows(&board, &["key", "list"]);
    let names = column(keys.iter().filter(|key| key["profile"] == "p"), "name");
    assert_eq!((callers.len(), &callers), (5, &names.into_iter().collect()));
}

#[test]
fn commands_work_against_a_remote_host_with_the_keys_rights_and_make_no_home() {
    let rights = "allowed_tools = ['text__encode']\nauto_deny = ['tasks__delete_task']";
    let board = Pegboard::with(&format!("{LISTS}{rights}"));
    board.run(&["task", "add", "secret", "--list", "vault"]);
    let key = board.run(&["key", "new", "laptop", "--profile", "p", "--list", "a"]);
    let laptop = Laptop::of(web_with(&board, &key));

    assert_eq!(laptop.run(&["task", "add", "fern", "--queue"]), "T-2  queued  fern\n");
    assert_mentions(&laptop.run(&["task", "show", "2"]), &["fern", "created by laptop"]);
    assert_eq!(
        laptop.run(&["task", "list", "--list", "*"]),
        board.run(&["task", "list", "--list", "a"])
    );
    assert_eq!(laptop.run(&["tools", "--json"]), board.run(&["tools", "--json", "--profile", "p"]));
    assert_eq!(laptop.run(&["call", "text__encode", r#"{"text": "a"}"#]), "YQ==\n");
    board.client().tasks("claim_task", json!({"taskId": 2}));
    for (args, expected) in [
        (&["task", "show", "1"][..], "no task T-1"),
        (&["task", "delete", "2"], "auto_deny"),
        (&["task", "done", "2"], "claim"),
        (&["task", "log", "2"], "on the host's machine"),
        (&["schedule", "fire", "daily"], "on the host's machine"),
        (&["call", "text__hash", r#"{"text": "a"}"#], "unknown tool"),
        (&["call", "--profile", "default", "text__hash", r#"{"text": "a"}"#], "unknown tool"),
        (&["call", "--profile", "nobody", "tasks__list_tags"], "--profile"),
    ] {
        assert_mentions(&failure_of(&mut laptop.command(args)), &[expected]);
    }

    assert_eq!(titles(&board), ["secret", "fern"]);
    assert_eq!(std::fs::read_dir(laptop.own.root.path()).unwrap().count(), 0);
}

#[test]
fn a_wrong_key_is_named_but_not_repeated() {
    let board = Pegboard::new();
    let laptop = Laptop::of(board.web());

    let refusal = failure_of(laptop.command(&["task", "add", "t"]).env("PEGBOARD_KEY", "canary"));

    assert_mentions(&refusal, &["PEGBOARD_KEY"]);
    assert_omits(&refusal, &["canary"]);
}

#[test]
fn a_remote_watch_prints_visible_changes_until_its_key_is_revoked() {
    let board = Pegboard::with(LISTS);
    let laptop = Laptop::of(web_as(&board, "laptop", "p"));
    let mut watch = laptop.command(&["task", "watch"]);
    let mut watch = watch.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut remarks = BufReader::new(watch.stderr.take().unwrap());
    remarks.read_line(&mut String::new()).unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();

    board.run(&["task", "add", "secret", "--list", "vault"]);
    board.run(&["task", "add", "fern", "--list", "b"]);
    assert_mentions(&lines.next().unwrap().unwrap(), &["created    T-2  manual  fern  (operator)"]);

    board.run(&["key", "revoke", "laptop"]);
    assert!(lines.next().is_none() && !watch.wait().unwrap().success());
}

#[test]
fn over_tls_the_hosts_certificate_must_be_trusted() {
    let (board, stranger) = (Pegboard::with(TLS), Pegboard::new());
    certify(&board);
    certify(&stranger);
    let laptop = Laptop::of(web_as(&board, "laptop", "default"));
    let add_trusting = |roots: &Pegboard| {
        let mut command = laptop.command(&["task", "add", "fern"]);
        command.env("SSL_CERT_FILE", roots.path("cert.pem"));
        command
    };

    assert_mentions(&failure_of(&mut add_trusting(&stranger)), &["certificate"]);
    assert_eq!(stdout_of(add_trusting(&board).output().unwrap()), "T-1  manual  fern\n");
}
