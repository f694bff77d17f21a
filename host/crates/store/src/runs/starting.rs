//! Which task runs next, and how its run begins.

use std::collections::BTreeMap;

use redb::ReadableTable;

use super::{DAY, RUNS_KEPT, Run, RunSession, RunState, Rush, Spent};
use crate::index::{Facet, Set};
use crate::records::decode;
use crate::rules::{self, AGENT_TAG, claims, edits};
use crate::tables::{Tables, Transaction};
use crate::writes::Operation;
use crate::{
    Action, Actor, Error, ListId, Pending, Priority, Reader, Refusal, Role, Status, Store, Task,
    TaskId,
};

/// How the tasks of a list are run.
#[derive(Clone)]
pub struct Launch {
    pub runtime: String,
    pub profile: String,
    /// Otherwise only what the operator has asked for starts.
    pub is_open: bool,
}

pub struct Started {
    pub task: Task,
    pub run: Run,
    /// The message, for a run that resumes.
    pub resume: Option<String>,
}

impl<T: Transaction> Tables<T> {
    /// With its own last run, which is still ending, or with another firing of its schedule.
    fn would_overlap(&self, state: Option<Box<RunState>>) -> Result<bool, Error> {
        let Some(state) = state else { return Ok(false) };
        let schedule = self.schedule_of(&state)?;
        let latest = schedule.and_then(|it| it.latest_run).map(|id| self.run(id)).transpose()?;
        Ok(state.active.is_some() || latest.flatten().is_some_and(|it| it.ended_at.is_none()))
    }

    fn next_to_run(&self, lists: &BTreeMap<ListId, Launch>) -> Result<Option<TaskId>, Error> {
        for entry in self.rushed.iter()?.rev() {
            let Task { head, run, .. } = self.task(TaskId(entry?.1.value()))?;
            let by_operator =
                run.as_ref().and_then(|it| it.rush.as_ref()).is_some_and(|it| it.by_operator);
            let may_start = lists.get(&head.list).is_some_and(|it| it.is_open || by_operator);
            if may_start && head.is_launchable() && !self.would_overlap(run)? {
                return Ok(Some(head.id));
            }
        }
        for priority in Priority::ALL {
            let open = lists.iter().filter(|(_, launch)| launch.is_open);
            let facets: Vec<_> = open.map(|(list, _)| Facet::launchable(list, priority)).collect();
            for id in self.members(&[Set::Any(&facets)], TaskId(0)) {
                if !self.would_overlap(self.run_state(id.clone()?)?)? {
                    return id.map(Some);
                }
            }
        }
        Ok(None)
    }
}

impl Reader {
    pub fn has_task_to_run(&self, lists: &BTreeMap<ListId, Launch>) -> Result<bool, Error> {
        Ok(self.0.next_to_run(lists)?.is_some())
    }
}

impl Store {
    /// Claims the next task for a run that calls as `actor`.
    pub fn start_run(
        &self,
        actor: Actor,
        lists: BTreeMap<ListId, Launch>,
        secret: u64,
    ) -> Pending<Option<Started>> {
        self.writer.submit(actor, move |operation| operation.start_run(&lists, secret))
    }

    /// Puts a task at the front, to run afresh.
    pub fn run_now(&self, actor: Actor, id: TaskId) -> Pending<Task> {
        self.writer.submit(actor, move |operation| {
            let old = operation.tables.writable_task(&operation.actor.reach, id)?;
            if matches!(old.head.status, Status::Done | Status::Cancelled) {
                return Err(Refusal::Over(id, old.head.status).into());
            }
            operation.rush(old, None)
        })
    }

    pub fn resume(&self, actor: Actor, id: TaskId, message: String, most: u32) -> Pending<Task> {
        self.writer.submit(actor, move |operation| {
            let old = operation.tables.writable_task(&operation.actor.reach, id)?;
            edits::ensure_not_running(&old.head)?;
            let state =
                old.run.as_ref().filter(|it| it.session.is_some()).ok_or(Refusal::NoSession(id))?;
            if state.resume_count >= most
                && state.rush.as_ref().is_none_or(|it| it.resume.is_none())
            {
                return Err(Refusal::ResumedEnough(id, most).into());
            }
            operation.rush(old, Some(message))
        })
    }

    /// Records what a resumed run needs. `None` leaves either as it is.
    pub fn note_session(
        &self,
        actor: Actor,
        run: &Run,
        session: Option<RunSession>,
        branch: Option<String>,
    ) -> Pending<()> {
        let (id, run) = (run.task, run.id);
        self.writer.submit(actor, move |operation| {
            let Some(old) = operation.tables.run_state(id)?.filter(|it| it.active == Some(run))
            else {
                return Ok(());
            };
            let mut state = old.clone();
            (state.session, state.branch) = (session.or(state.session), branch.or(state.branch));
            operation.write_run_state(id, Some(&old), Some(&state))
        })
    }
}

impl Operation<'_, '_> {
    fn rush(&mut self, old: Task, resume: Option<String>) -> Result<Task, Error> {
        let head = &old.head;
        edits::ensure_not_running(head)?;
        if !self.tables.runner.read().contains_key(&head.list) {
            return Err(Refusal::NoRuntime(head.list.clone()).into());
        }
        if head.blocked {
            return Err(Refusal::Blocked(head.id).into());
        }
        let mut task = edits::next_version(&old, self.now);
        edits::settle_on(&mut task, Status::Queued, None);
        task.head.unvetted = false;
        task.head.tags.extend((!head.is_for_agent()).then(|| AGENT_TAG.to_owned()));
        if self.actor.depth == 0 {
            task.begin_chain();
        }
        let number = self.tables.rushed.last()?.map_or(0, |(number, _)| number.value()) + 1;
        let state = task.run.get_or_insert_default();
        let unheard = state.rush.take().and_then(|it| it.resume);
        state.resume_count += u32::from(resume.is_some() && unheard.is_none());
        let resume =
            resume.map(|new| format!("{}\n\n{new}", unheard.unwrap_or_default()).trim().to_owned());
        rules::within("message", resume.as_deref().unwrap_or_default(), rules::MAX_TEXT)?;
        state.rush = Some(Rush { number, by_operator: self.actor.role == Role::Operator, resume });
        self.update(&old, rules::task(task)?, Some(Action::Edited))
    }

    fn start_run(
        &mut self,
        lists: &BTreeMap<ListId, Launch>,
        secret: u64,
    ) -> Result<Option<Started>, Error> {
        let Some(id) = self.tables.next_to_run(lists)? else { return Ok(None) };
        let (old, number) = (self.tables.task(id)?, self.tables.last_run_id()? + 1);
        let actor = Actor { name: Run::name(number), ..self.actor.clone() };
        let claimed = claims::claim(&old, &actor, secret, Some(claims::MAX_LEASE), self.now);
        let (Ok(mut task), Some(Launch { runtime, profile, .. })) =
            (claimed, lists.get(&old.head.list).cloned())
        else {
            return Ok(None);
        };
        let state = task.run.get_or_insert_default();
        let resume =
            state.rush.take().and_then(|rush| rush.resume).filter(|_| state.session.is_some());
        if resume.is_none() {
            (state.session, state.resume_count) = (None, 0);
        }
        (state.active, state.last_run) = (Some(number), Some(number));
        let run = Run {
            id: number,
            task: id,
            runtime,
            profile,
            is_resumed: resume.is_some(),
            depth: state.depth.saturating_add(1),
            started_at: self.now,
            ended_at: None,
            outcome: Status::Running,
            failure_reason: None,
            spent: Spent::default(),
            caller: actor.id,
            reported: None,
        };
        if let Some(mut schedule) = self.tables.schedule_of(state)? {
            schedule.latest_run = Some(number);
            self.write_schedule(&schedule)?;
        }
        self.write_run(&run)?;
        self.forget_old_runs(number)?;
        Ok(Some(Started { task: self.update(&old, task, Some(Action::Claimed))?, run, resume }))
    }

    fn forget_old_runs(&mut self, last: u64) -> Result<(), Error> {
        loop {
            let first = self
                .tables
                .runs
                .first()?
                .map(|(_, record)| decode::<Run>(record.value()))
                .transpose()?;
            let is_old = |run: &Run| {
                run.id + RUNS_KEPT <= last
                    && run.ended_at.is_some()
                    && run.started_at + DAY < self.now
            };
            let Some(run) = first.filter(is_old) else { return Ok(()) };
            self.tables.runs.remove(run.id)?;
        }
    }
}

impl Run {
    /// Under which the run with this id claims and calls.
    pub fn name(id: u64) -> String {
        format!("run-{id}")
    }
}
