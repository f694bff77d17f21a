//! A short list that is kept in a JSON file. Keys and rules are not in the database, so that
//! restoring a backup cannot bring back one that was revoked.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::home::{read_text, replace_file};

const FORMAT: u64 = 1;

pub struct Records<T> {
    path: PathBuf,
    items: Vec<T>,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: u64,
    records: T,
}

impl<T: Clone + Serialize + DeserializeOwned> Records<T> {
    pub fn read(path: PathBuf) -> Result<Self> {
        if !path.exists() {
            return Ok(Self { path, items: Vec::new() });
        }
        let damaged =
            || format!("{} is damaged; mend it, or move it away to start without", path.display());
        let File { format, records } =
            serde_json::from_str(&read_text(&path)?).with_context(damaged)?;
        ensure!(
            format <= FORMAT,
            "{} has format version {format}; upgrade pegboard",
            path.display()
        );
        Ok(Self { items: serde_json::from_value(records).with_context(damaged)?, path })
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Takes effect only once it is on disk.
    pub fn change(&mut self, change: impl FnOnce(&mut Vec<T>)) -> Result<()> {
        let mut records = self.items.clone();
        change(&mut records);
        let file = File { format: FORMAT, records };
        replace_file(&self.path, &(serde_json::to_string_pretty(&file)? + "\n"))?;
        self.items = file.records;
        Ok(())
    }
}
