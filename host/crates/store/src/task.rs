//! What the store keeps.
//!
//! postcard stores fields and variants by position, so the `Serialize` types here are the file
//! format; `records` says how to change them.

use std::fmt;

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond::required as milliseconds;
use serde::{Deserialize, Serialize};

use crate::{ClaimId, ListId, Refusal, RunState, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub head: TaskHead,
    pub description: String,
    pub result: Option<String>,
    /// Worked out when the task is read.
    #[serde(skip)]
    pub waiting_for: Option<String>,
    /// Kept in a record of its own, and not exported.
    #[serde(skip)]
    pub run: Option<Box<RunState>>,
}

/// A task without its long texts, which listings do not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskHead {
    pub id: TaskId,
    pub list: ListId,
    pub title: String,
    pub status: Status,
    pub tags: Vec<String>,
    pub priority: Priority,
    pub commit_type: String,
    pub created_by: String,
    #[serde(with = "milliseconds")]
    pub created_at: Timestamp,
    #[serde(with = "milliseconds")]
    pub updated_at: Timestamp,
    /// When it first came into a pegboard. With the id, this tells tasks of two homes apart.
    #[serde(with = "milliseconds")]
    pub added_at: Timestamp,
    pub version: u64,
    pub depends_on: Vec<TaskId>,
    pub parent: Option<TaskId>,
    /// May name a task that has been deleted.
    pub found_in: Option<TaskId>,
    /// A dependency is not done, or a subtask is unfinished.
    pub blocked: bool,
    /// There exactly while the task is running.
    pub claim: Option<Claim>,
    pub last_finish: Option<Finished>,
    /// Leases that ran out since someone last queued it.
    pub expiries: u8,
    pub failure_reason: Option<String>,
    pub comment_count: u64,
    /// Its id in another tracker, such as `beads:bd-1`.
    pub source: Option<String>,
    /// It came by import or restore, or from too long a chain of runs, and nobody here has queued it
    /// since. So it must not be run unattended.
    pub unvetted: bool,
}

impl TaskHead {
    /// A manual task with every default.
    pub fn new(
        id: TaskId,
        list: ListId,
        title: String,
        created_by: String,
        now: Timestamp,
    ) -> Self {
        Self {
            id,
            list,
            title,
            status: Status::Manual,
            tags: Vec::new(),
            priority: Priority::default(),
            commit_type: "chore".to_owned(),
            created_by,
            created_at: now,
            updated_at: now,
            added_at: now,
            version: 1,
            depends_on: Vec::new(),
            parent: None,
            found_in: None,
            blocked: false,
            claim: None,
            last_finish: None,
            expiries: 0,
            failure_reason: None,
            comment_count: 0,
            source: None,
            unvetted: false,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.status == Status::Queued && !self.blocked
    }

    /// Whether the runner could take it, if its list has a runtime.
    pub(crate) fn is_launchable(&self) -> bool {
        self.is_ready() && self.is_for_agent() && !self.unvetted
    }

    pub fn claim_id(&self) -> Option<ClaimId> {
        self.claim.as_ref().map(|claim| ClaimId { task: self.id, secret: claim.secret })
    }

    /// The name under which an import of pegboard's own export remembers it.
    pub(crate) fn exported_name(&self) -> String {
        format!("pegboard:{}@{}", self.id, self.added_at.as_millisecond())
    }

    /// The parent that waits for this task.
    pub(crate) fn holds_up(&self) -> Option<TaskId> {
        self.parent.filter(|_| !self.status.is_finished())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Manual,
    Queued,
    Running,
    Done,
    Failed,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Manual, Self::Queued, Self::Running, Self::Done, Self::Failed, Self::Cancelled];

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// 0 is the highest and 4 the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Priority(pub(crate) u64);

impl Priority {
    pub const ALL: [Self; 5] = [Self(0), Self(1), Self(2), Self(3), Self(4)];
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(2)
    }
}

impl TryFrom<u64> for Priority {
    type Error = Refusal;

    fn try_from(number: u64) -> Result<Self, Refusal> {
        Self::ALL.into_iter().find(|priority| priority.0 == number).ok_or(Refusal::InvalidPriority)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub secret: u64,
    pub by: String,
    /// See `Actor::id`.
    pub caller: u64,
    pub lease_seconds: u32,
    #[serde(with = "milliseconds")]
    pub since: Timestamp,
    #[serde(with = "milliseconds")]
    pub until: Timestamp,
    /// When the writer next looks at the lease: halfway, to renew it, and then at its end.
    #[serde(with = "milliseconds")]
    pub review_at: Timestamp,
}

/// Kept so that a repeated finish is recognised, even once the task has been claimed again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub secret: u64,
    pub caller: u64,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// Counts from 1 on each task.
    pub number: u64,
    pub author: String,
    #[serde(with = "milliseconds")]
    pub at: Timestamp,
    pub text: String,
}

/// One step of a task's history.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// The task's version afterwards.
    pub version: u64,
    #[serde(with = "milliseconds")]
    pub at: Timestamp,
    pub by: String,
    pub action: Action,
    pub changes: Vec<FieldChange>,
}

/// Long values are cut short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldChange {
    pub field: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Created,
    Imported,
    Edited,
    Claimed,
    Finished,
    Cancelled,
    Expired,
    // These are announced, but are no new version of the task.
    Commented,
    Renewed,
    Blocked,
    Unblocked,
    Deleted,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskList {
    pub id: ListId,
    pub name: String,
    pub default_commit_type: Option<String>,
}

impl TaskList {
    pub fn named_as(id: ListId) -> Self {
        Self { name: id.to_string(), id, default_commit_type: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    pub id: u64,
    /// The first spelling that was used.
    pub name: String,
}
