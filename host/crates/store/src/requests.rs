//! What callers ask of the store.

use std::sync::Arc;

use serde::Serialize;

use crate::{ClaimId, ListId, Priority, Reach, Status, Task, TaskId};

#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    /// Tells callers apart. A connection's must not come up again after a restart.
    pub id: u64,
    pub role: Role,
    pub reach: Arc<Reach>,
    /// For a run, its place in its chain. Else 0.
    pub depth: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// May finish any task.
    Operator,
    /// One client, which may finish what it claimed without showing the claim.
    Connection,
    /// Possibly several clients that share a key.
    Key,
}

impl Actor {
    pub fn operator(name: &str) -> Self {
        Self { name: name.to_owned(), id: 0, role: Role::Operator, reach: Arc::default(), depth: 0 }
    }
}

/// A retry under a `request_key` must serialize to the same bytes, so this is file format too.
#[derive(Clone, Debug, Serialize)]
pub struct NewTask {
    pub list: ListId,
    pub title: String,
    /// By default the actor's name.
    pub created_by: Option<String>,
    pub description: String,
    pub queued: bool,
    pub tags: Vec<String>,
    pub commit_type: Option<String>,
    pub priority: Priority,
    pub depends_on: Vec<Link>,
    pub parent: Option<Link>,
    #[serde(skip)]
    pub request_key: Option<String>,
    /// What other tasks of the plan call this one.
    #[serde(skip)]
    pub reference: Option<String>,
}

/// The `reference` of a task in the same plan, or else a task's id in any spelling.
#[derive(Clone, Debug, Serialize)]
pub struct Link(pub String);

/// `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct TaskEdit {
    pub if_version: Option<u64>,
    pub list: Option<ListId>,
    pub title: Option<String>,
    pub description: Option<String>,
    pub commit_type: Option<String>,
    pub tags: Option<Vec<String>>,
    pub priority: Option<Priority>,
    pub depends_on: Option<Vec<TaskId>>,
    pub parent: Option<Option<TaskId>>,
    pub status: Option<Status>,
    pub result: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ClaimRequest {
    pub wanted: Wanted,
    /// By default half an hour, or for a renewal the length that the lease had.
    pub lease_seconds: Option<u64>,
    /// A random number, for the claim's id.
    pub secret: u64,
}

#[derive(Clone, Debug)]
pub enum Wanted {
    /// The first ready task, in any list if none is given.
    Next {
        list: Option<ListId>,
        tags: Vec<String>,
    },
    Task(TaskId),
    Renewal(ClaimId),
}

#[derive(Debug)]
pub enum ClaimOutcome {
    Claimed(Box<Task>),
    /// With the reason.
    Nothing(String),
}

#[derive(Clone, Debug)]
pub struct Finish {
    pub claim: Option<ClaimId>,
    pub status: Status,
    pub result: Option<String>,
}
