//! The task rules, as pure functions: no clock and no disk.

use std::collections::HashSet;

use jiff::Timestamp;
use unicase::UniCase;

use crate::{NewTask, Refusal, Status, Task, TaskEdit, TaskHead, TaskId, TaskList};

const MAX_TITLE: usize = 1 << 10;
const MAX_TEXT: usize = 1 << 20;
const MAX_NAME: usize = 256;
const MAX_TAGS: usize = 100;

pub fn create_list(list: TaskList) -> Result<TaskList, Refusal> {
    let commit_type = list.default_commit_type.map(|it| line("defaultCommitType", &it, MAX_NAME));
    Ok(TaskList {
        name: line("name", &list.name, MAX_NAME)?,
        default_commit_type: commit_type.transpose()?,
        id: list.id,
    })
}

pub fn create(id: TaskId, new: NewTask, list: &TaskList, now: Timestamp) -> Result<Task, Refusal> {
    let commit_type = new.commit_type.as_deref().filter(|it| !it.trim().is_empty());
    let commit_type = commit_type.or(list.default_commit_type.as_deref()).unwrap_or("chore");
    let head = TaskHead {
        id,
        list: new.list,
        title: line("title", &new.title, MAX_TITLE)?,
        status: if new.queued { Status::Queued } else { Status::Manual },
        tags: tags(&new.tags)?,
        priority: new.priority,
        commit_type: line("commitType", commit_type, MAX_NAME)?,
        created_by: line("createdBy", &new.created_by, MAX_NAME)?,
        created_at: now,
        updated_at: now,
        version: 1,
    };
    Ok(Task { head, description: text("description", new.description)?, result: None })
}

pub fn edit(task: &Task, edit: TaskEdit, now: Timestamp) -> Result<Task, Refusal> {
    ensure_not_running(&task.head)?;
    if edit.status == Some(Status::Running) {
        return Err(Refusal::CannotSetRunning);
    }
    let mut task = task.clone();
    let head = &mut task.head;
    if let Some(list) = edit.list {
        head.list = list;
    }
    if let Some(title) = edit.title {
        head.title = line("title", &title, MAX_TITLE)?;
    }
    if let Some(commit_type) = edit.commit_type {
        head.commit_type = line("commitType", &commit_type, MAX_NAME)?;
    }
    if let Some(names) = edit.tags {
        head.tags = tags(&names)?;
    }
    if let Some(description) = edit.description {
        task.description = text("description", description)?;
    }
    if let Some(result) = edit.result {
        task.result = Some(text("result", result)?);
    }
    head.priority = edit.priority.unwrap_or(head.priority);
    head.status = edit.status.unwrap_or(head.status);
    head.version += 1;
    head.updated_at = now.max(head.updated_at);
    Ok(task)
}

pub fn ensure_not_running(task: &TaskHead) -> Result<(), Refusal> {
    if task.status == Status::Running { Err(Refusal::Running(task.id)) } else { Ok(()) }
}

/// Drops blanks, and repeats that differ only in case.
pub fn tags(names: &[String]) -> Result<Vec<String>, Refusal> {
    let mut seen = HashSet::new();
    let names = names.iter().filter(|name| !name.trim().is_empty() && seen.insert(fold(name)));
    let names = names.take(MAX_TAGS + 1).map(|name| line("tags", name, MAX_NAME));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    if names.len() > MAX_TAGS {
        return Err(Refusal::TooMany { field: "tags", limit: MAX_TAGS });
    }
    Ok(names)
}

/// The form in which two spellings of one tag are equal.
pub fn fold(tag: &str) -> String {
    UniCase::new(tag.trim()).to_folded_case()
}

pub fn creator(name: &str) -> Result<String, Refusal> {
    line("createdBy", name, MAX_NAME)
}

fn line(field: &'static str, value: &str, limit: usize) -> Result<String, Refusal> {
    match value.trim() {
        "" => Err(Refusal::Blank(field)),
        value => within(field, value, limit).map(|()| value.to_owned()),
    }
}

fn text(field: &'static str, value: String) -> Result<String, Refusal> {
    within(field, &value, MAX_TEXT).map(|()| value)
}

fn within(field: &'static str, value: &str, limit: usize) -> Result<(), Refusal> {
    let length = value.len();
    if length > limit { Err(Refusal::TooLong { field, length, limit }) } else { Ok(()) }
}
