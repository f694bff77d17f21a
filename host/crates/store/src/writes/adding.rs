//! New lists and tasks.

use std::collections::{HashMap, HashSet};

use redb::ReadableTable;

use super::{Arrivals, Operation};
use crate::graph::{Edge, Proposal};
use crate::records::encode;
use crate::rules::{self, edits};
use crate::transfer::fingerprint;
use crate::{
    Action, Error, Key, KeyKind, Link, MAX_BATCH, NewTask, Parcel, Refusal, Task, TaskId, TaskList,
};

/// The ids that a plan's tasks have or will have.
struct Numbering {
    ids: Vec<TaskId>,
    /// Ids above this are the plan's own.
    last_stored: TaskId,
    references: HashMap<String, TaskId>,
    new_keys: Vec<Key>,
}

impl Operation<'_, '_> {
    pub fn add_list(&mut self, list: TaskList) -> Result<TaskList, Error> {
        let list = rules::list(list)?;
        if !self.actor.reach.sees(&list.id) {
            return Err(Refusal::ListOutOfReach(list.id).into());
        }
        if self.tables.lists.get(list.id.as_str())?.is_some() {
            return Err(Refusal::ListExists(list.id).into());
        }
        self.tables.lists.insert(list.id.as_str(), &*encode(&list)?)?;
        self.changes.lists.insert(list.id.clone());
        self.changes.has_new_list = true;
        Ok(list)
    }

    pub fn add_tasks(&mut self, plan: Vec<NewTask>) -> Result<Vec<Task>, Error> {
        if plan.len() > MAX_BATCH {
            return Err(Refusal::TooMany { field: "tasks", limit: MAX_BATCH }.into());
        }
        let (numbering, found_in, size) =
            (self.number(&plan)?, self.tables.current_work(self.actor)?, plan.len());
        let (mut parcels, mut arrivals) = (Vec::new(), Arrivals::default());
        for (position, (new, &id)) in plan.into_iter().zip(&numbering.ids).enumerate() {
            if id > numbering.last_stored {
                let mut task = self
                    .draft(id, new, &numbering)
                    .map_err(|error| located(error, position, size))?;
                task.head.found_in = found_in;
                arrivals.expect(id, task.head.status, task.head.parent);
                parcels.push(Parcel::of(task));
            }
        }
        let edges = parcels.iter().flat_map(|parcel| Edge::all_of(&parcel.task.head));
        if let Some(cycle) = Proposal::new(self.tables, edges).find_cycle()? {
            return Err(Refusal::Cycle(cycle.describe(|id| numbering.name(id))).into());
        }

        if !parcels.is_empty() {
            self.insert(&mut parcels, &mut arrivals, Action::Created)?;
            self.finish_arrivals(arrivals)?;
            numbering.new_keys.iter().try_for_each(|key| self.tables.remember(key))?;
        }
        numbering
            .ids
            .iter()
            .map(|id| self.tables.complete(&self.actor.reach, self.tables.head(*id)?))
            .collect()
    }

    fn number(&self, plan: &[NewTask]) -> Result<Numbering, Error> {
        let last_stored = self.tables.last_id()?;
        let mut numbering = Numbering {
            ids: Vec::new(),
            last_stored,
            references: HashMap::new(),
            new_keys: Vec::new(),
        };
        let (mut next, mut used_keys) = (TaskId(last_stored.0 + 1), HashSet::new());
        for (position, new) in plan.iter().enumerate() {
            let mut assign = || {
                let mut id = next;
                if let Some(name) = &new.request_key {
                    self.tables.writable_list(&self.actor.reach, &new.list)?;
                    let name = rules::name("requestKey", name)?;
                    if !used_keys.insert((&new.list, name.clone())) {
                        return Err(Refusal::Repeated("requestKey", name).into());
                    }
                    let key = Key {
                        list: new.list.clone(),
                        kind: KeyKind::Request,
                        name,
                        task: next,
                        fingerprint: fingerprint(new)?,
                    };
                    match self.tables.recall(&key.list, key.kind, &key.name)? {
                        None => numbering.new_keys.push(key),
                        Some((task, earlier)) if earlier != key.fingerprint => {
                            return Err(Refusal::KeyReused(task).into());
                        }
                        Some((task, _)) => {
                            let head = self
                                .tables
                                .find_head(task)?
                                .filter(|it| self.actor.reach.sees(&it.list));
                            id = head.ok_or(Refusal::KeyOfDeleted(task))?.id
                        }
                    }
                }
                if let Some(name) = &new.reference
                    && numbering.references.insert(rules::name("ref", name)?, id).is_some()
                {
                    return Err(Refusal::Repeated("ref", name.clone()).into());
                }
                Ok(id)
            };
            let id = assign().map_err(|error| located(error, position, plan.len()))?;
            next.0 += u64::from(id == next);
            numbering.ids.push(id);
        }
        Ok(numbering)
    }

    fn draft(&self, id: TaskId, mut new: NewTask, numbering: &Numbering) -> Result<Task, Error> {
        let resolve = |Link(name): &Link, is_parent| match numbering.references.get(name.trim()) {
            Some(id) => Ok(*id),
            None => self.link_target(
                name.parse().map_err(|_| Refusal::UnknownLink(rules::excerpt(name, 100)))?,
                is_parent,
            ),
        };
        if new.depends_on.len() > rules::MAX_LINKS {
            return Err(Refusal::TooMany { field: "dependsOn", limit: rules::MAX_LINKS }.into());
        }
        let depends_on =
            new.depends_on.iter().map(|link| resolve(link, false)).collect::<Result<_, Error>>()?;
        let parent = new.parent.take().as_ref().map(|link| resolve(link, true)).transpose()?;
        let list = self.tables.writable_list(&self.actor.reach, &new.list)?;
        let mut task = edits::create(id, new, &list, self.actor, self.now);
        (task.head.depends_on, task.head.parent) = (depends_on, parent);
        Ok(rules::task(task)?)
    }
}

impl Numbering {
    /// A task of a refused plan never gets its id, so it is called what the caller called it.
    fn name(&self, id: TaskId) -> String {
        match self.references.iter().find(|(_, other)| **other == id) {
            _ if id <= self.last_stored => id.to_string(),
            Some((reference, _)) => reference.clone(),
            None => "the new task".to_owned(),
        }
    }
}

fn located(error: Error, position: usize, plan_size: usize) -> Error {
    match error {
        Error::Refused(refusal) if plan_size > 1 => {
            Refusal::InPlan(position, Box::new(refusal)).into()
        }
        other => other,
    }
}
