//! What the store keeps, and the requests that change it.
//!
//! postcard stores fields and variants by position, so the `Serialize` types here are the file
//! format; `records` says how to change them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ListId, Refusal, TaskId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub head: TaskHead,
    pub description: String,
    pub result: Option<String>,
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
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    pub created_at: Timestamp,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    pub updated_at: Timestamp,
    pub version: u64,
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
}

/// 0 is the highest and 4 the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub struct Priority(u64);

impl Default for Priority {
    fn default() -> Self {
        Self(2)
    }
}

impl TryFrom<u64> for Priority {
    type Error = Refusal;

    fn try_from(number: u64) -> Result<Self, Refusal> {
        if number > 4 { Err(Refusal::InvalidPriority) } else { Ok(Self(number)) }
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

#[derive(Clone, Debug)]
pub struct NewTask {
    pub list: ListId,
    pub title: String,
    pub created_by: String,
    pub description: String,
    pub queued: bool,
    pub tags: Vec<String>,
    pub commit_type: Option<String>,
    pub priority: Priority,
}

/// `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct TaskEdit {
    pub list: Option<ListId>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub commit_type: Option<String>,
    pub tags: Option<Vec<String>>,
    pub priority: Option<Priority>,
    pub status: Option<Status>,
    pub result: Option<String>,
}
