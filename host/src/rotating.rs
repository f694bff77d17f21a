//! An append-only file of bounded size: when it is full, it replaces the one before it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use tokio::sync::watch;

use crate::home::private_file;

const BLOCK: u64 = 64 << 10;

static APPENDS: LazyLock<watch::Sender<()>> = LazyLock::new(Default::default);

/// Changes when this process has added to any such file.
pub(crate) fn appends() -> watch::Receiver<()> {
    APPENDS.subscribe()
}

pub struct Rotating {
    file: File,
    path: PathBuf,
    max_bytes: u64,
}

impl Rotating {
    pub fn open(path: PathBuf, max_bytes: u64) -> io::Result<Self> {
        Ok(Self { file: private_file().append(true).open(&path)?, path, max_bytes })
    }

    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        let metadata = self.file.metadata()?;
        // The operator may have removed or replaced the file.
        let is_gone = metadata.nlink() == 0;
        if is_gone || metadata.len() > self.max_bytes {
            if !is_gone {
                let _ = fs::rename(&self.path, older(&self.path));
            }
            *self = Self::open(self.path.clone(), self.max_bytes)?;
        }
        self.file.write_all(lines)?;
        APPENDS.send_if_modified(|()| !lines.is_empty());
        Ok(())
    }
}

/// Both files, the older first. A write under way may end in half a character.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    for path in [&older(path), path].into_iter().filter(|path| path.exists()) {
        io::copy(&mut File::open(path)?, &mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The lines of both files from the last to the first, read only as far as they are taken.
pub fn latest_lines(path: &Path) -> Result<impl Iterator<Item = String> + use<>> {
    let files = [path, &older(path)]
        .into_iter()
        .filter(|path| path.exists())
        .map(File::open)
        .collect::<io::Result<Vec<_>>>()?;
    Ok(files.into_iter().flat_map(backwards).filter(|line| !line.is_empty()))
}

fn backwards(file: File) -> impl Iterator<Item = String> {
    let (mut unread, mut rest) = (file.metadata().map_or(0, |it| it.len()), Vec::new());
    std::iter::from_fn(move || {
        loop {
            if let Some(end) = memchr::memrchr(b'\n', &rest) {
                let line = String::from_utf8_lossy(&rest[end + 1..]).into_owned();
                rest.truncate(end);
                return Some(line);
            }
            if unread == 0 {
                return (!rest.is_empty())
                    .then(|| String::from_utf8_lossy(&std::mem::take(&mut rest)).into_owned());
            }
            let mut block = vec![0; unread.min(BLOCK) as usize];
            unread -= block.len() as u64;
            file.read_exact_at(&mut block, unread).ok()?;
            block.append(&mut rest);
            rest = block;
        }
    })
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}
