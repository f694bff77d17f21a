//! What each field may hold.

use std::collections::HashSet;

use unicase::UniCase;

use crate::{Refusal, Task, TaskId, TaskList};

/// The tag that always exists.
pub const AGENT_TAG: &str = "agent";
pub const MAX_TITLE: usize = 1 << 10;
/// For a description, result or comment.
pub const MAX_TEXT: usize = 1 << 20;
pub const MAX_NAME: usize = 256;
pub const MAX_TAGS: usize = 100;
pub const MAX_LINKS: usize = 1000;
pub const MAX_BATCH: usize = 1000;

pub fn list(list: TaskList) -> Result<TaskList, Refusal> {
    let commit_type = list.default_commit_type.map(|it| name("defaultCommitType", &it));
    Ok(TaskList {
        name: name("name", &list.name)?,
        default_commit_type: commit_type.transpose()?,
        id: list.id,
    })
}

/// Checks every field that a caller or a file can set, and brings it to its stored form.
pub fn task(mut task: Task) -> Result<Task, Refusal> {
    let head = &mut task.head;
    head.title = line("title", &head.title, MAX_TITLE)?;
    head.created_by = name("createdBy", &head.created_by)?;
    head.commit_type = name("commitType", &head.commit_type)?;
    head.tags = tags(&head.tags)?;
    head.depends_on = dependencies(&head.depends_on)?;
    within("description", &task.description, MAX_TEXT)?;
    within("result", task.result.as_deref().unwrap_or_default(), MAX_TEXT)?;
    Ok(task)
}

pub fn comment(text: &str) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        Err(Refusal::Blank("text"))
    } else {
        within("text", text, MAX_TEXT)
    }
}

/// Drops blanks, and repeats that differ only in case.
pub fn tags(names: &[String]) -> Result<Vec<String>, Refusal> {
    let mut seen = HashSet::new();
    let names = names.iter().filter(|it| !it.trim().is_empty() && seen.insert(fold(it)));
    at_most("tags", MAX_TAGS, names)?.into_iter().map(|it| name("tags", it)).collect()
}

fn dependencies(ids: &[TaskId]) -> Result<Vec<TaskId>, Refusal> {
    let mut seen = HashSet::new();
    at_most("dependsOn", MAX_LINKS, ids.iter().copied().filter(|id| seen.insert(*id)))
}

/// The form in which two spellings of one tag are equal.
pub fn fold(tag: &str) -> String {
    UniCase::new(tag.trim()).to_folded_case()
}

pub fn name(field: &'static str, value: &str) -> Result<String, Refusal> {
    line(field, value, MAX_NAME)
}

/// The start of a long text, marked as such.
pub fn excerpt(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(bytes)])
    }
}

pub fn within(field: &'static str, value: &str, limit: usize) -> Result<(), Refusal> {
    let length = value.len();
    if length > limit { Err(Refusal::TooLong { field, length, limit }) } else { Ok(()) }
}

fn line(field: &'static str, value: &str, limit: usize) -> Result<String, Refusal> {
    match value.trim() {
        "" => Err(Refusal::Blank(field)),
        value => within(field, value, limit).map(|()| value.to_owned()),
    }
}

fn at_most<T>(
    field: &'static str,
    limit: usize,
    items: impl Iterator<Item = T>,
) -> Result<Vec<T>, Refusal> {
    let items: Vec<_> = items.take(limit + 1).collect();
    if items.len() > limit { Err(Refusal::TooMany { field, limit }) } else { Ok(items) }
}
