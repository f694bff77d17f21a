//! Schedules. A firing and its task are one write, so a crash neither loses nor repeats one.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond as milliseconds;
use redb::{ReadableTable, ReadableTableMetadata};
use serde::{Deserialize, Serialize};

use super::inbox::NoteKind;
use super::{Run, RunState};
use crate::records::{decode, encode};
use crate::rules::timing::{self, Timing};
use crate::rules::{self, AGENT_TAG, edits};
use crate::tables::{Tables, Transaction};
use crate::writes::{Arrivals, Operation};
use crate::{
    Action, Actor, Error, ListId, NewTask, Parcel, Pending, Priority, Reach, Reader, Refusal,
    Status, Store, Task, TaskId,
};

const MAX_SCHEDULES: u64 = 1000;
const MAX_FAILURES: u8 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub id: String,
    pub list: ListId,
    pub title: String,
    pub description: String,
    pub priority: Priority,
    pub commit_type: Option<String>,
    pub timing: Timing,
    pub time_zone: String,
    /// `None` while it is paused.
    #[serde(with = "milliseconds::optional")]
    pub next: Option<Timestamp>,
    /// Unless someone paused it.
    pub paused_because: Option<String>,
    #[serde(with = "milliseconds::optional")]
    pub last_firing: Option<Timestamp>,
    pub last_task: Option<TaskId>,
    /// Of the last task's run, once that has ended: its outcome and turns.
    pub last_run: Option<(Status, u32)>,
    /// The one that started last, which may have resumed an older task.
    pub(super) latest_run: Option<u64>,
    pub failures: u8,
    /// Of the deepest run that has changed it since anyone else did.
    depth: u8,
}

/// `None` leaves a field as it is.
pub struct ScheduleEdit {
    pub id: String,
    pub list: Option<ListId>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub priority: Option<Priority>,
    pub commit_type: Option<String>,
    pub timing: Option<Timing>,
    pub time_zone: Option<String>,
    pub enabled: Option<bool>,
    /// For a new one.
    pub default_list: ListId,
    pub default_zone: String,
}

impl Schedule {
    fn task(&self) -> NewTask {
        NewTask {
            list: self.list.clone(),
            title: self.title.clone(),
            created_by: Some(format!("schedule {}", self.id)),
            description: self.description.clone(),
            queued: true,
            tags: vec![AGENT_TAG.to_owned()],
            commit_type: self.commit_type.clone(),
            priority: self.priority,
            depends_on: Vec::new(),
            parent: None,
            request_key: None,
            reference: None,
        }
    }
}

impl<T: Transaction> Tables<T> {
    fn all_schedules(&self) -> Result<Vec<Schedule>, Error> {
        self.schedules.iter()?.map(|entry| decode(entry?.1.value())).collect()
    }

    /// The one that added the task, if it still exists.
    pub(super) fn schedule_of(&self, state: &RunState) -> Result<Option<Schedule>, Error> {
        state.schedule.as_ref().map_or(Ok(None), |id| self.find_schedule(id))
    }

    fn find_schedule(&self, id: &str) -> Result<Option<Schedule>, Error> {
        self.schedules.get(id.trim())?.map(|record| decode(record.value())).transpose()
    }

    fn schedule(&self, reach: &Reach, id: &str) -> Result<Schedule, Error> {
        let schedule = self.find_schedule(id)?.filter(|it| reach.sees(&it.list));
        Ok(schedule.ok_or_else(|| Refusal::NoSuchSchedule(rules::excerpt(id, 100)))?)
    }
}

impl Reader {
    pub fn schedule(&self, id: &str) -> Result<Schedule, Error> {
        self.0.schedule(self.reach(), id)
    }

    /// By id.
    pub fn schedules(&self) -> Result<Vec<Schedule>, Error> {
        Ok(self.0.all_schedules()?.into_iter().filter(|it| self.reach().sees(&it.list)).collect())
    }
}

impl Store {
    pub fn set_schedule(&self, actor: Actor, edit: ScheduleEdit) -> Pending<Schedule> {
        self.writer.submit(actor, |operation| operation.set_schedule(edit))
    }

    pub fn delete_schedule(&self, actor: Actor, id: String) -> Pending<()> {
        self.writer.submit(actor, move |operation| {
            let reach = &operation.actor.reach;
            let schedule = operation.tables.schedule(reach, &id)?;
            reach.check_write(&schedule.list)?;
            operation.changes.has_runner_news = true;
            Ok(operation.tables.schedules.remove(&*schedule.id).map(drop)?)
        })
    }

    /// With `only_if_due`, a schedule that has been changed meanwhile is left alone. The result has no
    /// task if the last one is not finished.
    pub fn fire(&self, actor: Actor, id: String, only_if_due: bool) -> Pending<Option<Task>> {
        self.writer.submit(actor, move |operation| operation.fire(&id, only_if_due))
    }
}

impl Operation<'_, '_> {
    fn set_schedule(&mut self, edit: ScheduleEdit) -> Result<Schedule, Error> {
        let (id, reach) = (rules::name("scheduleId", &edit.id)?, &self.actor.reach);
        let old = self.tables.find_schedule(&id)?;
        let is_retimed = old.as_ref().is_none_or(|old| {
            edit.timing.iter().any(|it| *it != old.timing)
                || edit.time_zone.iter().any(|it| *it != old.time_zone)
        });
        let is_on = edit.enabled.unwrap_or(old.as_ref().is_none_or(|it| it.next.is_some()));
        let mut it = match old {
            Some(old) if !reach.sees(&old.list) => return Err(Refusal::ScheduleTaken(id).into()),
            Some(old) => reach.check_write(&old.list).map(|()| old)?,
            None if self.tables.schedules.len()? >= MAX_SCHEDULES => {
                return Err(
                    Refusal::TooMany { field: "schedules", limit: MAX_SCHEDULES as usize }.into()
                );
            }
            None => {
                let (title, description, priority, commit_type, next, paused_because) =
                    Default::default();
                let (last_firing, last_task, last_run, failures, depth) = Default::default();
                let timing = edit
                    .timing
                    .clone()
                    .filter(|_| edit.title.is_some())
                    .ok_or(Refusal::IncompleteSchedule)?;
                let (list, time_zone) = (edit.default_list, edit.default_zone);
                Schedule {
                    id,
                    list,
                    title,
                    description,
                    priority,
                    commit_type,
                    timing,
                    time_zone,
                    next,
                    paused_because,
                    last_firing,
                    last_task,
                    last_run,
                    latest_run: None,
                    failures,
                    depth,
                }
            }
        };
        edits::replace(&mut it.list, edit.list);
        edits::replace(&mut it.title, edit.title);
        edits::replace(&mut it.description, edit.description);
        edits::replace(&mut it.priority, edit.priority);
        edits::replace(&mut it.commit_type, edit.commit_type.map(Some));
        edits::replace(&mut it.timing, edit.timing);
        edits::replace(&mut it.time_zone, edit.time_zone);
        self.draft_firing(reach, &it)?;
        if is_on && !self.tables.runner.read().contains_key(&it.list) {
            return Err(Refusal::NoRuntime(it.list).into());
        }
        let next = timing::next(&it.timing, &it.time_zone, self.now, self.now)?;
        if is_on && it.next.is_none() {
            (it.failures, it.paused_because) = (0, None);
        }
        it.next = it.next.filter(|_| !is_retimed).or(Some(next)).filter(|_| is_on);
        it.depth = if self.actor.depth == 0 { 0 } else { it.depth.max(self.actor.depth) };
        self.write_schedule(&it).map(|()| it)
    }

    /// Checks all that a firing could be refused for.
    fn draft_firing(&self, reach: &Reach, schedule: &Schedule) -> Result<Task, Error> {
        let (list, id) = (
            self.tables.writable_list(reach, &schedule.list)?,
            TaskId(self.tables.last_id()?.0 + 1),
        );
        Ok(rules::task(edits::create(id, schedule.task(), &list, self.actor, self.now))?)
    }

    fn fire(&mut self, id: &str, only_if_due: bool) -> Result<Option<Task>, Error> {
        let mut schedule = self.tables.schedule(Reach::ALL, id)?;
        if let Some(due) = schedule.next.filter(|due| *due <= self.now) {
            let next = timing::next(&schedule.timing, &schedule.time_zone, due, self.now);
            (schedule.next, schedule.paused_because) =
                (next.clone().ok(), next.err().map(|why| why.to_string()));
        } else if only_if_due {
            return Ok(None);
        }
        if let Some(last) =
            schedule.last_task.map(|id| self.tables.find_head(id)).transpose()?.flatten()
            && (matches!(last.status, Status::Queued | Status::Running)
                || self.tables.run_state(last.id)?.is_some_and(|it| it.active.is_some()))
        {
            return self.write_schedule(&schedule).map(|()| None);
        }
        let (mut task, mut arrivals) =
            (self.draft_firing(Reach::ALL, &schedule)?, Arrivals::default());
        let id = task.head.id;
        task.run.get_or_insert_default().schedule = Some(schedule.id.clone());
        task.continue_chain(schedule.depth);
        arrivals.expect(id, Status::Queued, None);
        self.insert(&mut [Parcel::of(task)], &mut arrivals, Action::Created)?;
        self.finish_arrivals(arrivals)?;
        (schedule.last_firing, schedule.last_task, schedule.last_run) =
            (Some(self.now), Some(id), None);
        self.write_schedule(&schedule)?;
        self.tables.task(id).map(Some)
    }

    pub(super) fn note_scheduled_run(&mut self, id: &str, run: &Run) -> Result<(), Error> {
        let Some(mut schedule) =
            self.tables.find_schedule(id)?.filter(|it| it.last_task == Some(run.task))
        else {
            return Ok(());
        };
        // A firing that is resumed and fails again is still one failure.
        let had_failed = matches!(
            schedule.last_run.replace((run.outcome, run.spent.turns)),
            Some((Status::Failed, _))
        );
        match run.outcome {
            Status::Failed if !had_failed => {
                schedule.failures = schedule.failures.saturating_add(1)
            }
            Status::Done => schedule.failures = 0,
            _ => {}
        }
        if schedule.failures >= MAX_FAILURES && schedule.next.take().is_some() {
            let why = format!(
                "it failed {MAX_FAILURES} times in a row; find out why, then run `pegboard schedule resume {id}`"
            );
            self.post(
                NoteKind::Failure,
                Run::name(run.id),
                format!("the schedule `{id}` is paused: {why}"),
                Some(run.task),
            )?;
            schedule.paused_because = Some(why);
        }
        self.write_schedule(&schedule)
    }

    /// They would run tasks that nobody here has asked for.
    pub(crate) fn pause_restored_schedules(&mut self) -> Result<(), Error> {
        for mut schedule in self.tables.all_schedules()? {
            if schedule.next.take().is_some() {
                let why = format!(
                    "it was restored; `pegboard schedule resume {}` turns it on",
                    schedule.id
                );
                let text = format!("the schedule `{}` is paused: {why}", schedule.id);
                self.post(NoteKind::Approval, self.actor.name.clone(), text, None)?;
                schedule.paused_because = Some(why);
                self.write_schedule(&schedule)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_schedule(&mut self, schedule: &Schedule) -> Result<(), Error> {
        self.changes.has_runner_news = true;
        Ok(self.tables.schedules.insert(&*schedule.id, &*encode(schedule)?).map(drop)?)
    }
}
