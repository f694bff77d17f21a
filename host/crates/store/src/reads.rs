use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::{ArcRwLockReadGuard, RawRwLock};
use redb::ReadableTable;
use serde::de::DeserializeOwned;

use crate::index::{Facet, Set};
use crate::records::decode;
use crate::rules::AGENT_TAG;
use crate::tables::{Detail, LAST_TASK_KEY, Snapshot, Tables, Transaction};
use crate::words::Terms;
use crate::{
    Comment, Cursor, Error, Event, Filter, ListId, Page, Reach, Refusal, Status, Tag, Task,
    TaskHead, TaskId, TaskList,
};

/// How many blockers of each kind `waiting_for` names.
const NAMED: usize = 5;
const OUT_OF_SIGHT: &str = "another list";

/// One consistent view, which later commits do not change.
pub struct Reader(
    pub(crate) Arc<Snapshot>,
    pub(crate) ArcRwLockReadGuard<RawRwLock, ()>,
    /// `None` sees everything.
    pub(crate) Option<Arc<Reach>>,
);

impl Reader {
    /// The same view, without the lists that are out of sight and their tasks.
    pub fn within(self, reach: Arc<Reach>) -> Self {
        Self(self.0, self.1, Some(reach))
    }

    pub(crate) fn reach(&self) -> &Reach {
        self.2.as_deref().unwrap_or(Reach::ALL)
    }

    pub fn lists(&self) -> Result<Vec<TaskList>, Error> {
        self.0.lists_within(self.reach())
    }

    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        self.0.list_within(self.reach(), id)
    }

    /// In the order of their folded names. With some lists out of sight, only those in use.
    pub fn tags(&self) -> Result<Vec<Tag>, Error> {
        let lists = Facet::across(None, self.reach(), |list| Facet::scope(list, None));
        let mut tags = Vec::new();
        for entry in self.0.tags.iter()? {
            let tag: Tag = decode(entry?.1.value())?;
            let is_in_use = || {
                let tagged = Facet::tag(&tag.name);
                let sets = [Set::Stored(&tagged), Set::Any(&lists)];
                self.0.members(&sets, TaskId(0)).next().transpose().map(|it| it.is_some())
            };
            if self.reach().visible.is_none() || tag.name == AGENT_TAG || is_in_use()? {
                tags.push(tag);
            }
        }
        Ok(tags)
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        self.0.complete(self.reach(), self.0.head_within(self.reach(), id)?)
    }

    pub fn head(&self, id: TaskId) -> Result<TaskHead, Error> {
        self.0.head_within(self.reach(), id)
    }

    /// The oldest, in whichever list.
    pub fn subtasks(&self, id: TaskId, limit: usize) -> Result<Vec<TaskId>, Error> {
        self.0.first_members(Facet::child_of(id), limit)
    }

    /// The oldest of those that depend on it, in whichever list.
    pub fn dependents(&self, id: TaskId, limit: usize) -> Result<Vec<TaskId>, Error> {
        self.0.first_members(Facet::dependent_of(id), limit)
    }

    /// For each status, the newest matches that are older than `before`. The filter's own status
    /// and readiness are not used, and the rest of it is worked out once.
    pub fn newest(
        &self,
        filter: &Filter,
        statuses: &[Option<Status>],
        before: Option<TaskId>,
        limit: usize,
    ) -> Result<Vec<Page>, Error> {
        self.0.newest(self.reach(), filter, statuses, before, limit)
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
        let conceal = |mut event: Event| {
            let moves = event.changes.iter_mut().filter(|change| change.field == "listId");
            for list in moves.flat_map(|change| [&mut change.from, &mut change.to]) {
                if !list.parse().is_ok_and(|id| self.reach().sees(&id)) {
                    *list = OUT_OF_SIGHT.to_owned();
                }
            }
            event
        };
        Ok(self.0.details(id, Detail::Event, versions)?.map(move |event| event.map(conceal)))
    }

    /// Up to `limit` matching tasks. Ready ones come by priority and then age, others oldest first.
    pub fn page(
        &self,
        filter: &Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, Error> {
        self.0.page(self.reach(), filter, after, limit)
    }
}

impl<T: Transaction> Tables<T> {
    pub fn lists_within(&self, reach: &Reach) -> Result<Vec<TaskList>, Error> {
        let all = self.lists.iter()?.map(|entry| decode::<TaskList>(entry?.1.value()));
        all.filter(|list| list.as_ref().map_or(true, |list| reach.sees(&list.id))).collect()
    }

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
        self.complete(Reach::ALL, self.head(id)?)
    }

    pub fn complete(&self, reach: &Reach, head: TaskHead) -> Result<Task, Error> {
        let texts =
            self.details.get(Detail::Texts.key(head.id, 0))?.map(|record| decode(record.value()));
        let (description, result) = texts.transpose()?.unwrap_or_default();
        Ok(Task {
            waiting_for: self.waiting_for(reach, &head)?,
            run: self.run_state(head.id)?,
            head,
            description,
            result,
        })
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

    pub fn waiting_for(&self, reach: &Reach, task: &TaskHead) -> Result<Option<String>, Error> {
        if task.is_ready() {
            return self.taker_of(task).map(Some);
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
            let named = ids.iter().take(NAMED).map(|id| {
                let TaskHead { list, status, .. } = self.head(*id)?;
                Ok(if reach.sees(&list) {
                    format!("{id} ({status})")
                } else {
                    format!("{id} (in {OUT_OF_SIGHT})")
                })
            });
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
