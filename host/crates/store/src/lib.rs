//! Task rules and every durable record, in redb.
//!
//! Each method of [`Store`] is one whole operation. A write is answered only after a durable
//! commit, and a refused write has changed nothing.

mod database;
mod error;
mod ids;
mod index;
mod reads;
mod records;
mod rules;
mod tables;
mod task;
#[cfg(test)]
mod tests;
mod writer;
mod writes;

use std::path::Path;
use std::sync::Arc;

pub use error::{Error, OpenError, Refusal};
pub use ids::{ListId, TaskId};
pub use reads::{Filter, Page};
pub use task::{NewTask, Priority, Status, Tag, Task, TaskEdit, TaskHead, TaskList};
pub use writer::Pending;

use database::Database;
use writer::Writer;

pub struct Store {
    database: Arc<Database>,
    writer: Writer,
}

impl Store {
    /// Opens the file after checking all of it, or creates it.
    pub fn open(path: &Path) -> Result<Self, OpenError> {
        Self::start(Database::open_file(path)?)
    }

    fn start(database: Database) -> Result<Self, OpenError> {
        let database = Arc::new(database);
        Ok(Self { writer: Writer::start(database.clone())?, database })
    }

    /// Commits the writes that are waiting and closes the file. Later operations fail.
    pub fn close(&self) {
        self.writer.stop();
        self.database.close();
    }

    pub fn lists(&self) -> Result<Vec<TaskList>, Error> {
        self.database.snapshot()?.all_lists()
    }

    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        self.database.snapshot()?.list(id)
    }

    pub fn tags(&self) -> Result<Vec<Tag>, Error> {
        self.database.snapshot()?.all_tags()
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        self.database.snapshot()?.task(id)
    }

    /// Up to `limit` matching tasks with ids above `after`, oldest first.
    pub fn tasks(
        &self,
        filter: &Filter,
        after: Option<TaskId>,
        limit: usize,
    ) -> Result<Page, Error> {
        self.database.snapshot()?.page(filter, after, limit)
    }

    pub fn add_list(&self, list: TaskList) -> Pending<TaskList> {
        self.writer.submit(move |tables, _| tables.add_list(list))
    }

    pub fn add_task(&self, new: NewTask) -> Pending<Task> {
        self.writer.submit(move |tables, now| tables.add_task(new, now))
    }

    pub fn edit_task(&self, id: TaskId, edit: TaskEdit) -> Pending<Task> {
        self.writer.submit(move |tables, now| tables.edit_task(id, edit, now))
    }

    pub fn delete_task(&self, id: TaskId) -> Pending<()> {
        self.writer.submit(move |tables, _| tables.delete_task(id))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}
