//! Unattended runs, and what starts and reports them.
//!
//! Invariant: a task has at most one run that has not ended, and that run holds its claim until the
//! task is cancelled or reported as failed.

mod ending;
pub mod inbox;
pub mod schedules;
mod starting;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use ending::RunEnding;
use jiff::fmt::serde::timestamp::millisecond as milliseconds;
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLock;
use redb::ReadableTable;
use serde::{Deserialize, Serialize};
pub use starting::{Launch, Started};

use crate::index::Facet;
use crate::records::{decode, encode};
use crate::rules::AGENT_TAG;
use crate::tables::{Detail, Tables, Transaction};
use crate::writes::Operation;
use crate::{Error, ListId, Reader, Status, Task, TaskHead, TaskId};

/// What the last run of a chain this long queues waits for the operator.
pub const MAX_DEPTH: u8 = 3;
/// And all those of the last day.
pub const RUNS_KEPT: u64 = 1000;
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The lists that have a runtime, each with what a ready task there is waiting for.
pub type RunnerLists = Arc<RwLock<BTreeMap<ListId, String>>>;

/// What the runner knows of a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunState {
    /// Of the deepest run that had a hand in queuing it, or 0.
    pub depth: u8,
    /// The one that added it.
    pub schedule: Option<String>,
    pub(crate) rush: Option<Rush>,
    /// The run that has not ended.
    pub active: Option<u64>,
    pub last_run: Option<u64>,
    pub resume_count: u32,
    pub session: Option<RunSession>,
    pub branch: Option<String>,
}

/// A place at the front of the queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rush {
    /// Its key in `rushed`. The highest goes first.
    pub number: u64,
    by_operator: bool,
    /// The message to resume with.
    resume: Option<String>,
}

/// What a resumed run goes on with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSession {
    pub id: String,
    pub runtime: String,
    pub dir: String,
    pub is_in_worktree: bool,
    pub first_run: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: u64,
    pub task: TaskId,
    pub runtime: String,
    pub profile: String,
    pub is_resumed: bool,
    /// 1 unless another run queued its task.
    pub depth: u8,
    #[serde(with = "milliseconds::required")]
    pub started_at: Timestamp,
    #[serde(with = "milliseconds::optional")]
    pub ended_at: Option<Timestamp>,
    /// The status that it left its task in.
    pub outcome: Status,
    pub failure_reason: Option<String>,
    pub spent: Spent,
    /// See `Actor::id`.
    pub caller: u64,
    /// What the agent said with `finish_task`.
    pub reported: Option<(Status, Option<String>)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub turns: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub dollars: Option<f64>,
}

impl TaskHead {
    pub fn is_for_agent(&self) -> bool {
        self.tags.iter().any(|tag| tag == AGENT_TAG)
    }
}

impl Task {
    /// A queued task that a run has touched continues that run's chain.
    pub(crate) fn continue_chain(&mut self, depth: u8) {
        if self.head.status == Status::Queued {
            self.join_chain(depth);
        }
    }

    pub(crate) fn join_chain(&mut self, depth: u8) {
        if depth > 0 {
            let state = self.run.get_or_insert_default();
            state.depth = state.depth.max(depth);
            self.head.unvetted |= state.depth >= MAX_DEPTH;
        }
    }

    /// Someone who is not a run has queued it.
    pub(crate) fn begin_chain(&mut self) {
        self.run.iter_mut().for_each(|state| state.depth = 0);
    }

    pub fn is_held_by(&self, run: &Run) -> bool {
        self.head.claim.as_ref().is_some_and(|claim| claim.caller == run.caller)
    }
}

impl<T: Transaction> Tables<T> {
    pub fn run_state(&self, id: TaskId) -> Result<Option<Box<RunState>>, Error> {
        self.details.get(Detail::RunState.key(id, 0))?.map(|it| decode(it.value())).transpose()
    }

    pub fn run(&self, id: u64) -> Result<Option<Run>, Error> {
        self.runs.get(id)?.map(|record| decode(record.value())).transpose()
    }

    /// Whether the runner, and not `claim_task`, takes it once it is ready.
    pub fn is_runners(&self, task: &TaskHead) -> bool {
        task.is_for_agent() && self.runner.read().contains_key(&task.list)
    }

    /// For a ready task.
    pub fn taker_of(&self, task: &TaskHead) -> Result<String, Error> {
        let id = task.id;
        Ok(match self.runner.read().get(&task.list).filter(|_| task.is_for_agent()) {
            None => "an agent to claim it".to_owned(),
            Some(_) if task.unvetted => {
                let why = if self.run_state(id)?.is_some_and(|it| it.depth >= MAX_DEPTH) {
                    format!("a chain of runs has reached depth {MAX_DEPTH}")
                } else {
                    "it was imported or restored".to_owned()
                };
                format!("the operator, because {why}: `pegboard task queue {id}` lets it run")
            }
            Some(reason) => reason.clone(),
        })
    }

    fn last_run_id(&self) -> Result<u64, Error> {
        Ok(self.runs.last()?.map_or(0, |(id, _)| id.value()))
    }
}

impl Reader {
    pub fn run(&self, id: u64) -> Result<Option<Run>, Error> {
        self.0.run(id)
    }

    /// Those of its dependencies, and of its subtasks that are done.
    pub fn branches_before(&self, task: &TaskHead) -> Result<Vec<String>, Error> {
        let subtasks = self.0.first_members(Facet::child_of(task.id), usize::MAX)?;
        let mut branches = Vec::new();
        for id in task.depends_on.iter().chain(&subtasks) {
            if self.0.head(*id)?.status == Status::Done {
                branches.extend(self.0.run_state(*id)?.and_then(|it| it.branch));
            }
        }
        Ok(branches)
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<impl DoubleEndedIterator<Item = Result<Run, Error>>, Error> {
        Ok(self.0.runs.iter()?.map(|entry| decode(entry?.1.value())))
    }

    /// When fewer than `most` runs will have started within a day.
    pub fn has_room_at(&self, most: u64) -> Result<Timestamp, Error> {
        let oldest =
            (self.0.last_run_id()? + 1).checked_sub(most).map(|id| self.0.run(id)).transpose()?;
        Ok(oldest.flatten().map_or(Timestamp::UNIX_EPOCH, |run| run.started_at + DAY))
    }
}

impl Operation<'_, '_> {
    pub(crate) fn write_run_state(
        &mut self,
        id: TaskId,
        old: Option<&RunState>,
        new: Option<&RunState>,
    ) -> Result<(), Error> {
        if let Some(rush) = old.and_then(|it| it.rush.as_ref()) {
            self.tables.rushed.remove(rush.number)?;
        }
        if let Some(state) = new {
            state
                .rush
                .as_ref()
                .map(|rush| self.tables.rushed.insert(rush.number, id.0))
                .transpose()?;
            self.tables.details.insert(Detail::RunState.key(id, 0), &*encode(state)?)?;
            self.must_commit = true;
        }
        Ok(())
    }

    fn write_run(&mut self, run: &Run) -> Result<(), Error> {
        self.must_commit = true;
        Ok(self.tables.runs.insert(run.id, &*encode(run)?).map(drop)?)
    }
}
