//! Task rules and every durable record, in redb.
//!
//! Each write of [`Store`] is one whole operation. It is answered only after a durable commit, and
//! a refused one has changed nothing.

mod changes;
mod checkup;
mod current_work;
mod database;
mod error;
mod graph;
mod ids;
mod image;
mod index;
mod listing;
mod migration;
mod overlay;
mod presence;
mod reach;
mod reads;
mod records;
mod requests;
mod rules;
mod runs;
mod search;
mod storage;
mod tables;
mod task;
#[cfg(test)]
mod tests;
mod transfer;
mod words;
mod writer;
mod writes;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use changes::{Changes, TaskChange};
pub use checkup::{Checkup, StorageCost};
use database::Database;
pub use error::{Error, OpenError, Refusal};
pub use ids::{ClaimId, ListId, TaskId};
pub use listing::{Cursor, Filter, Page, Row};
use presence::Connected;
pub use presence::Presence;
pub use reach::Reach;
pub use reads::Reader;
pub use requests::{
    Actor, ClaimOutcome, ClaimRequest, Finish, Link, NewTask, Role, TaskEdit, Wanted,
};
pub use rules::timing::Timing;
pub use rules::{MAX_BATCH, MAX_LINKS, MAX_NAME, MAX_TAGS, MAX_TEXT, MAX_TITLE, fold};
pub use runs::inbox::{Note, NoteKind};
pub use runs::schedules::{Schedule, ScheduleEdit};
pub use runs::{Launch, RUNS_KEPT, Run, RunEnding, RunSession, RunState, Spent, Started};
pub use task::{
    Action, Claim, Comment, Event, FieldChange, Finished, Priority, Status, Tag, Task, TaskHead,
    TaskList,
};
pub use transfer::{Import, ImportReport, Item, Key, KeyKind, Parcel, read_items, write_item};
pub use writer::Pending;
use writer::Writer;

pub struct Store {
    database: Arc<Database>,
    writer: Writer,
    connected: Connected,
}

impl Store {
    /// Opens the file after checking all of it, or creates it. `announce` is given what each
    /// operation changed, after its commit and before its answer.
    pub fn open(
        path: &Path,
        announce: impl FnMut(Changes) + Send + 'static,
    ) -> Result<Self, OpenError> {
        Self::start(Database::open_file(path)?, announce)
    }

    fn start(
        database: Database,
        announce: impl FnMut(Changes) + Send + 'static,
    ) -> Result<Self, OpenError> {
        let (database, connected) = (Arc::new(database), Connected::default());
        Ok(Self {
            writer: Writer::start(database.clone(), connected.clone(), announce)?,
            database,
            connected,
        })
    }

    /// Commits the writes that are waiting and closes the file. Later operations fail.
    pub fn close(&self) {
        self.writer.stop();
        self.database.close();
    }

    /// The store as of the last commit.
    pub fn read(&self) -> Result<Reader, Error> {
        self.database.read()
    }

    /// The leases of this caller renew themselves until the result is dropped.
    pub fn connect(&self, caller: u64) -> Presence {
        self.connected.add(caller)
    }

    /// The lists that have a runtime, each with what a ready task there is waiting for.
    pub fn set_runner_lists(&self, lists: BTreeMap<ListId, String>) {
        *self.database.runner.write() = lists;
    }

    pub fn add_list(&self, actor: Actor, list: TaskList) -> Pending<TaskList> {
        self.writer.submit(actor, |operation| operation.add_list(list))
    }

    /// All or none, in the order given.
    pub fn add_tasks(&self, actor: Actor, plan: Vec<NewTask>) -> Pending<Vec<Task>> {
        self.writer.submit(actor, |operation| operation.add_tasks(plan))
    }

    pub fn edit_task(&self, actor: Actor, id: TaskId, edit: TaskEdit) -> Pending<Task> {
        self.writer.submit(actor, move |operation| operation.edit_task(id, edit))
    }

    pub fn delete_task(&self, actor: Actor, id: TaskId) -> Pending<()> {
        self.writer.submit(actor, move |operation| operation.delete_task(id))
    }

    pub fn add_comment(&self, actor: Actor, id: TaskId, text: String) -> Pending<Comment> {
        self.writer.submit(actor, move |operation| operation.add_comment(id, text))
    }

    pub fn claim_task(&self, actor: Actor, request: ClaimRequest) -> Pending<ClaimOutcome> {
        self.writer.submit(actor, |operation| operation.claim_task(request))
    }

    pub fn finish_task(&self, actor: Actor, id: TaskId, finish: Finish) -> Pending<Task> {
        self.writer.submit(actor, move |operation| operation.finish_task(id, finish))
    }

    pub fn cancel_task(&self, actor: Actor, id: TaskId) -> Pending<Task> {
        self.writer.submit(actor, move |operation| operation.cancel_task(id))
    }

    /// All or none.
    pub fn import(&self, actor: Actor, import: Import) -> Pending<ImportReport> {
        self.writer.submit(actor, |operation| operation.import(import))
    }

    /// Readies a backup to take the place of a store whose last id was `last`.
    pub fn mark_restored(&self, actor: Actor, last: TaskId) -> Pending<()> {
        self.writer.submit(actor, move |operation| operation.mark_restored(last))
    }

    /// For an empty store that takes the place of a lost one, whose ids went up to `last`.
    pub fn skip_lost_ids(&self, actor: Actor, last: TaskId) -> Pending<()> {
        self.writer.submit(actor, move |operation| operation.skip_lost_ids(last))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}
