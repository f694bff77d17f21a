//! The operator's inbox. It keeps the latest notes.

use jiff::fmt::serde::timestamp::millisecond::required as milliseconds;
use jiff::{SignedDuration, Timestamp};
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use super::MAX_DEPTH;
use crate::records::{decode, encode};
use crate::writes::Operation;
use crate::{Actor, Error, Pending, Reader, Refusal, Store, Task, TaskId, rules};

const CHAIN_STOPPED: &str = "a chain of runs has stopped at depth";
const TOLD_FOR: SignedDuration = SignedDuration::from_mins(1);
const NOTES_KEPT: u64 = 1000;
const MAX_NOTE: usize = 16 << 10;
const LAST_NOTE_KEY: &str = "last_note";
const LAST_SENT_KEY: &str = "last_sent_note";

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

impl std::fmt::Display for NoteKind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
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

    /// The webhook is done with the notes up to this one.
    pub fn mark_sent(&self, actor: Actor, through: u64) -> Pending<()> {
        self.writer.submit(actor, move |operation| {
            operation.must_commit = true;
            Ok(operation.tables.meta.insert(LAST_SENT_KEY, through).map(drop)?)
        })
    }

    pub fn clear_inbox(&self, actor: Actor, through: u64) -> Pending<()> {
        self.writer.submit(actor, move |operation| {
            (operation.must_commit, operation.changes.has_runner_news) = (true, true);
            Ok(operation.tables.inbox.retain_in(..=through, |_, _| false)?)
        })
    }
}

impl Reader {
    /// Oldest first.
    pub fn notes_after(&self, id: u64) -> Result<Vec<Note>, Error> {
        self.0.inbox.range(id.saturating_add(1)..)?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn unsent_notes(&self) -> Result<Vec<Note>, Error> {
        self.notes_after(self.0.meta.get(LAST_SENT_KEY)?.map_or(0, |last| last.value()))
    }
}

impl Operation<'_, '_> {
    /// Tells of a chain that has stopped, once for any number of tasks in a row.
    pub(crate) fn report_if_held(&mut self, task: &Task) -> Result<(), Error> {
        let is_deep = task.run.as_ref().is_some_and(|it| it.depth >= MAX_DEPTH);
        if !(is_deep && task.head.unvetted && self.tables.is_runners(&task.head)) {
            return Ok(());
        }
        let (id, from) = (task.head.id, self.actor.name.clone());
        let last =
            self.tables.inbox.last()?.map(|(_, it)| decode::<Note>(it.value())).transpose()?;
        let is_told = |it: Note| {
            it.from == from && it.text.starts_with(CHAIN_STOPPED) && it.at + TOLD_FOR > self.now
        };
        if !last.is_some_and(is_told) {
            let text =
                format!("{CHAIN_STOPPED} {MAX_DEPTH}; `pegboard task queue {id}` lets it go on");
            self.post(NoteKind::Approval, from, text, Some(id))?;
        }
        Ok(())
    }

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
