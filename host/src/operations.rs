//! What callers can do with tasks. Each action, and what it means for a given caller, is written
//! here once; tools and commands adapt it.

use std::path::PathBuf;

use parking_lot::RwLock;
use pegboard_store::{
    Error, Filter, ListId, NewTask, Page, Refusal, Store, Tag, Task, TaskEdit, TaskId, TaskList,
};

use crate::gateway::Caller;

pub struct Operations {
    store: Store,
    /// The folders that the operator has tied to lists, without symlinks.
    list_dirs: RwLock<Vec<(PathBuf, ListId)>>,
}

impl Operations {
    pub fn new(store: Store) -> Self {
        Self { store, list_dirs: RwLock::default() }
    }

    pub fn close(&self) {
        self.store.close();
    }

    /// Creates the configured lists that do not exist yet, and takes note of their folders.
    pub async fn configure_lists(
        &self,
        lists: Vec<(ListId, Option<PathBuf>)>,
    ) -> Result<(), Error> {
        let missing = lists.iter().filter(|(id, _)| self.store.list(id).is_err());
        let adding: Vec<_> =
            missing.map(|(id, _)| self.store.add_list(TaskList::named_as(id.clone()))).collect();
        for added in adding {
            match added.await {
                Ok(_) | Err(Error::Refused(Refusal::ListExists(_))) => {}
                Err(error) => return Err(error),
            }
        }
        let dirs = lists
            .into_iter()
            .filter_map(|(id, dir)| dir.map(|dir| (dir.canonicalize().unwrap_or(dir), id)));
        *self.list_dirs.write() = dirs.collect();
        Ok(())
    }

    /// The list that the caller named, else the one whose folder is closest around it.
    pub fn default_list(&self, caller: &Caller) -> Option<ListId> {
        caller.list.clone().or_else(|| {
            let list_dirs = self.list_dirs.read();
            let distances = list_dirs.iter().flat_map(|(list_dir, id)| {
                let below =
                    caller.dirs.iter().filter_map(move |dir| dir.strip_prefix(list_dir).ok());
                below.map(move |rest| (rest.components().count(), id))
            });
            distances.min().map(|(_, id)| id.clone())
        })
    }

    pub fn lists(&self) -> Result<Vec<TaskList>, Error> {
        self.store.lists()
    }

    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        self.store.list(id)
    }

    pub async fn add_list(&self, list: TaskList) -> Result<TaskList, Error> {
        self.store.add_list(list).await
    }

    pub fn tags(&self) -> Result<Vec<Tag>, Error> {
        self.store.tags()
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        self.store.task(id)
    }

    pub fn tasks(
        &self,
        filter: &Filter,
        after: Option<TaskId>,
        limit: usize,
    ) -> Result<Page, Error> {
        self.store.tasks(filter, after, limit)
    }

    pub async fn add_task(&self, new: NewTask) -> Result<Task, Error> {
        self.store.add_task(new).await
    }

    pub async fn edit_task(&self, id: TaskId, edit: TaskEdit) -> Result<Task, Error> {
        self.store.edit_task(id, edit).await
    }

    pub async fn delete_task(&self, id: TaskId) -> Result<(), Error> {
        self.store.delete_task(id).await
    }
}
