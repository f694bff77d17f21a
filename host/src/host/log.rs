//! The host's log: two files of bounded size, and stderr when it runs in the foreground.

use std::io::{self, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::config::EntryKey;
use crate::home::Home;
use crate::rotating::Rotating;
use crate::terminal::inert_line;

const MAX_BYTES: u64 = 4 << 20;

pub(super) fn start(home: &Home, to_stderr: bool) -> Result<()> {
    let file = Rotating::open(home.log(), MAX_BYTES)
        .with_context(|| format!("cannot write {}", home.log().display()))?;
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Mutex::new(Log { file, to_stderr }))
        .with_target(false);
    // Libraries may quote URLs and responses, and with them secrets.
    let own = Targets::new().with_target("pegboard", LevelFilter::INFO);
    tracing_subscriber::registry().with(lines).with(own).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

/// Only the start counts, after the time and level: a source chooses the rest.
pub fn is_about(key: &EntryKey, line: &str) -> bool {
    let mut words = line.split_whitespace().skip(2);
    matches!(words.next(), Some("plugin" | "server"))
        && words.next().and_then(|it| it.strip_prefix('`')?.strip_suffix('`')) == Some(key.as_str())
}

struct Log {
    file: Rotating,
    to_stderr: bool,
}

impl Write for Log {
    /// The subscriber writes each event in one call.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = inert_line(String::from_utf8_lossy(event).trim_end()) + "\n";
        if self.to_stderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        self.file.append(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
