//! The operator's inbox. It keeps the latest notes.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond::required as milliseconds;
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use crate::records::{decode, encode};
use crate::writes::Operation;
use crate::{Actor, Error, Pending, Reader, Refusal, Store, TaskId, rules};

const NOTES_KEPT: u64 = 1000;
const MAX_NOTE: usize = 16 << 10;
const LAST_NOTE_KEY: &str = "last_note";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// Counts up, also past a clearing.
    pub id: u64,
    #[serde(with = "milliseconds")]
    pub at: Timestamp,
    pub kind: NoteKind,
    pub from: String,
    pub text: String,
    pub task: Option<TaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteKind {
    Message,
    Failure,
    Approval,
}

impl Store {
    /// It is about the task that the actor is working on.
    pub fn notify(&self, actor: Actor, kind: NoteKind, text: String) -> Pending<Note> {
        self.writer.submit(actor, move |operation| {
            if text.trim().is_empty() {
                return Err(Refusal::Blank("message").into());
            }
            rules::within("message", &text, MAX_NOTE)?;
            let task = operation.tables.current_work(operation.actor)?;
            operation.post(kind, operation.actor.name.clone(), text, task)
        })
    }

    pub fn clear_inbox(&self, actor: Actor, through: u64) -> Pending<()> {
        self.writer.submit(actor, move |operation| {
            operation.must_commit = true;
            Ok(operation.tables.inbox.retain_in(..=through, |_, _| false)?)
        })
    }
}

impl Reader {
    /// Oldest first.
    pub fn notes_after(&self, id: u64) -> Result<Vec<Note>, Error> {
        self.0.inbox.range(id.saturating_add(1)..)?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn last_note(&self) -> Result<u64, Error> {
        Ok(self.0.meta.get(LAST_NOTE_KEY)?.map_or(0, |last| last.value()))
    }
}

impl Operation<'_, '_> {
    pub(crate) fn post(
        &mut self,
        kind: NoteKind,
        from: String,
        text: String,
        task: Option<TaskId>,
    ) -> Result<Note, Error> {
        let id = self.tables.meta.get(LAST_NOTE_KEY)?.map_or(0, |last| last.value()) + 1;
        let note = Note { id, at: self.now, kind, from, text, task };
        self.tables.meta.insert(LAST_NOTE_KEY, id)?;
        self.tables.inbox.insert(id, &*encode(&note)?)?;
        self.tables.inbox.remove(id.saturating_sub(NOTES_KEPT))?;
        self.changes.has_runner_news = true;
        Ok(note)
    }
}
