//! Reads a shipment twice: once to check it and give out ids, and once to write it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufReader, Seek};

use jiff::SignedDuration;
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use super::{Item, Key, KeyKind, Parcel, fingerprint, read_items};
use crate::graph::{Edge, Proposal};
use crate::index::Facet;
use crate::tables::LOST_ID_KEY;
use crate::writes::{Arrivals, Operation};
use crate::{Action, Error, ListId, Refusal, Status, TaskHead, TaskId, TaskList};

/// Tasks are written in groups of about this many bytes of text.
const GROUP_BYTES: usize = 4 << 20;
const GROUP_TASKS: usize = 4096;
const EXAMPLES: usize = 100;

pub struct Import {
    pub shipment: File,
    pub dry_run: bool,
    /// Is told how many tasks have been written.
    pub progress: Box<dyn FnMut(u64) + Send>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ImportReport {
    pub added: u64,
    /// Skipped, because an earlier import brought them.
    pub known: u64,
    /// Those of `known` that had another title then.
    pub retitled: u64,
    /// Earlier imports into the list that had the same ids for mostly other titles.
    pub other_projects: u64,
    pub kept_ids: bool,
    /// Links that were left out because they close a cycle, and the first of those cycles.
    pub cut_links: u64,
    pub cycles: Vec<String>,
}

/// What the first reading learns.
#[derive(Default)]
struct Survey {
    report: ImportReport,
    last_id: Option<TaskId>,
    last_stored: TaskId,
    lists: BTreeMap<ListId, TaskList>,
    /// From ids in the shipment to ids here.
    ids: HashMap<TaskId, TaskId>,
    /// In the shipment's ids: the tasks to add, and their links.
    new: Vec<(TaskId, Status, Option<TaskId>)>,
    edges: Vec<Edge>,
    /// In the shipment's ids: tasks that were imported before and deleted since.
    gone: HashSet<TaskId>,
}

impl Survey {
    fn edge_here(&self, edge: Edge) -> Option<Edge> {
        Some(Edge {
            waiter: *self.ids.get(&edge.waiter)?,
            awaited: *self.ids.get(&edge.awaited)?,
            ..edge
        })
    }
}

impl Operation<'_, '_> {
    pub fn import(&mut self, mut import: Import) -> Result<ImportReport, Error> {
        let last_stored = self.tables.last_id()?;
        let mut survey = self.survey(&import.shipment, last_stored, 0)?;
        while survey.last_id.is_none() && survey.report.retitled > (survey.report.known / 2).max(1)
        {
            survey =
                self.survey(&import.shipment, last_stored, survey.report.other_projects + 1)?;
        }
        let (last_stored, cut) = (survey.last_stored, self.cut_cycles(&mut survey)?);
        if import.dry_run {
            return Ok(survey.report);
        }
        self.must_commit = true;
        let link = |edge| survey.edge_here(edge).filter(|edge| !cut.contains(edge));
        let mut arrivals = Arrivals::default();
        for &(id, status, parent) in &survey.new {
            let parent =
                parent.and_then(|waiter| link(Edge { waiter, awaited: id, is_subtask: true }));
            arrivals.expect(survey.ids[&id], status, parent.map(|edge| edge.waiter));
        }

        // From here on a refusal would be half an import, so it fails the transaction instead.
        let write = || {
            self.tables.meta.remove(LOST_ID_KEY)?;
            for list in survey.lists.values() {
                if self.tables.lists.get(list.id.as_str())?.is_none() {
                    self.add_list(list.clone())?;
                }
            }
            let (mut group, mut bytes, mut written) = (Vec::new(), 0, 0);
            for item in items(&import.shipment)?.chain([Ok(Item::End)]) {
                let item = item?;
                let is_end = item == Item::End;
                match item {
                    Item::Tag(name) => self.intern_tags(&mut [name])?,
                    Item::Key(key) => self.adopt_key(key, &survey)?,
                    Item::Task(parcel)
                        if survey
                            .ids
                            .get(&parcel.task.head.id)
                            .is_some_and(|id| *id > last_stored) =>
                    {
                        bytes += parcel.task.description.len()
                            + parcel.comments.iter().map(|it| it.text.len()).sum::<usize>();
                        group.push(self.adopt_task(*parcel, &survey, link)?);
                    }
                    _ => {}
                }
                if !group.is_empty()
                    && (is_end || bytes >= GROUP_BYTES || group.len() >= GROUP_TASKS)
                {
                    self.insert(&mut group, &mut arrivals, Action::Imported)?;
                    (written, bytes) = (written + group.len() as u64, 0);
                    group.clear();
                    (import.progress)(written);
                }
            }
            self.finish_arrivals(arrivals)?;
            survey
                .last_id
                .filter(|_| survey.report.kept_ids)
                .map_or(Ok(()), |last| self.raise_last_id(last))
        };
        write().map_err(|error: Error| Error::Storage(error.to_string()))?;
        Ok(survey.report)
    }

    pub fn mark_restored(&mut self, last: TaskId) -> Result<(), Error> {
        self.must_commit = true;
        for status in [Status::Queued, Status::Running] {
            for id in self.tables.first_members(Facet::scope(None, Some(status)), usize::MAX)? {
                let old = self.tables.head(id)?;
                self.replace_head(&old, &TaskHead { unvetted: true, ..old.clone() })?;
            }
        }
        self.pause_restored_schedules()?;
        self.raise_last_id(last)
    }

    pub fn skip_lost_ids(&mut self, last: TaskId) -> Result<(), Error> {
        self.tables.meta.insert(LOST_ID_KEY, last.0)?;
        self.raise_last_id(last)
    }

    fn survey(
        &self,
        shipment: &File,
        last_stored: TaskId,
        other_projects: u64,
    ) -> Result<Survey, Error> {
        let report = ImportReport { other_projects, ..ImportReport::default() };
        let mut survey = Survey { report, last_stored, ..Survey::default() };
        for item in items(shipment)? {
            let head = match item? {
                Item::Task(parcel) => parcel.task.head,
                Item::LastId(id) => {
                    survey.last_id = Some(id);
                    // An export is how lost tasks come back, and they keep their ids.
                    let lost = self.tables.meta.get(LOST_ID_KEY)?;
                    if lost.is_some_and(|lost| lost.value() == last_stored.0) {
                        survey.last_stored = TaskId(0);
                    }
                    continue;
                }
                Item::List(list) => {
                    survey.lists.insert(list.id.clone(), list);
                    continue;
                }
                _ => continue,
            };
            if !survey.lists.contains_key(&head.list) {
                survey.lists.insert(head.list.clone(), TaskList::named_as(head.list.clone()));
            }
            let earlier = self.imported_before(&head, &survey)?;
            if survey.gone.contains(&head.id)
                || survey.ids.insert(head.id, earlier.map_or(head.id, |(id, _)| id)).is_some()
            {
                return Err(Refusal::Repeated("id", head.id.to_string()).into());
            }
            let Some((id, title)) = earlier else {
                survey.new.push((head.id, head.status, head.parent));
                survey.edges.extend(Edge::all_of(&head));
                continue;
            };
            survey.report.known += 1;
            survey.report.retitled += u64::from(title != fingerprint(&head.title)?);
            if self.tables.heads.get(id.0)?.is_none() {
                survey.ids.remove(&head.id);
                survey.gone.insert(head.id);
            }
        }
        survey.report.added = survey.new.len() as u64;
        survey.report.kept_ids =
            survey.last_id.is_some() && survey.new.iter().all(|(id, ..)| *id > survey.last_stored);
        if !survey.report.kept_ids {
            survey.ids.extend(
                survey
                    .new
                    .iter()
                    .zip(survey.last_stored.0 + 1..)
                    .map(|((id, ..), here)| (*id, TaskId(here))),
            );
        }
        Ok(survey)
    }

    /// The id that the task got then, and the fingerprint of its title.
    fn imported_before(
        &self,
        head: &TaskHead,
        survey: &Survey,
    ) -> Result<Option<(TaskId, u64)>, Error> {
        if survey.last_id.is_some()
            && self.tables.find_head(head.id)?.is_some_and(|own| own.added_at == head.added_at)
        {
            return Ok(Some((head.id, fingerprint(&head.title)?)));
        }
        self.tables.recall(&head.list, KeyKind::Source, &source_name(head, survey))
    }

    /// Leaves out one new link of each cycle, a dependency if there is one.
    fn cut_cycles(&self, survey: &mut Survey) -> Result<HashSet<Edge>, Error> {
        let edges = std::mem::take(&mut survey.edges);
        // Each cut starts another search, and the writer must not be held for long.
        let allowance = 1_000_000 + 50 * edges.len();
        let mut proposal =
            Proposal::new(self.tables, edges.into_iter().filter_map(|edge| survey.edge_here(edge)));
        while let Some(cycle) = proposal.find_cycle()? {
            let cut = cycle
                .0
                .iter()
                .filter(|edge| proposal.adds(**edge))
                .max_by_key(|edge| !edge.is_subtask);
            let cut = *cut.ok_or_else(|| Refusal::Cycle(cycle.describe(|id| id)))?;
            proposal.cut(cut);
            if proposal.steps_taken > allowance {
                return Err(Refusal::Tangled(cycle.describe(|id| id)).into());
            }
            survey.report.cut_links += 1;
            if survey.report.cycles.len() < EXAMPLES {
                survey.report.cycles.push(format!(
                    "{}, without {} → {}",
                    cycle.describe(|id| id),
                    cut.waiter,
                    cut.awaited
                ));
            }
        }
        Ok(proposal.removed)
    }

    fn adopt_task(
        &mut self,
        mut parcel: Parcel,
        survey: &Survey,
        link: impl Fn(Edge) -> Option<Edge>,
    ) -> Result<Parcel, Error> {
        let head = &mut parcel.task.head;
        let id = survey.ids[&head.id];
        let (list, name) = (head.list.clone(), source_name(head, survey));
        self.tables.remember(&Key {
            list,
            kind: KeyKind::Source,
            name,
            task: id,
            fingerprint: fingerprint(&head.title)?,
        })?;
        if let Some(claim) = &mut head.claim {
            claim.until =
                claim.until.min(self.now + SignedDuration::from_secs(claim.lease_seconds.into()));
            claim.review_at = claim.until;
        }
        let (parents, dependencies): (Vec<_>, Vec<_>) =
            Edge::all_of(head).filter_map(link).partition(|edge| edge.is_subtask);
        head.depends_on = dependencies.into_iter().map(|edge| edge.awaited).collect();
        head.parent = parents.first().map(|edge| edge.waiter);
        head.found_in = head.found_in.and_then(|other| id_here(other, survey));
        (head.id, head.unvetted) = (id, true);
        Ok(parcel)
    }

    fn adopt_key(&mut self, key: Key, survey: &Survey) -> Result<(), Error> {
        match id_here(key.task, survey) {
            Some(task) if self.tables.recall(&key.list, key.kind, &key.name)?.is_none() => {
                self.tables.remember(&Key { task, ..key })
            }
            _ => Ok(()),
        }
    }
}

/// An id that names a deleted task still does, if ids are kept and it has not been used here.
fn id_here(id: TaskId, survey: &Survey) -> Option<TaskId> {
    survey
        .ids
        .get(&id)
        .copied()
        .or((survey.report.kept_ids && id > survey.last_stored).then_some(id))
}

fn source_name(head: &TaskHead, survey: &Survey) -> String {
    match (head.source.as_ref().filter(|_| survey.last_id.is_none()), survey.report.other_projects)
    {
        (Some(source), 0) => source.clone(),
        (Some(source), others) => format!("{}/{source}", others + 1),
        (None, _) => head.exported_name(),
    }
}

fn items(mut shipment: &File) -> Result<impl Iterator<Item = Result<Item, Error>>, Error> {
    let unreadable = |error: std::io::Error| Refusal::Unreadable(error.to_string());
    shipment.rewind().map_err(unreadable)?;
    Ok(read_items(BufReader::with_capacity(1 << 16, shipment))
        .map(move |item| Ok(item.map_err(unreadable)?.checked()?)))
}
