//! The host's log: two files of bounded size, and stderr when it runs in the foreground.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::home::{Home, private_file};
use crate::terminal::inert_line;

const MAX_BYTES: u64 = 4 << 20;

pub fn start(home: &Home, to_stderr: bool) -> Result<()> {
    let path = home.log();
    let file = private_file()
        .append(true)
        .open(&path)
        .with_context(|| format!("cannot write {}", path.display()))?;
    let log = Mutex::new(Log { file, path, older: home.older_log(), to_stderr });
    tracing_subscriber::fmt().with_writer(log).with_target(false).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct Log {
    file: File,
    path: PathBuf,
    older: PathBuf,
    to_stderr: bool,
}

impl Write for Log {
    /// The subscriber writes each event in one call.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = inert_line(String::from_utf8_lossy(event).trim_end()) + "\n";
        if self.to_stderr {
            let _ = io::stderr().write_all(line.as_bytes());
        }
        if self.file.metadata()?.len() > MAX_BYTES {
            fs::rename(&self.path, &self.older)?;
            self.file = private_file().append(true).open(&self.path)?;
        }
        self.file.write_all(line.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
