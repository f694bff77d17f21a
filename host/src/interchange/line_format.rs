//! What a line of an export holds, and the store's item that it stands for.

use jiff::Timestamp;
use pegboard_store::{
    Action, Claim, Comment, Event, FieldChange, Finished, Item, Key, KeyKind, ListId, Parcel,
    Priority, Status, Task, TaskHead, TaskList,
};
use serde::{Deserialize, Serialize};

use crate::sources::builtin::Id;

pub const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "lowercase",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Line {
    Pegboard { version: u64, last_id: Id },
    List { id: ListId, name: String, default_commit_type: Option<String> },
    Tag { name: String },
    Task(Box<TaskLine>),
    Key { list_id: ListId, kind: KeyKind, name: String, task_id: Id, fingerprint: Hex },
    End,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaskLine {
    id: Id,
    list_id: ListId,
    title: String,
    description: String,
    status: Status,
    tags: Vec<String>,
    priority: Priority,
    commit_type: String,
    created_by: String,
    created_at: Timestamp,
    updated_at: Timestamp,
    added_at: Timestamp,
    version: u64,
    depends_on: Vec<Id>,
    parent_id: Option<Id>,
    found_in: Option<Id>,
    result: Option<String>,
    failure_reason: Option<String>,
    source: Option<String>,
    claim: Option<ClaimLine>,
    last_finish: Option<(Hex, Status)>,
    expiries: u8,
    comments: Vec<CommentLine>,
    history: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ClaimLine {
    secret: Hex,
    by: String,
    lease_seconds: u32,
    since: Timestamp,
    until: Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CommentLine {
    author: String,
    created_at: Timestamp,
    text: String,
}

/// A step of a task's history, as exports and tools show it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    version: u64,
    at: Timestamp,
    by: String,
    action: Action,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<FieldChange>,
}

impl From<Event> for Step {
    fn from(Event { version, at, by, action, changes }: Event) -> Self {
        Self { version, at, by, action, changes }
    }
}

/// Tools such as jq would round a 64-bit number.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Hex(u64);

impl From<Hex> for String {
    fn from(Hex(number): Hex) -> Self {
        format!("{number:016x}")
    }
}

impl TryFrom<String> for Hex {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}

impl From<Item> for Line {
    fn from(item: Item) -> Self {
        match item {
            Item::LastId(id) => Self::Pegboard { version: VERSION, last_id: Id(id) },
            Item::List(TaskList { id, name, default_commit_type }) => {
                Self::List { id, name, default_commit_type }
            }
            Item::Tag(name) => Self::Tag { name },
            Item::Task(parcel) => Self::Task(Box::new((*parcel).into())),
            Item::Key(Key { list, kind, name, task, fingerprint }) => Self::Key {
                list_id: list,
                kind,
                name,
                task_id: Id(task),
                fingerprint: Hex(fingerprint),
            },
            Item::End => Self::End,
        }
    }
}

impl From<Line> for Item {
    fn from(line: Line) -> Self {
        match line {
            Line::Pegboard { last_id, .. } => Self::LastId(last_id.0),
            Line::List { id, name, default_commit_type } => {
                Self::List(TaskList { id, name, default_commit_type })
            }
            Line::Tag { name } => Self::Tag(name),
            Line::Task(task) => Self::Task(Box::new((*task).into())),
            Line::Key { list_id, kind, name, task_id, fingerprint } => Self::Key(Key {
                list: list_id,
                kind,
                name,
                task: task_id.0,
                fingerprint: fingerprint.0,
            }),
            Line::End => Self::End,
        }
    }
}

impl From<Parcel> for TaskLine {
    fn from(
        Parcel { task: Task { head, description, result, .. }, comments, history }: Parcel,
    ) -> Self {
        Self {
            id: Id(head.id),
            list_id: head.list,
            title: head.title,
            description,
            status: head.status,
            tags: head.tags,
            priority: head.priority,
            commit_type: head.commit_type,
            created_by: head.created_by,
            created_at: head.created_at,
            updated_at: head.updated_at,
            added_at: head.added_at,
            version: head.version,
            depends_on: head.depends_on.into_iter().map(Id).collect(),
            parent_id: head.parent.map(Id),
            found_in: head.found_in.map(Id),
            result,
            failure_reason: head.failure_reason,
            source: head.source,
            claim: head.claim.map(|Claim { secret, by, lease_seconds, since, until, .. }| {
                ClaimLine { secret: Hex(secret), by, lease_seconds, since, until }
            }),
            last_finish: head.last_finish.map(|finish| (Hex(finish.secret), finish.status)),
            expiries: head.expiries,
            comments: comments
                .into_iter()
                .map(|Comment { author, at, text, .. }| CommentLine {
                    author,
                    created_at: at,
                    text,
                })
                .collect(),
            history: history.into_iter().map(Step::from).collect(),
        }
    }
}

impl From<TaskLine> for Parcel {
    /// Connections do not carry over, so claims and finishes belong to no caller.
    fn from(line: TaskLine) -> Self {
        let head = TaskHead {
            status: line.status,
            tags: line.tags,
            priority: line.priority,
            commit_type: line.commit_type,
            updated_at: line.updated_at,
            added_at: line.added_at,
            version: line.version,
            depends_on: line.depends_on.into_iter().map(|id| id.0).collect(),
            parent: line.parent_id.map(|id| id.0),
            found_in: line.found_in.map(|id| id.0),
            claim: line.claim.map(|ClaimLine { secret, by, lease_seconds, since, until }| Claim {
                secret: secret.0,
                by,
                caller: 0,
                lease_seconds,
                since,
                until,
                review_at: until,
            }),
            last_finish: line.last_finish.map(|(Hex(secret), status)| Finished {
                secret,
                caller: 0,
                status,
            }),
            expiries: line.expiries,
            failure_reason: line.failure_reason,
            source: line.source,
            ..TaskHead::new(line.id.0, line.list_id, line.title, line.created_by, line.created_at)
        };
        let comments = line.comments.into_iter().zip(1..);
        Self {
            task: Task {
                head,
                description: line.description,
                result: line.result,
                waiting_for: None,
                run: None,
            },
            comments: comments
                .map(|(CommentLine { author, created_at, text }, number)| Comment {
                    number,
                    author,
                    at: created_at,
                    text,
                })
                .collect(),
            history: line
                .history
                .into_iter()
                .map(|Step { version, at, by, action, changes }| Event {
                    version,
                    at,
                    by,
                    action,
                    changes,
                })
                .collect(),
        }
    }
}
