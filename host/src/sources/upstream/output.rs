//! What a server's processes print, for `status` and the log.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::EntryKey;
use crate::sources::log::{Censor, SourceLog};

const LINES_KEPT: usize = 10;
const SHOWN_CHARACTERS: usize = 500;
const MAX_LINE: usize = 16 << 10;

pub struct Output {
    log: SourceLog,
    last_lines: Mutex<VecDeque<String>>,
}

/// For one process, whose secrets may be its own.
#[derive(Clone)]
pub struct Printer {
    pub output: Arc<Output>,
    pub censor: Censor,
}

impl Output {
    pub fn new(key: &EntryKey) -> Self {
        Self { log: SourceLog::new(format!("server `{key}`")), last_lines: Mutex::default() }
    }

    pub fn last_lines(&self) -> Vec<String> {
        self.last_lines.lock().iter().cloned().collect()
    }
}

impl Printer {
    pub fn stderr(&self, line: &[u8]) {
        if line.trim_ascii().is_empty() {
            return;
        }
        let (line, mut last) = (self.readable(line), self.output.last_lines.lock());
        // Each restart may say the same.
        let shown = format!("{line:.SHOWN_CHARACTERS$}");
        last.retain(|earlier| *earlier != shown);
        if last.len() == LINES_KEPT {
            last.pop_front();
        }
        last.push_back(shown);
        self.output.log.write("stderr", || line);
    }

    /// A line on stdout that is not a message. One that is nearly a message may hold a result.
    pub fn junk(&self, line: &[u8]) {
        match line.trim_ascii().first() {
            None => {}
            Some(b'{') => {
                self.output.log.write("stdout", || "(a line that is not JSON-RPC)".to_owned())
            }
            Some(_) => self.output.log.write("stdout", || self.readable(line)),
        }
    }

    /// A line is never cut before it is censored, since that could leave part of a secret.
    fn readable(&self, line: &[u8]) -> String {
        if line.len() > MAX_LINE {
            return format!("(a line of {} bytes)", line.len());
        }
        self.censor.apply(String::from_utf8_lossy(line).trim_end())
    }
}
