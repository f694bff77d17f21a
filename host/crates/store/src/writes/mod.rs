//! The operations that change the store.
//!
//! Invariant: an operation makes every check before its first write. Operations share a
//! transaction, so a refusal halfway would leave half an operation to be committed with the rest.

mod adding;
mod claiming;
mod editing;
mod saving;

use jiff::Timestamp;
pub use saving::Arrivals;

use crate::records::FORMAT;
use crate::tables::{FORMAT_KEY, Writing};
use crate::{Actor, Changes, Error, ListId, TaskList};

/// One operation's view of the transaction.
pub struct Operation<'a, 't> {
    pub tables: &'a mut Writing<'t>,
    pub actor: &'a Actor,
    pub now: Timestamp,
    pub changes: Changes,
    /// Set by an operation whose writes need not show in `changes`.
    pub must_commit: bool,
}

impl<'a, 't> Operation<'a, 't> {
    pub fn new(tables: &'a mut Writing<'t>, actor: &'a Actor, now: Timestamp) -> Self {
        Self {
            tables,
            actor,
            now,
            changes: Changes { by: actor.name.clone(), ..Changes::default() },
            must_commit: false,
        }
    }

    /// An idle agent's claim, or a retry, changes nothing and need not wait for a sync.
    pub fn has_written(&self) -> bool {
        self.must_commit || !self.changes.is_empty()
    }

    /// Writes what a new file starts with.
    pub fn initialize(&mut self) -> Result<(), Error> {
        self.tables.meta.insert(FORMAT_KEY, FORMAT)?;
        self.add_list(TaskList {
            name: "Inbox".to_owned(),
            ..TaskList::named_as(ListId::inbox())
        })?;
        self.intern_tags(&mut [crate::rules::AGENT_TAG.to_owned()])
    }
}
