//! Opens files, and words what goes wrong.
//!
//! Invariant: a path's kind is checked before it is opened, because opening a pipe or a device can
//! block or have effects.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use pegboard_sdk::{Error, Result, anyhow, ensure};

/// The largest file that is held in memory whole.
pub const MAX_WHOLE: usize = 16 << 20;

/// Also gives the size.
pub fn open(path: &Path, write: bool) -> Result<(File, u64)> {
    let (metadata, shown) = (fs::metadata(path).map_err(explain(path))?, path.display());
    ensure!(!metadata.is_dir(), "{shown} is a folder; name a file in it, which `list` shows");
    ensure!(metadata.is_file(), "{shown} is a pipe, socket or device; name a regular file");
    let file = File::options().read(true).write(write).open(path).map_err(explain(path))?;
    Ok((file, metadata.len()))
}

pub fn read_up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    // With room to start with, a small file takes one read.
    let mut bytes = Vec::with_capacity(limit.min(64 << 10));
    source.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn explain(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let path = path.display();
        match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("{path} does not exist; `list` shows what a folder holds")
            }
            ErrorKind::NotADirectory => {
                anyhow!(
                    "{path} treats a file as a folder; check the path, or use `read` for a file"
                )
            }
            ErrorKind::AlreadyExists => {
                anyhow!(
                    "{path} cannot be made: a file or a broken link is in the way; choose another path"
                )
            }
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => anyhow!(
                "{path} is protected, or behind a link that is absolute or leaves the granted folder; check its permissions, or use its real path"
            ),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                anyhow!("the disk has no room for {path}; free some and try again")
            }
            _ => anyhow!("{path} cannot be used: {error}; check the path and try again"),
        }
    }
}

/// A temporary folder with these files, and its path.
#[cfg(test)]
pub fn folder_with(files: &[(&str, &[u8])]) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let path = folder.path().to_str().unwrap().to_owned();
    (folder, path)
}
