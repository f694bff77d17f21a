//! The JSON that the tools return. By default it stays far below the 25,000 tokens at which clients
//! cut a result off, and whatever is left out says how to get it.

use jiff::Timestamp;
use pegboard_store::{Comment, ListId, Page, Priority, Status, Task, TaskHead, TaskId, TaskList};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::values::Id;

pub const DEFAULT_ROWS: usize = 50;
pub const PAGE_BYTES: usize = 24_000;

/// Bytes of JSON for each part of a task.
#[derive(Clone, Copy)]
pub struct Budget {
    pub description: usize,
    pub result: usize,
    pub comments: usize,
    pub history: usize,
    /// For one of them alone.
    pub part: usize,
}

impl Budget {
    pub const DEFAULT: Self =
        Self { description: 16_000, result: 6000, comments: 8000, history: 2000, part: PAGE_BYTES };
    /// A result holds it twice, once escaped again, and may have 16 MiB.
    pub const FULL: Self = Self {
        description: 2 << 20,
        result: 2 << 20,
        comments: 1100 << 10,
        history: 200 << 10,
        part: 5 << 20,
    };
}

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
struct RowView<'a> {
    id: Id,
    list_id: &'a ListId,
    title: &'a str,
    status: Status,
    tags: &'a [String],
    priority: Priority,
    created_by: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claimed_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_for: Option<&'a str>,
}

impl<'a> RowView<'a> {
    fn new(task: &'a TaskHead, waiting_for: Option<&'a str>) -> Self {
        Self {
            id: Id(task.id),
            list_id: &task.list,
            title: &task.title,
            status: task.status,
            tags: &task.tags,
            priority: task.priority,
            created_by: &task.created_by,
            parent_id: task.parent.map(Id),
            claimed_by: task.claim.as_ref().map(|claim| &*claim.by),
            waiting_for,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskView<'a> {
    #[serde(flatten)]
    row: RowView<'a>,
    description: &'a str,
    commit_type: &'a str,
    created_at: Timestamp,
    updated_at: Timestamp,
    version: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    found_in: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lease_expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resume_count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment_count: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<String>,
}

impl<'a> TaskView<'a> {
    pub fn new(
        Task { head, description, result, waiting_for, run }: &'a Task,
        budget: Budget,
    ) -> Self {
        let mut truncated = Vec::new();
        let mut shorten = |part, text: &'a str, bytes| {
            let start = start_within(text, bytes);
            truncated.extend(
                (start.len() < text.len())
                    .then(|| how_to_read_on(head.id, part, start.len() as u64)),
            );
            start
        };
        Self {
            row: RowView::new(head, waiting_for.as_deref()),
            description: shorten("description", description, budget.description),
            commit_type: &head.commit_type,
            created_at: head.created_at,
            updated_at: head.updated_at,
            version: head.version,
            depends_on: head.depends_on.iter().copied().map(Id).collect(),
            found_in: head.found_in.map(Id),
            lease_expires_at: head.claim.as_ref().map(|claim| claim.until),
            result: result.as_deref().map(|result| shorten("result", result, budget.result)),
            failure_reason: head.failure_reason.as_deref(),
            source: head.source.as_deref(),
            session_id: run.as_ref().and_then(|it| Some(&*it.session.as_ref()?.id)),
            resume_count: run.as_ref().and_then(|it| it.last_run.and(Some(it.resume_count))),
            branch: run.as_ref().and_then(|it| it.branch.as_deref()),
            comment_count: Some(head.comment_count).filter(|count| *count > 0),
            truncated,
        }
    }
}

impl<'a> From<&'a Task> for TaskView<'a> {
    fn from(task: &'a Task) -> Self {
        Self::new(task, Budget::DEFAULT)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentView {
    pub id: u64,
    author: String,
    created_at: Timestamp,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<String>,
}

impl CommentView {
    pub fn new(
        task: TaskId,
        Comment { number, author, at, mut text }: Comment,
        bytes: usize,
    ) -> Self {
        let kept = start_within(&text, bytes).len();
        let truncated = (kept < text.len())
            .then(|| how_to_read_on(task, &format!("comment-{number}"), kept as u64));
        text.truncate(kept);
        Self { id: number, author, created_at: at, text, truncated }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageView {
    tasks: Vec<Box<RawValue>>,
    total: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    total_capped: bool,
    next_cursor: Option<String>,
}

impl PageView {
    /// Ends the page early if its rows are long.
    pub fn new(page: &Page, bytes: usize) -> Self {
        let rows = page
            .rows
            .iter()
            .map(|row| (row.cursor, RowView::new(&row.head, row.waiting_for.as_deref())));
        let (rows, is_cut) = take_within(bytes, rows);
        let next_cursor =
            rows.last().filter(|_| is_cut || page.has_more).map(|(cursor, _)| cursor.to_string());
        Self {
            tasks: rows.into_iter().map(|(_, row)| row).collect(),
            total: page.total,
            total_capped: page.total_capped,
            next_cursor,
        }
    }
}

/// As many values as fit, but at least one, as JSON with their keys. Also whether any is left.
pub fn take_within<K>(
    bytes: usize,
    items: impl Iterator<Item = (K, impl Serialize)>,
) -> (Vec<(K, Box<RawValue>)>, bool) {
    let (mut taken, mut used) = (Vec::new(), 0);
    for (key, value) in items {
        let json = to_raw_value(&value).expect("views are plain JSON");
        used += json.get().len();
        if used > bytes && !taken.is_empty() {
            return (taken, true);
        }
        taken.push((key, json));
    }
    (taken, false)
}

/// The longest start of a text that takes no more than this as a JSON string.
pub fn start_within(text: &str, bytes: usize) -> &str {
    const WIDEST_ESCAPE: usize = 6;
    if text.len() * WIDEST_ESCAPE <= bytes {
        return text;
    }
    let mut used = 0;
    let end = text.bytes().position(|byte| {
        used += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => WIDEST_ESCAPE,
            _ => 1,
        };
        used > bytes
    });
    &text[..text.floor_char_boundary(end.unwrap_or(text.len()))]
}

pub fn how_to_read_on(task: TaskId, part: &str, offset: u64) -> String {
    format!("there is more: call get_task with taskId {task}, part {part} and offset {offset}")
}
