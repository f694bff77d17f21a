//! A number that no task id has passed, kept beside the database. With it, no id is reused after the
//! database was damaged or lost.

use std::path::PathBuf;

use pegboard_store::TaskId;

use crate::home::{Home, read_text, replace_file};

/// How far ahead the number is set, so that it is seldom written.
const HEADROOM: u64 = 1000;

pub struct IdCeiling {
    path: PathBuf,
    pub id: TaskId,
}

impl IdCeiling {
    pub fn read(home: &Home) -> Self {
        let path = home.id_ceiling();
        Self {
            id: read_text(&path).ok().and_then(|text| text.parse().ok()).unwrap_or(TaskId(0)),
            path,
        }
    }

    pub fn keep_above(&mut self, last: TaskId) {
        if last > self.id {
            let raised = TaskId(last.0 + HEADROOM);
            match replace_file(&self.path, &format!("{raised}\n")) {
                Ok(()) => self.id = raised,
                Err(error) => tracing::warn!("{error:#}"),
            }
        }
    }
}
