//! A host that is the test's own child, so that no other process can be killed in its place.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::support::Pegboard;

/// Dropping it sends SIGKILL, and waits for the end.
pub struct Host(Child);

impl Host {
    pub fn starting(board: &Pegboard) -> Self {
        let mut serve = board.command(&["serve"]);
        serve.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        Self(serve.spawn().unwrap())
    }

    /// Returns once it has printed its address, so that no command starts another host.
    pub fn serving(board: &Pegboard) -> Self {
        let mut host = Self::starting(board);
        let mut lines = BufReader::new(host.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("/mcp")), "{}", board.fail(&["status"]));
        host
    }

    pub fn pid(&self) -> i32 {
        self.0.id() as i32
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
