//! Who may call what: profiles, keys, approvals and the audit trail.

mod approvals;
mod audit;
mod continuations;
mod hidden;
mod in_flight;
mod keys;
mod launching;
mod list_events;
mod listening;
mod lists;
pub mod peer;
mod profiles;
mod remote;
mod rules;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Client, Pegboard, UNRULY, Web, entry, eventually, web_as, web_with};

/// Would clear the screen, retitle the window, overwrite the line and reverse the rest.
pub const HOSTILE: &str = "a\u{1b}[2J\u{1b}]0;x\u{7}\u{9b}2J\r\u{202e}\nforged";

/// The fixture under the key `u`, free to call whatever its caller may.
fn unruly() -> String {
    entry("u", &UNRULY) + "allow.tools = ['*']\n"
}

pub fn client_as(board: &Pegboard, profile: &str) -> Client {
    Client::start(board.command(&["stdio", "--profile", profile])).initialized()
}

pub fn status_of(web: &Web) -> u16 {
    web.post("ping", json!({})).status().as_u16()
}

/// A host reads a changed file before it answers a command.
pub fn reconfigure(board: &Pegboard, config: &str) {
    board.configure(config);
    assert_eq!(board.status()["configError"], Value::Null);
}

/// What a command prints with `--json`.
pub fn rows(board: &Pegboard, args: &[&str]) -> Vec<Value> {
    board.json(args)
}

#[track_caller]
pub fn column<'a>(rows: impl IntoIterator<Item = &'a Value>, field: &str) -> Vec<String> {
    rows.into_iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

/// Of every task, as the operator sees them.
fn titles(board: &Pegboard) -> Vec<String> {
    let page: Value = board.json(&["task", "list"]);
    column(page["tasks"].as_array().unwrap(), "title")
}

/// The approvals that wait, once there are exactly `N`.
#[track_caller]
pub fn waiting<const N: usize>(board: &Pegboard) -> [Value; N] {
    eventually(|| rows(board, &["approvals"]).try_into().ok())
}

pub fn decide(board: &Pegboard, verdict: &[&str], approval: &Value) {
    board.run(&[verdict, &[approval["id"].as_str().unwrap()]].concat());
}

/// Gives the same verdict on whatever `call` asks. Returns its result and what it asked.
pub fn deciding<T: Send>(
    board: &Pegboard,
    verdict: &[&str],
    call: impl FnOnce() -> T + Send,
) -> (T, Vec<Value>) {
    std::thread::scope(|scope| {
        let (call, mut asked) = (scope.spawn(call), Vec::new());
        while !call.is_finished() {
            for approval in rows(board, &["approvals"]) {
                decide(board, verdict, &approval);
                asked.push(approval);
            }
        }
        (call.join().unwrap(), asked)
    })
}

pub fn succeeded(reply: &Value) -> bool {
    reply["result"].is_object() && reply["result"]["isError"] != true
}

#[track_caller]
pub fn assert_omits(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in: {text}");
    }
}

#[track_caller]
pub fn assert_inert(printed: &str) {
    assert_omits(printed, &["\u{1b}", "\u{7}", "\u{9b}", "\r", "\u{202e}", "\nforged"]);
}

/// The files in the home that hold this text.
pub fn files_holding(board: &Pegboard, text: &str) -> Vec<PathBuf> {
    let (mut folders, mut found) = (vec![board.home.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (kind, path) = (entry.file_type().unwrap(), entry.path());
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file()
                && memchr::memmem::find(&std::fs::read(&path).unwrap(), text.as_bytes()).is_some()
            {
                found.push(path);
            }
        }
    }
    found
}
