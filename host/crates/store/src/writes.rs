//! The operations that change the store.
//!
//! Invariant: an operation makes every check before its first write. Operations share a
//! transaction, so a refusal halfway would leave half an operation to be committed with the rest.

use jiff::Timestamp;
use redb::{ReadableTable, ReadableTableMetadata};

use crate::records::{FORMAT, decode, encode};
use crate::tables::{FORMAT_KEY, LAST_TASK_KEY, Writing};
use crate::{Error, ListId, NewTask, Refusal, Tag, Task, TaskEdit, TaskId, TaskList, rules};

impl Writing<'_> {
    /// Writes what a new file starts with.
    pub fn initialize(&mut self) -> Result<(), Error> {
        self.meta.insert(FORMAT_KEY, FORMAT)?;
        self.add_list(TaskList {
            name: "Inbox".to_owned(),
            ..TaskList::named_as(ListId::inbox())
        })?;
        self.intern_tags(&mut ["agent".to_owned()])
    }

    pub fn add_list(&mut self, list: TaskList) -> Result<TaskList, Error> {
        let list = rules::create_list(list)?;
        if self.lists.get(list.id.as_str())?.is_some() {
            return Err(Refusal::ListExists(list.id).into());
        }
        self.lists.insert(list.id.as_str(), &*encode(&list)?)?;
        Ok(list)
    }

    pub fn add_task(&mut self, new: NewTask, now: Timestamp) -> Result<Task, Error> {
        let list = self.list(&new.list)?;
        let id = TaskId(self.meta.get(LAST_TASK_KEY)?.map_or(0, |last| last.value()) + 1);
        let task = rules::create(id, new, &list, now)?;
        self.meta.insert(LAST_TASK_KEY, id.0)?;
        self.put(None, task)
    }

    pub fn edit_task(&mut self, id: TaskId, edit: TaskEdit, now: Timestamp) -> Result<Task, Error> {
        let old = self.task(id)?;
        if let Some(list) = &edit.list {
            self.list(list)?;
        }
        let task = rules::edit(&old, edit, now)?;
        self.put(Some(&old), task)
    }

    pub fn delete_task(&mut self, id: TaskId) -> Result<(), Error> {
        let head = self.head(id)?;
        rules::ensure_not_running(&head)?;
        self.heads.remove(id.0)?;
        self.texts.remove(id.0)?;
        self.reindex(id, Some(&head), None)
    }

    fn put(&mut self, old: Option<&Task>, mut task: Task) -> Result<Task, Error> {
        let id = task.head.id;
        self.intern_tags(&mut task.head.tags)?;
        self.heads.insert(id.0, &*encode(&task.head)?)?;
        let texts = (&*task.description, &task.result);
        if texts != old.map_or(("", &None), |old| (&*old.description, &old.result)) {
            self.texts.insert(id.0, &*encode(&texts)?)?;
        }
        self.reindex(id, old.map(|old| &old.head), Some(&task.head))?;
        Ok(task)
    }

    /// Creates the tags that are new, and gives the others their first spelling.
    fn intern_tags(&mut self, names: &mut [String]) -> Result<(), Error> {
        for name in names {
            let key = rules::fold(name);
            let known = self.tags.get(&*key)?.map(|record| decode::<Tag>(record.value()));
            if let Some(tag) = known {
                *name = tag?.name;
            } else {
                let tag = Tag { id: self.tags.len()? + 1, name: name.clone() };
                self.tags.insert(&*key, &*encode(&tag)?)?;
            }
        }
        Ok(())
    }
}
