//! Writes tasks that have passed their checks, with all that follows from them: indexes, history,
//! and the readiness of their neighbours.

use std::collections::{BTreeSet, HashMap, HashSet};

use redb::{ReadableTable, ReadableTableMetadata};

use super::Operation;
use crate::index::{Facet, IndexEdit};
use crate::records::{decode, encode};
use crate::rules::{self, history};
use crate::search::Gathered;
use crate::tables::{Detail, LAST_TASK_KEY};
use crate::words::Terms;
use crate::{Action, Comment, Error, Event, Parcel, Status, Tag, Task, TaskHead, TaskId};

/// A cursor over ready tasks outlasts this many changes of priority.
const RERANKS_KEPT: u64 = 10_000;

/// What must be known of all new tasks before the first is written, since they may link to each other.
#[derive(Default)]
pub struct Arrivals {
    statuses: HashMap<TaskId, Status>,
    held_up: HashSet<TaskId>,
    terms: Gathered,
}

impl Arrivals {
    pub fn expect(&mut self, id: TaskId, status: Status, parent: Option<TaskId>) {
        self.statuses.insert(id, status);
        self.held_up.extend(parent.filter(|_| !status.is_finished()));
    }
}

impl Operation<'_, '_> {
    /// Writes some of the arrivals. `finish_arrivals` must follow the last.
    pub(crate) fn insert(
        &mut self,
        parcels: &mut [Parcel],
        arrivals: &mut Arrivals,
        action: Action,
    ) -> Result<(), Error> {
        let mut index = IndexEdit::default();
        for Parcel { task, comments, history, .. } in parcels {
            let (head, id) = (&task.head, task.head.id);
            let mut blocked = arrivals.held_up.contains(&id);
            for &dependency in &head.depends_on {
                let status = arrivals
                    .statuses
                    .get(&dependency)
                    .map_or_else(|| self.status(dependency), |it| Ok(*it))?;
                blocked |= status != Status::Done;
                index.insert(dependency, Facet::blocking(id, status));
            }
            (task.head.blocked, task.head.comment_count) = (blocked, comments.len() as u64);
            self.intern_tags(&mut task.head.tags)?;
            task.continue_chain(self.actor.depth);
            self.report_if_held(task)?;
            self.write_run_state(id, None, task.run.as_deref())?;
            self.write_head(None, &task.head)?;
            if !task.description.is_empty() || task.result.is_some() {
                self.write_texts(task)?;
            }
            comments.iter().try_for_each(|comment| self.write_comment(id, comment))?;
            if history.is_empty() {
                history.push(self.event(&task.head, action, Vec::new()));
            }
            history.iter().try_for_each(|event| self.write_event(id, event))?;
            index.insert(id, Facet::all_of(&task.head));
            let texts = [&*task.head.title, &task.description]
                .into_iter()
                .chain(comments.iter().map(|it| &*it.text));
            arrivals.terms.push(id, Terms::of(texts));
            self.changes.note(&task.head, action);
        }
        if arrivals.terms.is_full() {
            self.tables.add_terms(std::mem::take(&mut arrivals.terms))?;
        }
        self.tables.edit_index(index)
    }

    pub(crate) fn finish_arrivals(&mut self, arrivals: Arrivals) -> Result<(), Error> {
        self.tables.add_terms(arrivals.terms)?;
        let older_parents: BTreeSet<_> =
            arrivals.held_up.iter().filter(|id| !arrivals.statuses.contains_key(id)).collect();
        older_parents.into_iter().try_for_each(|parent| self.recheck(*parent))?;
        arrivals.statuses.keys().max().map_or(Ok(()), |last| self.raise_last_id(*last))
    }

    pub(crate) fn raise_last_id(&mut self, last: TaskId) -> Result<(), Error> {
        if last > self.tables.last_id()? {
            self.tables.meta.insert(LAST_TASK_KEY, last.0)?;
            self.changes.last_id = Some(last);
        }
        Ok(())
    }

    /// Returns the task as it now reads.
    pub(crate) fn update(
        &mut self,
        old: &Task,
        mut task: Task,
        action: Option<Action>,
    ) -> Result<Task, Error> {
        let (was, id) = (&old.head, old.head.id);
        if task.head.depends_on != was.depends_on {
            self.relink(id, &was.depends_on, &task.head.depends_on)?;
            task.head.blocked = self.tables.is_blocked(id)?;
        }
        if task.head.tags != was.tags {
            self.intern_tags(&mut task.head.tags)?;
        }
        task.continue_chain(self.actor.depth);
        // Only someone who is not a run can vouch for a task.
        task.head.unvetted |= was.unvetted && self.actor.depth > 0;
        if !was.unvetted {
            self.report_if_held(&task)?;
        }
        if let Some(state) = &mut task.run {
            state
                .rush
                .take_if(|_| task.head.status != Status::Queued || task.head.list != was.list);
            // Its session is in the other list's folder, and has seen what that list's profile may.
            if task.head.list != was.list {
                (state.session, state.branch) = (None, None);
            }
        }
        if task.run != old.run {
            self.write_run_state(id, old.run.as_deref(), task.run.as_deref())?;
        }
        self.replace_head(was, &task.head)?;
        if (&task.description, &task.result) != (&old.description, &old.result) {
            self.write_texts(&task)?;
        }
        if (&task.head.title, &task.description) != (&was.title, &old.description) {
            self.tables.replace_terms(id, &self.tables.terms(old)?, &self.tables.terms(&task)?)?;
        }
        if task.head.priority != was.priority {
            let number = self.tables.reranks.last()?.map_or(0, |(number, _)| number.value()) + 1;
            self.tables.reranks.insert(number, (id.0, was.priority.0))?;
            self.tables.reranks.remove(number.saturating_sub(RERANKS_KEPT))?;
        }
        if let Some(action) = action {
            if task.head.version != was.version {
                self.write_event(
                    id,
                    &self.event(&task.head, action, history::differences(old, &task)),
                )?;
            }
            self.changes.note(&task.head, action);
            if was.list != task.head.list {
                self.changes.note_move(&was.list);
            }
        }

        if Facet::blocking(id, was.status) != Facet::blocking(id, task.head.status) {
            self.tell_dependents(id, was.status, task.head.status)?;
        }
        if was.holds_up() != task.head.holds_up() {
            was.holds_up()
                .into_iter()
                .chain(task.head.holds_up())
                .try_for_each(|parent| self.recheck(parent))?;
        }
        task.waiting_for = self.tables.waiting_for(&self.actor.reach, &task.head)?;
        Ok(task)
    }

    /// Nothing may depend on the task any more, or be its subtask.
    pub(crate) fn remove(&mut self, task: &Task) -> Result<(), Error> {
        let (head, id) = (&task.head, task.head.id);
        self.tables.replace_terms(id, &self.tables.terms(task)?, &Terms::default())?;
        self.relink(id, &head.depends_on, &[])?;
        let mut index = IndexEdit::default();
        index.remove(id, Facet::all_of(head));
        self.tables.edit_index(index)?;
        self.write_run_state(id, task.run.as_deref(), None)?;
        self.tables.heads.remove(id.0)?;
        self.tables.details.retain_in((id.0, 0, 0)..(id.0 + 1, 0, 0), |_, _| false)?;
        self.changes.note(head, Action::Deleted);
        head.holds_up().map_or(Ok(()), |parent| self.recheck(parent))
    }

    pub(crate) fn replace_head(&mut self, old: &TaskHead, new: &TaskHead) -> Result<(), Error> {
        let mut index = IndexEdit::default();
        index.update(old, new);
        self.tables.edit_index(index)?;
        self.write_head(Some(old), new)
    }

    pub(crate) fn write_comment(&mut self, id: TaskId, comment: &Comment) -> Result<(), Error> {
        Ok(self
            .tables
            .details
            .insert(Detail::Comment.key(id, comment.number), &*encode(comment)?)
            .map(drop)?)
    }

    /// Creates the tags that are new, and gives the others their first spelling.
    pub(crate) fn intern_tags(&mut self, names: &mut [String]) -> Result<(), Error> {
        for name in names {
            let key = rules::fold(name);
            let known = self.tables.tags.get(&*key)?.map(|record| decode::<Tag>(record.value()));
            if let Some(tag) = known {
                *name = tag?.name;
            } else {
                let tag = Tag { id: self.tables.tags.len()? + 1, name: name.clone() };
                self.tables.tags.insert(&*key, &*encode(&tag)?)?;
            }
        }
        Ok(())
    }

    fn relink(&mut self, id: TaskId, old: &[TaskId], new: &[TaskId]) -> Result<(), Error> {
        let (mut index, [old, new]) = (
            IndexEdit::default(),
            [old, new].map(|ids| ids.iter().copied().collect::<HashSet<_>>()),
        );
        old.difference(&new)
            .for_each(|gone| index.remove(*gone, [Facet::awaited_by(id), Facet::stranding(id)]));
        for &added in new.difference(&old) {
            index.insert(added, Facet::blocking(id, self.status(added)?));
        }
        self.tables.edit_index(index)
    }

    fn tell_dependents(&mut self, id: TaskId, was: Status, now: Status) -> Result<(), Error> {
        let (mut index, dependents) =
            (IndexEdit::default(), self.tables.first_members(Facet::dependent_of(id), usize::MAX)?);
        for &dependent in &dependents {
            index.remove(id, Facet::blocking(dependent, was));
            index.insert(id, Facet::blocking(dependent, now));
        }
        self.tables.edit_index(index)?;
        for dependent in dependents {
            if was == Status::Done || now == Status::Done {
                self.recheck(dependent)?;
            } else {
                // Blocked as before, but stranded now, or no longer.
                self.changes.note(&self.tables.head(dependent)?, Action::Blocked);
            }
        }
        Ok(())
    }

    /// After a change to a task's dependencies or subtasks.
    fn recheck(&mut self, id: TaskId) -> Result<(), Error> {
        let old = self.tables.head(id)?;
        let blocked = self.tables.is_blocked(id)?;
        if blocked != old.blocked {
            let head = TaskHead { blocked, ..old.clone() };
            self.replace_head(&old, &head)?;
            self.changes.note(&head, if blocked { Action::Blocked } else { Action::Unblocked });
        }
        Ok(())
    }

    fn status(&self, id: TaskId) -> Result<Status, Error> {
        Ok(self.tables.head(id)?.status)
    }

    fn event(&self, task: &TaskHead, action: Action, changes: Vec<crate::FieldChange>) -> Event {
        Event { version: task.version, at: self.now, by: self.actor.name.clone(), action, changes }
    }

    fn write_head(&mut self, old: Option<&TaskHead>, new: &TaskHead) -> Result<(), Error> {
        let review = |head: &TaskHead| {
            head.claim.as_ref().map(|claim| (claim.review_at.as_millisecond(), head.id.0))
        };
        if let Some(key) = old.and_then(review) {
            self.tables.leases.remove(key)?;
        }
        if let Some(key) = review(new) {
            self.tables.leases.insert(key, ())?;
        }
        Ok(self.tables.heads.insert(new.id.0, &*encode(new)?).map(drop)?)
    }

    fn write_texts(&mut self, task: &Task) -> Result<(), Error> {
        let texts = encode(&(&task.description, &task.result))?;
        Ok(self.tables.details.insert(Detail::Texts.key(task.head.id, 0), &*texts).map(drop)?)
    }

    fn write_event(&mut self, id: TaskId, event: &Event) -> Result<(), Error> {
        if let Some(dropped) = event.version.checked_sub(history::KEPT) {
            self.tables.details.remove(Detail::Event.key(id, dropped))?;
        }
        Ok(self
            .tables
            .details
            .insert(Detail::Event.key(id, event.version), &*encode(event)?)
            .map(drop)?)
    }
}
