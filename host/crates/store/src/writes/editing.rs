//! Changes to tasks that exist.

use std::collections::HashSet;

use super::Operation;
use crate::graph::{Edge, Proposal};
use crate::index::Facet;
use crate::rules::{self, edits};
use crate::search::Gathered;
use crate::words::Terms;
use crate::{Action, Comment, Error, Refusal, Status, Task, TaskEdit, TaskHead, TaskId};

impl Operation<'_, '_> {
    pub fn edit_task(&mut self, id: TaskId, edit: TaskEdit) -> Result<Task, Error> {
        let old = self.tables.writable_task(&self.actor.reach, id)?;
        let begins_chain = edit.status == Some(Status::Queued) && self.actor.depth == 0;
        let mut task = edits::edit(&old, edit, self.now)?;
        if begins_chain {
            task.begin_chain();
        }
        self.tables.writable_list(&self.actor.reach, &task.head.list)?;
        if (&task.head.depends_on, task.head.parent) != (&old.head.depends_on, old.head.parent) {
            self.check_links(&old.head, &task.head)?;
        }
        self.update(&old, task, Some(Action::Edited))
    }

    pub fn cancel_task(&mut self, id: TaskId) -> Result<Task, Error> {
        let old = self.tables.writable_task(&self.actor.reach, id)?;
        match edits::cancel(&old, self.now)? {
            Some(task) => self.update(&old, task, Some(Action::Cancelled)),
            None => Ok(old),
        }
    }

    pub fn delete_task(&mut self, id: TaskId) -> Result<(), Error> {
        let task = self.tables.writable_task(&self.actor.reach, id)?;
        edits::ensure_not_running(&task.head)?;
        if let [child] = *self.tables.first_members(Facet::child_of(id), 1)? {
            return Err(Refusal::HasSubtasks(id, child).into());
        }
        let dependents = self.tables.first_members(Facet::dependent_of(id), usize::MAX)?;
        for dependent in &dependents {
            match self.tables.writable_head(&self.actor.reach, *dependent) {
                Err(Error::Refused(_)) => return Err(Refusal::NeededElsewhere(id).into()),
                checked => checked?,
            };
        }
        for dependent in dependents {
            let old = self.tables.task(dependent)?;
            let mut freed = edits::next_version(&old, self.now);
            freed.head.depends_on.retain(|dependency| *dependency != id);
            self.update(&old, freed, Some(Action::Edited))?;
        }
        self.remove(&task)
    }

    /// A comment is no new version, so it never makes someone else's edit stale.
    pub fn add_comment(&mut self, id: TaskId, text: String) -> Result<Comment, Error> {
        let old = self.tables.writable_head(&self.actor.reach, id)?;
        rules::comment(&text)?;
        let comment = Comment {
            number: old.comment_count + 1,
            author: self.actor.name.clone(),
            at: self.now,
            text,
        };
        let head = TaskHead {
            comment_count: comment.number,
            updated_at: self.now.max(old.updated_at),
            ..old.clone()
        };
        self.replace_head(&old, &head)?;
        self.write_comment(id, &comment)?;
        self.tables.add_terms(Gathered::of(id, Terms::of([&*comment.text])))?;
        self.changes.note(&head, Action::Commented);
        Ok(comment)
    }

    /// A subtask holds up its parent, so that link changes the task that it leads to.
    pub(super) fn link_target(&self, id: TaskId, is_parent: bool) -> Result<TaskId, Error> {
        let reach = &self.actor.reach;
        let head = if is_parent {
            self.tables.writable_head(reach, id)
        } else {
            self.tables.head_within(reach, id)
        };
        head.map(|head| head.id)
    }

    fn check_links(&self, old: &TaskHead, new: &TaskHead) -> Result<(), Error> {
        let before: HashSet<_> = Edge::all_of(old).collect();
        let added: Vec<_> = Edge::all_of(new).filter(|edge| !before.contains(edge)).collect();
        for edge in &added {
            self.link_target(
                if edge.is_subtask { edge.waiter } else { edge.awaited },
                edge.is_subtask,
            )?;
        }
        let mut proposal = Proposal::new(self.tables, added);
        proposal.removed = &before - &Edge::all_of(new).collect();
        proposal
            .find_cycle()?
            .map_or(Ok(()), |cycle| Err(Refusal::Cycle(cycle.describe(|id| id)).into()))
    }
}
