use std::collections::BTreeSet;

use crate::{Action, ListId, MAX_BATCH, Status, TaskHead, TaskId};

/// What one operation changed.
#[derive(Debug, Default)]
pub struct Changes {
    pub by: String,
    pub tasks: Vec<TaskChange>,
    /// Imported tasks beyond those in `tasks`.
    pub more: u64,
    /// The lists that are new, or whose tasks changed, came or went.
    pub lists: BTreeSet<ListId>,
    pub has_new_list: bool,
    /// A run has ended, or a schedule or the inbox has changed.
    pub has_runner_news: bool,
    /// Set if the id counter rose.
    pub last_id: Option<TaskId>,
}

#[derive(Debug)]
pub struct TaskChange {
    pub id: TaskId,
    pub list: ListId,
    /// The list that it has just left.
    pub moved_from: Option<ListId>,
    pub action: Action,
    pub status: Status,
    pub title: String,
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.lists.is_empty() && self.last_id.is_none() && !self.has_runner_news
    }

    /// Of the task that was noted last.
    pub(crate) fn note_move(&mut self, from: &ListId) {
        self.lists.insert(from.clone());
        if let Some(change) = self.tasks.last_mut() {
            change.moved_from = Some(from.clone());
        }
    }

    pub(crate) fn note(&mut self, task: &TaskHead, action: Action) {
        if !self.lists.contains(&task.list) {
            self.lists.insert(task.list.clone());
        }
        if action == Action::Imported && self.tasks.len() >= MAX_BATCH {
            self.more += 1;
        } else {
            let TaskHead { id, status, .. } = *task;
            self.tasks.push(TaskChange {
                id,
                list: task.list.clone(),
                moved_from: None,
                action,
                status,
                title: task.title.clone(),
            });
        }
    }
}
