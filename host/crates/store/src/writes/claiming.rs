//! Claims. There is one writer, so a ready task goes to exactly one claimer.

use jiff::Timestamp;
use redb::ReadableTable;

use super::Operation;
use crate::index::Facet;
use crate::listing::ready_scopes;
use crate::presence::Connected;
use crate::rules::claims;
use crate::tables::Writing;
use crate::{
    Action, ClaimOutcome, ClaimRequest, Error, Filter, Finish, ListId, Reach, Status, Task, TaskId,
    Wanted,
};

impl Operation<'_, '_> {
    pub fn claim_task(
        &mut self,
        ClaimRequest { wanted, lease_seconds, secret }: ClaimRequest,
    ) -> Result<ClaimOutcome, Error> {
        let lease = claims::lease_length(lease_seconds)?;
        let reach = &*self.actor.reach;
        let id = match wanted {
            Wanted::Task(id) => id,
            Wanted::Next { list, tags } => {
                list.as_ref().map(|list| self.tables.writable_list(reach, list)).transpose()?;
                let filter = Filter { list, tags, ..Filter::default() };
                let reach = self.tables.writable_part(reach)?;
                match self.tables.first_ready(&reach, &filter)? {
                    Some(id) => id,
                    None => return self.why_none(&reach, &filter).map(ClaimOutcome::Nothing),
                }
            }
            Wanted::Renewal(shown) => {
                let old = self.tables.writable_task(reach, shown.task)?;
                let task = claims::renew(&old, shown, self.actor, lease, self.now)?;
                return Ok(ClaimOutcome::Claimed(Box::new(self.update(
                    &old,
                    task,
                    Some(Action::Renewed),
                )?)));
            }
        };
        let old = self.tables.writable_task(reach, id)?;
        if old.head.is_ready() && self.tables.is_runners(&old.head) {
            return Ok(ClaimOutcome::Nothing(format!(
                "{id} is tagged `agent` in a list with a runtime, so the runner takes it"
            )));
        }
        Ok(match claims::claim(&old, self.actor, secret, lease, self.now) {
            Ok(mut task) => {
                // If the lease expires, the task is queued in nobody's name.
                task.join_chain(self.actor.depth);
                ClaimOutcome::Claimed(Box::new(self.update(&old, task, Some(Action::Claimed))?))
            }
            Err(reason) => ClaimOutcome::Nothing(reason),
        })
    }

    pub fn finish_task(&mut self, id: TaskId, finish: Finish) -> Result<Task, Error> {
        let old = self.tables.writable_task(&self.actor.reach, id)?;
        let (status, result) = (finish.status, finish.result.clone());
        match claims::finish(&old, finish, self.actor, self.now)? {
            Some(_) if self.defers_finish(&old, status, result)? => Ok(old),
            Some(task) => self.update(&old, task, Some(Action::Finished)),
            None => Ok(old),
        }
    }

    /// Renews or ends the lease that is first in line, if its time has come.
    pub fn review_lease(&mut self, connected: &Connected, due: Timestamp) -> Result<bool, Error> {
        let Some((_, id)) = self.tables.next_review()?.filter(|(at, _)| *at <= due) else {
            return Ok(false);
        };
        let old = self.tables.task(id)?;
        let claim = old
            .head
            .claim
            .as_ref()
            .ok_or_else(|| Error::Storage(format!("{id} has a lease but no claim")))?;
        // A run's claim ends only with the run, and is never handed to anyone else.
        let run =
            old.run.as_ref().and_then(|it| it.active).map(|id| self.tables.run(id)).transpose()?;
        let is_held =
            connected.has(claim.caller) || run.flatten().is_some_and(|it| old.is_held_by(&it));
        let (task, action) = claims::review(&old, claim, is_held, self.now);
        self.update(&old, task, action).map(|_| true)
    }

    /// Tells an agent whether to wait, look elsewhere or stop.
    fn why_none(&self, reach: &Reach, Filter { list, tags, .. }: &Filter) -> Result<String, Error> {
        let ready_in =
            |list: Option<&ListId>| self.tables.size_of(ready_scopes(list, reach).iter().flatten());
        let count = |status| {
            self.tables.size_of(&Facet::across(list.as_ref(), reach, |list| {
                Facet::scope(list, Some(status))
            }))
        };
        let (ready, place) = (
            ready_in(list.as_ref())?,
            list.as_ref().map_or("any list".to_owned(), |list| format!("`{list}`")),
        );
        let mut reason = format!(
            "no task {}is ready in {place}: {} blocked, {} running, {} manual",
            if tags.is_empty() { "" } else { "with those tags " },
            count(Status::Queued)? - ready,
            count(Status::Running)?,
            count(Status::Manual)?,
        );
        for (number, which) in [
            (
                ready,
                match (tags.is_empty(), self.tables.runner.read().is_empty()) {
                    (true, _) => "for the runner",
                    (false, true) => "without those tags",
                    (false, false) => "without those tags, or for the runner",
                },
            ),
            (ready_in(None)? - ready, "in other lists, which listId \"*\" includes"),
        ] {
            if number > 0 {
                reason += &format!("; {number} ready {which}");
            }
        }
        Ok(reason)
    }
}

impl Writing<'_> {
    pub fn next_review(&self) -> Result<Option<(Timestamp, TaskId)>, Error> {
        let first = self.leases.first()?.map(|(key, _)| key.value());
        Ok(first.map(|(at, id)| (Timestamp::from_millisecond(at).unwrap_or_default(), TaskId(id))))
    }
}
