//! Filters, order and pages.
//!
//! Invariant: a task that matches throughout is on exactly one page, whatever is written between.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use redb::ReadableTable;

use crate::index::{Facet, Set};
use crate::tables::{Tables, Transaction};
use crate::words::Terms;
use crate::{Error, ListId, Priority, Reach, Refusal, Status, TaskHead, TaskId, rules};

/// Counting an intersection stops here.
const MAX_COUNTED: u64 = 10_000;
const MAX_QUERY: usize = 256;

/// A task matches if it meets every condition that is given.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub list: Option<ListId>,
    pub status: Option<Status>,
    pub tags: Vec<String>,
    pub created_by: Option<String>,
    pub parent: Option<TaskId>,
    pub query: Option<String>,
    pub ready: Option<bool>,
}

#[derive(Debug)]
pub struct Page {
    pub rows: Vec<Row>,
    /// Matches on all pages together.
    pub total: u64,
    /// There are more matches than `total`.
    pub total_capped: bool,
    pub has_more: bool,
}

#[derive(Debug)]
pub struct Row {
    pub head: TaskHead,
    pub waiting_for: Option<String>,
    /// Continues after this row.
    pub cursor: Cursor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    after: TaskId,
    /// For ready tasks: the priority reached, and the last entry of `reranks` at the first page.
    ranked: Option<(Priority, u64)>,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.after.fmt(f)?;
        self.ranked.map_or(Ok(()), |(priority, rerank)| write!(f, ".{}.{rerank}", priority.0))
    }
}

impl FromStr for Cursor {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = || match *text.splitn(4, '.').collect::<Vec<_>>() {
            [after] => Some(Self { after: after.parse().ok()?, ranked: None }),
            [after, priority, rerank] => {
                let priority = priority.parse::<u64>().ok()?.try_into().ok()?;
                Some(Self {
                    after: after.parse().ok()?,
                    ranked: Some((priority, rerank.parse().ok()?)),
                })
            }
            _ => None,
        };
        parse().ok_or(Refusal::InvalidCursor)
    }
}

/// A filter as sets, but for its list, status and readiness.
struct Conditions {
    facets: Vec<Facet>,
    found: Vec<Vec<(u64, u64)>>,
}

impl Conditions {
    fn with<'a>(&'a self, scope: &'a [Facet]) -> Vec<Set<'a>> {
        let found = self.found.iter().map(|blocks| Set::Found(blocks));
        found.chain(self.facets.iter().map(Set::Stored)).chain([Set::Any(scope)]).collect()
    }
}

impl<T: Transaction> Tables<T> {
    pub fn page(
        &self,
        reach: &Reach,
        filter: &Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, Error> {
        let mut conditions = self.conditions(reach, filter)?;
        let (list, by_rank) = (filter.list.as_ref(), filter.ready == Some(true));
        if after.is_some_and(|cursor| cursor.ranked.is_some() != by_rank) {
            return Err(Refusal::InvalidCursor.into());
        }
        let (scopes, cursors) = if by_rank {
            let scopes = ready_scopes(list, reach);
            (scopes.to_vec(), self.by_rank(&conditions, &scopes, after, limit + 1)?)
        } else {
            // A lone filter needs no second set, and then its size is known.
            let is_lone = list.is_none() && filter.status.is_none() && reach.visible.is_none();
            let scope = conditions.facets.pop_if(|_| is_lone).map_or_else(
                || Facet::across(list, reach, |list| Facet::scope(list, filter.status)),
                |lone| vec![lone],
            );
            let sets = conditions.with(&scope);
            let cursors = self
                .members(&sets, following(after))
                .take(limit + 1)
                .map(|id| Ok(Cursor { after: id?, ranked: None }));
            let cursors = cursors.collect::<Result<_, Error>>()?;
            (vec![scope], cursors)
        };
        self.page_of(reach, cursors, limit, self.count(&conditions, &scopes)?)
    }

    pub fn newest(
        &self,
        reach: &Reach,
        filter: &Filter,
        statuses: &[Option<Status>],
        before: Option<TaskId>,
        limit: usize,
    ) -> Result<Vec<Page>, Error> {
        let conditions = self.conditions(reach, &Filter { ready: None, ..filter.clone() })?;
        let end = before.map_or(u64::MAX, |it| it.0).min(self.last_id()?.0 + 1);
        let pages = statuses.iter().map(|status| {
            let scope =
                Facet::across(filter.list.as_ref(), reach, |list| Facet::scope(list, *status));
            let ids = self.last_members(&conditions.with(&scope), end, limit + 1)?;
            let cursors = ids.into_iter().map(|after| Cursor { after, ranked: None }).collect();
            self.page_of(reach, cursors, limit, self.count(&conditions, &[scope])?)
        });
        pages.collect()
    }

    /// Sets are read forwards, so this reads ever longer stretches, each before the last.
    fn last_members(&self, sets: &[Set], mut end: u64, limit: usize) -> Result<Vec<TaskId>, Error> {
        let (mut found, mut stretch) = (Vec::new(), limit as u64);
        while end > 0 && found.len() < limit {
            let start = end.saturating_sub(stretch);
            let ids = self
                .members(sets, TaskId(start))
                .take_while(|id| !id.as_ref().is_ok_and(|id| id.0 >= end));
            found.extend(
                ids.collect::<Result<Vec<_>, _>>()?.into_iter().rev().take(limit - found.len()),
            );
            (end, stretch) = (start, stretch.saturating_mul(4));
        }
        Ok(found)
    }

    /// `cursors` has one more than `limit` if there is a further page.
    fn page_of(
        &self,
        reach: &Reach,
        mut cursors: Vec<Cursor>,
        limit: usize,
        (total, total_capped): (u64, bool),
    ) -> Result<Page, Error> {
        let has_more = cursors.len() > limit;
        cursors.truncate(limit);
        let rows = cursors.into_iter().map(|cursor| {
            let head = self.head(cursor.after)?;
            Ok(Row { waiting_for: self.waiting_for(reach, &head)?, head, cursor })
        });
        Ok(Page { rows: rows.collect::<Result<_, Error>>()?, total, total_capped, has_more })
    }

    /// Passes over those that are the runner's.
    pub fn first_ready(&self, reach: &Reach, filter: &Filter) -> Result<Option<TaskId>, Error> {
        let (conditions, for_agent) =
            (self.conditions(reach, filter)?, Facet::tag(rules::AGENT_TAG));
        let run_lists: Vec<_> =
            self.runner.read().keys().map(|list| Facet::scope(Some(list), None)).collect();
        for scope in ready_scopes(filter.list.as_ref(), reach) {
            let mut sets = conditions.with(&scope);
            sets.extend((!run_lists.is_empty()).then_some(Set::Unless(&for_agent, &run_lists)));
            if let Some(id) = self.members(&sets, TaskId(0)).next() {
                return id.map(Some);
            }
        }
        Ok(None)
    }

    /// A task whose priority has changed since the first page keeps the place that it had then.
    fn by_rank(
        &self,
        conditions: &Conditions,
        scopes: &[Vec<Facet>],
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Vec<Cursor>, Error> {
        let (reached, since) = match after.and_then(|cursor| cursor.ranked) {
            Some(ranked) => ranked,
            None => {
                (Priority::ALL[0], self.reranks.last()?.map_or(0, |(number, _)| number.value()))
            }
        };
        let moved = self.reranked_after(since)?;
        let mut cursors = Vec::new();
        for (priority, scope) in
            Priority::ALL.into_iter().zip(scopes).filter(|(priority, _)| *priority >= reached)
        {
            let first = following(after.filter(|_| priority == reached));
            let (sets, wanted) = (conditions.with(scope), limit - cursors.len());
            let unmoved = self
                .members(&sets, first)
                .filter(|id| !id.as_ref().is_ok_and(|id| moved.contains_key(id)));
            let mut ids = unmoved.take(wanted).collect::<Result<BTreeSet<_>, _>>()?;
            for (&id, _) in moved.range(first..).filter(|(_, was)| **was == priority) {
                let Some(head) = self.find_head(id)?.filter(TaskHead::is_ready) else { continue };
                let sets = conditions.with(&scopes[head.priority.0 as usize]);
                ids.extend(self.members(&sets, id).next().transpose()?.filter(|next| *next == id));
            }
            cursors.extend(
                ids.into_iter()
                    .take(wanted)
                    .map(|after| Cursor { after, ranked: Some((priority, since)) }),
            );
        }
        Ok(cursors)
    }

    /// The tasks whose priority has changed after this entry, with the priority that they had.
    fn reranked_after(&self, since: u64) -> Result<BTreeMap<TaskId, Priority>, Error> {
        let mut moved = BTreeMap::new();
        for entry in self.reranks.range(since.saturating_add(1)..)? {
            let (number, change) = entry?;
            if moved.is_empty() && number.value() - 1 != since {
                return Err(Refusal::InvalidCursor.into());
            }
            moved.entry(TaskId(change.value().0)).or_insert(Priority(change.value().1));
        }
        Ok(moved)
    }

    fn count(&self, conditions: &Conditions, scopes: &[Vec<Facet>]) -> Result<(u64, bool), Error> {
        if conditions.facets.is_empty() && conditions.found.is_empty() {
            return Ok((self.size_of(scopes.iter().flatten())?, false));
        }
        let sets: Vec<_> = scopes.iter().map(|scope| conditions.with(scope)).collect();
        let mut members = sets
            .iter()
            .flat_map(|sets| self.members(sets, TaskId(0)))
            .take(MAX_COUNTED as usize + 1);
        let counted = members.try_fold(0, |count, id| id.map(|_| count + 1))?;
        Ok((counted.min(MAX_COUNTED), counted > MAX_COUNTED))
    }

    fn conditions(&self, reach: &Reach, filter: &Filter) -> Result<Conditions, Error> {
        filter.list.as_ref().map(|list| self.list_within(reach, list)).transpose()?;
        filter.parent.map(|parent| self.head_within(reach, parent)).transpose()?;
        let mut facets: Vec<_> =
            rules::tags(&filter.tags)?.iter().map(|it| Facet::tag(it)).collect();
        if let Some(name) = &filter.created_by {
            facets.push(Facet::creator(&rules::name("createdBy", name)?));
        }
        facets.extend(filter.parent.map(Facet::child_of));
        facets.extend(match filter.ready {
            Some(false) => Some(Facet::not_ready()),
            Some(true) if filter.status.is_some_and(|it| it != Status::Queued) => {
                Some(Facet::scope(None, filter.status))
            }
            _ => None,
        });

        let query = filter.query.as_deref().unwrap_or_default().trim();
        rules::within("query", query, MAX_QUERY)?;
        let terms = Terms::of_query(query);
        if terms.0.is_empty() && !query.is_empty() {
            return Err(Refusal::NoWords.into());
        }
        let found =
            terms.iter().collect::<BTreeSet<_>>().into_iter().map(|term| self.with_prefix(term));
        Ok(Conditions { facets, found: found.collect::<Result<_, _>>()? })
    }
}

/// For each priority.
pub fn ready_scopes(list: Option<&ListId>, reach: &Reach) -> [Vec<Facet>; 5] {
    Priority::ALL.map(|priority| Facet::across(list, reach, |list| Facet::ready(list, priority)))
}

fn following(cursor: Option<Cursor>) -> TaskId {
    TaskId(cursor.map_or(0, |cursor| cursor.after.0.saturating_add(1)))
}
