//! The JSON that the tools return.

use jiff::Timestamp;
use pegboard_store::{ListId, Page, Priority, Status, Task, TaskHead, TaskList};
use serde::Serialize;

use super::values::Id;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListView<'a> {
    id: &'a ListId,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_commit_type: Option<&'a str>,
}

impl<'a> From<&'a TaskList> for ListView<'a> {
    fn from(list: &'a TaskList) -> Self {
        Self {
            id: &list.id,
            name: &list.name,
            default_commit_type: list.default_commit_type.as_deref(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    id: Id,
    list_id: &'a ListId,
    title: &'a str,
    status: Status,
    tags: &'a [String],
    priority: Priority,
    created_by: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_for: Option<&'a str>,
}

impl<'a> From<&'a TaskHead> for Row<'a> {
    fn from(task: &'a TaskHead) -> Self {
        Self {
            id: Id(task.id),
            list_id: &task.list,
            title: &task.title,
            status: task.status,
            tags: &task.tags,
            priority: task.priority,
            created_by: &task.created_by,
            waiting_for: (task.status == Status::Queued).then_some("someone to work on it"),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskView<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    description: &'a str,
    commit_type: &'a str,
    created_at: Timestamp,
    updated_at: Timestamp,
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a str>,
}

impl<'a> From<&'a Task> for TaskView<'a> {
    fn from(Task { head, description, result }: &'a Task) -> Self {
        Self {
            row: head.into(),
            description,
            commit_type: &head.commit_type,
            created_at: head.created_at,
            updated_at: head.updated_at,
            version: head.version,
            result: result.as_deref(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageView<'a> {
    tasks: Vec<Row<'a>>,
    total: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    total_capped: bool,
    next_cursor: Option<Id>,
}

impl<'a> From<&'a Page> for PageView<'a> {
    fn from(page: &'a Page) -> Self {
        Self {
            tasks: page.tasks.iter().map(Row::from).collect(),
            total: page.total,
            total_capped: page.total_capped,
            next_cursor: page.tasks.last().filter(|_| page.has_more).map(|last| Id(last.id)),
        }
    }
}
