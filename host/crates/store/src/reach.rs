//! Which lists a caller may see and change.
//!
//! Invariant: a list or task that is out of sight gets the very refusal of one that does not exist.
//! Writes check inside their transaction, so a task cannot move away in between.

use std::collections::BTreeSet;

use crate::tables::{Tables, Transaction};
use crate::{Error, ListId, Refusal, Task, TaskHead, TaskId, TaskList};

/// By default, everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// `None` is every list.
    pub visible: Option<BTreeSet<ListId>>,
    /// Lists whose tasks run with rights that the caller lacks.
    pub read_only: BTreeSet<ListId>,
}

impl Reach {
    pub const ALL: &Self = &Self { visible: None, read_only: BTreeSet::new() };

    pub fn sees(&self, list: &ListId) -> bool {
        self.visible.as_ref().is_none_or(|lists| lists.contains(list))
    }

    pub(crate) fn check_write(&self, list: &ListId) -> Result<(), Refusal> {
        if self.read_only.contains(list) { Err(Refusal::ReadOnly(list.clone())) } else { Ok(()) }
    }
}

impl<T: Transaction> Tables<T> {
    pub fn list_within(&self, reach: &Reach, id: &ListId) -> Result<TaskList, Error> {
        if reach.sees(id) { self.list(id) } else { Err(Refusal::NoSuchList(id.clone()).into()) }
    }

    pub fn head_within(&self, reach: &Reach, id: TaskId) -> Result<TaskHead, Error> {
        let head = self.find_head(id)?.filter(|head| reach.sees(&head.list));
        Ok(head.ok_or(Refusal::NoSuchTask(id))?)
    }

    pub fn writable_list(&self, reach: &Reach, id: &ListId) -> Result<TaskList, Error> {
        let list = self.list_within(reach, id)?;
        Ok(reach.check_write(id).map(|()| list)?)
    }

    pub fn writable_head(&self, reach: &Reach, id: TaskId) -> Result<TaskHead, Error> {
        let head = self.head_within(reach, id)?;
        Ok(reach.check_write(&head.list).map(|()| head)?)
    }

    pub fn writable_task(&self, reach: &Reach, id: TaskId) -> Result<Task, Error> {
        self.complete(reach, self.writable_head(reach, id)?)
    }

    /// The same reach, seeing only the lists that it may change.
    pub fn writable_part(&self, reach: &Reach) -> Result<Reach, Error> {
        if reach.read_only.is_empty() {
            return Ok(reach.clone());
        }
        let lists = self.lists_within(reach)?.into_iter().map(|list| list.id);
        let visible = lists.filter(|id| reach.check_write(id).is_ok()).collect();
        Ok(Reach { visible: Some(visible), ..Reach::default() })
    }
}
