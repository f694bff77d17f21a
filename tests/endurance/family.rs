//! Servers that have children of their own, and a record of all their processes.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::servers::is_running;
use crate::support::puppet::PUPPET;
use crate::support::{Pegboard, wait_until};

/// Notes the watcher, the server, a worker that ignores SIGTERM and one that has left the group.
/// Their sleep outlasts a test's patience, and little more, should one be left behind.
const WRAPPER: &str = r#"
echo $PPID $$ >> "$PIDS"
(trap '' TERM; exec sleep 90) & echo $! >> "$PIDS"
if command -v setsid > /dev/null; then setsid sleep 90 & echo $! >> "$PIDS"; fi
exec "$0"
"#;

pub struct Family(PathBuf);

impl Family {
    pub fn new(board: &Pegboard) -> Self {
        Self(board.home.with_file_name("pids"))
    }

    /// A `[servers.KEY]` entry. Further settings may follow it.
    pub fn entry(&self, key: &str) -> String {
        let args = json!(["-c", WRAPPER, *PUPPET]);
        format!("[servers.{key}]\ncommand = \"/bin/sh\"\nargs = {args}\nenv.PIDS = {:?}\n", self.0)
    }

    /// The processes that have started since the last call.
    pub fn take(&self) -> Generation {
        let taken = self.0.with_extension("taken");
        let pids = fs::rename(&self.0, &taken).and_then(|()| fs::read_to_string(taken));
        let pids = pids.unwrap_or_default();
        Generation(pids.split_whitespace().map(|pid| pid.parse().unwrap()).collect())
    }
}

#[derive(Default)]
pub struct Generation(Vec<Value>);

impl Generation {
    /// Gives their number.
    #[track_caller]
    pub fn wait_until_gone(mut self) -> usize {
        let count = self.0.len();
        wait_until(|| {
            self.0.retain(is_running);
            self.0.is_empty()
        });
        count
    }
}
