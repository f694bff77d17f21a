//! An append-only file of bounded size: when it is full, it replaces the one before it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::home::private_file;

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
        if self.file.metadata()?.len() > self.max_bytes {
            // The operator may have removed the file.
            let _ = fs::rename(&self.path, older(&self.path));
            *self = Self::open(self.path.clone(), self.max_bytes)?;
        }
        self.file.write_all(lines)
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

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}
