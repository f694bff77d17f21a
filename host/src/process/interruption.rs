//! Large temporary files, which Ctrl-C must not leave behind.

use std::io;
use std::path::Path;

use tempfile::NamedTempFile;
use tokio::signal::unix::{SignalKind, signal};

/// For a command: from now on SIGINT and SIGTERM remove the file and end the process.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let runtime = super::runtime()?;
    let (mut interrupt, mut terminate) = {
        let _inside = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    let draft = NamedTempFile::new_in(folder)?;
    let path = draft.path().to_owned();
    std::thread::Builder::new().spawn(move || {
        let number = runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => libc::SIGINT,
                _ = terminate.recv() => libc::SIGTERM,
            }
        });
        let _ = std::fs::remove_file(path);
        std::process::exit(super::BY_SIGNAL + number)
    })?;
    Ok(draft)
}
