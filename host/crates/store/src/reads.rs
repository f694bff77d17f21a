use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::{ArcRwLockReadGuard, RawRwLock};
use redb::ReadableTable;
use serde::de::DeserializeOwned;

use crate::index::Facet;
use crate::records::decode;
use crate::tables::{Detail, LAST_TASK_KEY, Snapshot, Tables, Transaction};
use crate::words::Terms;
use crate::{
    Comment, Cursor, Error, Event, Filter, ListId, Page, Refusal, Tag, Task, TaskHead, TaskId,
    TaskList,
};

/// How many blockers of each kind `waiting_for` names.
const NAMED: usize = 5;

/// One consistent view, which later commits do not change.
pub struct Reader(
    pub(crate) Arc<Snapshot>,
    #[expect(dead_code, reason = "held, not read")] pub(crate) ArcRwLockReadGuard<RawRwLock, ()>,
);

impl Reader {
    pub fn lists(&self) -> Result<Vec<TaskList>, Error> {
        self.0.lists.iter()?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        self.0.list(id)
    }

    /// In the order of their folded names.
    pub fn tags(&self) -> Result<Vec<Tag>, Error> {
        self.0.tags.iter()?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        self.0.task(id)
    }

    pub fn last_id(&self) -> Result<TaskId, Error> {
        self.0.last_id()
    }

    /// Those with these numbers, oldest first.
    pub fn comments(
        &self,
        id: TaskId,
        numbers: RangeInclusive<u64>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<Comment, Error>>, Error> {
        self.0.details(id, Detail::Comment, numbers)
    }

    /// The steps that led to these versions, oldest first.
    pub fn history(
        &self,
        id: TaskId,
        versions: RangeInclusive<u64>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<Event, Error>>, Error> {
        self.0.details(id, Detail::Event, versions)
    }

    /// Up to `limit` matching tasks. Ready ones come by priority and then age, others oldest first.
    pub fn page(
        &self,
        filter: &Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, Error> {
        self.0.page(filter, after, limit)
    }
}

impl<T: Transaction> Tables<T> {
    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        let record = self.lists.get(id.as_str())?;
        decode(record.ok_or_else(|| Refusal::NoSuchList(id.clone()))?.value())
    }

    pub fn last_id(&self) -> Result<TaskId, Error> {
        Ok(TaskId(self.meta.get(LAST_TASK_KEY)?.map_or(0, |last| last.value())))
    }

    pub fn find_head(&self, id: TaskId) -> Result<Option<TaskHead>, Error> {
        self.heads.get(id.0)?.map(|record| decode(record.value())).transpose()
    }

    pub fn head(&self, id: TaskId) -> Result<TaskHead, Error> {
        Ok(self.find_head(id)?.ok_or(Refusal::NoSuchTask(id))?)
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        let head = self.head(id)?;
        let texts =
            self.details.get(Detail::Texts.key(id, 0))?.map(|record| decode(record.value()));
        let (description, result) = texts.transpose()?.unwrap_or_default();
        Ok(Task { waiting_for: self.waiting_for(&head)?, head, description, result })
    }

    pub fn details<D: DeserializeOwned>(
        &self,
        id: TaskId,
        kind: Detail,
        numbers: RangeInclusive<u64>,
    ) -> Result<impl DoubleEndedIterator<Item = Result<D, Error>>, Error> {
        let entries =
            self.details.range(kind.key(id, *numbers.start())..=kind.key(id, *numbers.end()))?;
        Ok(entries.map(|entry| decode(entry?.1.value())))
    }

    /// All that a search finds the task by, given its title and description.
    pub fn terms(&self, task: &Task) -> Result<Terms, Error> {
        let mut terms = Terms::of([&*task.head.title, &task.description]);
        for comment in self.details::<Comment>(task.head.id, Detail::Comment, 0..=u64::MAX)? {
            terms.0 += &Terms::of([&*comment?.text]).0;
        }
        Ok(terms)
    }

    pub fn is_blocked(&self, id: TaskId) -> Result<bool, Error> {
        let blockers =
            [Facet::awaited_by(id), Facet::stranding(id), Facet::unfinished_child_of(id)];
        blockers.iter().try_fold(false, |blocked, facet| Ok(blocked || self.has_members(facet)?))
    }

    pub fn waiting_for(&self, task: &TaskHead) -> Result<Option<String>, Error> {
        if task.is_ready() {
            return Ok(Some("an agent to claim it".to_owned()));
        }
        if !task.blocked || task.claim.is_some() || task.status.is_finished() {
            return Ok(None);
        }
        let mut clauses = Vec::new();
        for (facet, kind, remedy) in [
            (
                Facet::stranding(task.id),
                "dependency",
                ": queue that again, or take it out of dependsOn",
            ),
            (Facet::awaited_by(task.id), "dependency", ""),
            (Facet::unfinished_child_of(task.id), "subtask", ""),
        ] {
            let ids = self.first_members(facet, NAMED + 1)?;
            let named =
                ids.iter().take(NAMED).map(|id| Ok(format!("{id} ({})", self.head(*id)?.status)));
            let named = named.collect::<Result<Vec<_>, Error>>()?.join(", ");
            if !ids.is_empty() {
                clauses.push(format!(
                    "{kind} {named}{}{remedy}",
                    if ids.len() > NAMED { " and more" } else { "" }
                ));
            }
        }
        Ok(Some(clauses.join("; ")))
    }
}
