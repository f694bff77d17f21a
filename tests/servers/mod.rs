//! Other MCP servers behind pegboard, played by the puppet.

mod agent;
mod callers;
mod failures;
mod import;
mod notifications;
mod passing;
mod precedence;
mod processes;
mod questions;
mod remote;
mod schemas;
mod settings;
mod starting;

use std::fs;

use agent::{Agent, Era};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};

use crate::support::puppet::{self, Journal, PUPPET, Remote};
use crate::support::*;

/// The keys of a [`Matrix`].
const KINDS: [&str; 4] = ["old-child", "new-child", "old-http", "new-http"];

/// A server of each era on each transport, named after its key.
struct Matrix {
    board: Pegboard,
    _remotes: Vec<Remote>,
}

impl Matrix {
    fn new() -> Self {
        Self::with(&[], "")
    }

    /// With these flags for every puppet, and these lines in every entry.
    fn with(flags: &[&str], settings: &str) -> Self {
        let (board, mut remotes) = (Pegboard::new(), Vec::new());
        let entries = KINDS.map(|key| {
            let (journal, (era, transport)) =
                (Journal::new(&board, key), key.split_once('-').unwrap());
            let flags =
                [&["--era", era, "--name", key, "--journal", &journal.path], flags].concat();
            if transport == "child" {
                return puppet::entry(key, &flags);
            }
            remotes.push(Remote::start(&flags));
            remotes.last().unwrap().entry(key)
        });
        board.configure(&entries.map(|entry| format!("{entry}{settings}\n")).concat());
        Self { board, _remotes: remotes }
    }

    fn journal(&self, key: &str) -> Journal {
        Journal::new(&self.board, key)
    }

    /// Runs the check for a new client of each era with each server.
    fn each(&self, check: impl Fn(&mut Agent, &str)) {
        for era in Era::BOTH {
            for key in KINDS {
                println!("{era:?} client, {key}");
                check(&mut Agent::new(&self.board, era), key);
            }
        }
    }
}

/// A server's row in `status`, once it is no longer starting.
fn server(board: &Pegboard, key: &str) -> Value {
    eventually(|| {
        let status = board.status();
        let mut sources = status["sources"].as_array().unwrap().iter();
        let row = sources.find(|it| it["key"] == key && it["kind"] == "server").unwrap();
        (row["state"] != "starting").then(|| row.clone())
    })
}

/// A path beside the home.
fn file(board: &Pegboard, name: &str) -> String {
    board.home.with_file_name(name).display().to_string()
}

/// An entry that runs a shell script, in which `"$@"` is the puppet.
fn wrapped(board: &Pegboard, key: &str, script: &str) -> String {
    let path = file(board, &format!("{key}.sh"));
    fs::write(&path, script).unwrap();
    format!("[servers.{key}]\ncommand = \"/bin/sh\"\nargs = {}\n", json!([path, *PUPPET]))
}

/// A zombie counts as ended, since in a container nobody may ever collect it.
pub fn is_running(pid: &Value) -> bool {
    let is_zombie =
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains(") Z "));
    !is_zombie && test_kill_process(Pid::from_raw(pid.as_i64().unwrap() as i32).unwrap()).is_ok()
}

/// The JSON in a tool result's text.
#[track_caller]
fn json_of(result: &Value) -> Value {
    assert_eq!(result["isError"], false, "{result}");
    serde_json::from_str(&text_of(result)).unwrap()
}

fn values_of(items: &Value, field: &str) -> Vec<String> {
    let items = items.as_array().unwrap().iter();
    items.map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// The reply to a stateless call.
fn call_over_http(web: &Web, tool: &str, arguments: Value) -> Value {
    let (web, params) = web.stateless("tools/call", json!({"name": tool, "arguments": arguments}));
    web.request("tools/call", params).1
}
