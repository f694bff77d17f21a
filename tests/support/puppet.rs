//! An MCP server to put behind pegboard. `fixtures/puppet/src/main.rs` lists its flags.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Pegboard;

pub static PUPPET: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = super::guests::cargo_build("puppet");
    cargo.args(["--benches", "--message-format=json"]);
    let messages = super::stdout_of(cargo.output().unwrap());
    let mut messages = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.find_map(|it| it["executable"].as_str().map(PathBuf::from)).unwrap()
});

/// A `[servers.KEY]` entry that runs the puppet as a child. Further settings may follow it.
pub fn entry(key: &str, flags: &[&str]) -> String {
    format!("[servers.{key}]\n{}", settings(flags))
}

/// The same without its heading, as for a profile's own server.
pub fn settings(flags: &[&str]) -> String {
    format!("command = {:?}\nargs = {}\n", *PUPPET, json!(flags))
}

/// A puppet on Streamable HTTP, until it is dropped.
pub struct Remote {
    pub url: String,
    child: Child,
}

impl Remote {
    pub fn start(flags: &[&str]) -> Self {
        let mut command = Command::new(&*PUPPET);
        command.env_clear().arg("--http").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url, child }
    }

    pub fn entry(&self, key: &str) -> String {
        format!("[servers.{key}]\nurl = {:?}\n", self.url)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What the puppets that were given `--journal` with this path have received.
pub struct Journal {
    pub path: String,
}

impl Journal {
    pub fn new(board: &Pegboard, name: &str) -> Self {
        Self { path: board.root.path().join(format!("{name}.jsonl")).display().to_string() }
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap_or_default()
    }

    /// Each `{pid, headers, message}` of a method, or of `start`, `gave up`, `GET` or `DELETE`.
    pub fn entries(&self, method: &str) -> Vec<Value> {
        let text = self.text();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let entries = whole_lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        entries.filter(|entry| entry["message"]["method"] == method).collect()
    }

    pub fn count(&self, method: &str) -> usize {
        self.entries(method).len()
    }
}
