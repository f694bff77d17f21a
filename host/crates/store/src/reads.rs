use redb::ReadableTable;

use crate::index::Facet;
use crate::records::decode;
use crate::tables::{Tables, Transaction};
use crate::{Error, ListId, Refusal, Status, Tag, Task, TaskHead, TaskId, TaskList, rules};

/// Counting an intersection stops here.
const MAX_COUNTED: u64 = 10_000;

/// A task matches if it meets every condition that is given.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub list: Option<ListId>,
    pub status: Option<Status>,
    pub tags: Vec<String>,
    pub created_by: Option<String>,
}

#[derive(Debug)]
pub struct Page {
    pub tasks: Vec<TaskHead>,
    /// Matches on all pages together.
    pub total: u64,
    /// There are more matches than `total`.
    pub total_capped: bool,
    pub has_more: bool,
}

impl<T: Transaction> Tables<T> {
    pub fn all_lists(&self) -> Result<Vec<TaskList>, Error> {
        self.lists.iter()?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn list(&self, id: &ListId) -> Result<TaskList, Error> {
        let record = self.lists.get(id.as_str())?;
        decode(record.ok_or_else(|| Refusal::NoSuchList(id.clone()))?.value())
    }

    pub fn all_tags(&self) -> Result<Vec<Tag>, Error> {
        self.tags.iter()?.map(|entry| decode(entry?.1.value())).collect()
    }

    pub fn head(&self, id: TaskId) -> Result<TaskHead, Error> {
        decode(self.heads.get(id.0)?.ok_or(Refusal::NoSuchTask(id))?.value())
    }

    pub fn task(&self, id: TaskId) -> Result<Task, Error> {
        let head = self.head(id)?;
        let texts = self.texts.get(id.0)?.map(|record| decode(record.value()));
        let (description, result) = texts.transpose()?.unwrap_or_default();
        Ok(Task { head, description, result })
    }

    pub fn page(
        &self,
        filter: &Filter,
        after: Option<TaskId>,
        limit: usize,
    ) -> Result<Page, Error> {
        let facets = self.facets(filter)?;
        let first = TaskId(after.map_or(0, |id| id.0.saturating_add(1)));
        let mut members = self.members(&facets, first);
        let tasks =
            members.by_ref().take(limit).map(|id| self.head(id?)).collect::<Result<_, _>>()?;
        let has_more = members.next().transpose()?.is_some();
        let (total, total_capped) = if let [only] = &*facets {
            (self.size_of(only)?, false)
        } else {
            let mut members = self.members(&facets, TaskId(0)).take(MAX_COUNTED as usize + 1);
            let counted = members.try_fold(0, |count, id| id.map(|_| count + 1))?;
            (counted.min(MAX_COUNTED), counted > MAX_COUNTED)
        };
        Ok(Page { tasks, total, total_capped, has_more })
    }

    fn facets(&self, filter: &Filter) -> Result<Vec<Facet>, Error> {
        if let Some(list) = &filter.list {
            self.list(list)?;
        }
        let mut facets: Vec<_> =
            rules::tags(&filter.tags)?.iter().map(|it| Facet::tag(it)).collect();
        if let Some(name) = &filter.created_by {
            facets.push(Facet::creator(&rules::creator(name)?));
        }
        if facets.is_empty() || filter.list.is_some() || filter.status.is_some() {
            facets.push(Facet::scope(filter.list.as_ref(), filter.status));
        }
        Ok(facets)
    }
}
