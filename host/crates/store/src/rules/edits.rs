//! Creating and changing a task.

use jiff::Timestamp;

use super::fields;
use crate::{
    Actor, MAX_TITLE, NewTask, Refusal, Status, Task, TaskEdit, TaskHead, TaskId, TaskList,
};

/// Links are the caller's to resolve.
pub fn create(id: TaskId, new: NewTask, list: &TaskList, actor: &Actor, now: Timestamp) -> Task {
    let created_by = new.created_by.unwrap_or_else(|| actor.name.clone());
    let mut head = TaskHead::new(id, new.list, new.title, created_by, now);
    let commit_type = new.commit_type.filter(|it| !it.trim().is_empty());
    head.commit_type =
        commit_type.or_else(|| list.default_commit_type.clone()).unwrap_or(head.commit_type);
    head.status = if new.queued { Status::Queued } else { Status::Manual };
    (head.tags, head.priority) = (new.tags, new.priority);
    Task { head, description: new.description, result: None, waiting_for: None, run: None }
}

pub fn edit(old: &Task, edit: TaskEdit, now: Timestamp) -> Result<Task, Refusal> {
    if let Some(seen) = edit.if_version.filter(|seen| *seen != old.head.version) {
        return Err(Refusal::Stale { seen, current: Box::new(old.clone()) });
    }
    ensure_not_running(&old.head)?;
    let mut task = next_version(old, now);
    let head = &mut task.head;
    replace(&mut head.list, edit.list);
    replace(&mut head.title, edit.title);
    replace(&mut head.commit_type, edit.commit_type);
    replace(&mut head.tags, edit.tags);
    replace(&mut head.priority, edit.priority);
    replace(&mut head.depends_on, edit.depends_on);
    replace(&mut head.parent, edit.parent);
    replace(&mut task.description, edit.description);
    match edit.status {
        Some(Status::Running) => return Err(Refusal::CannotSetRunning),
        Some(status) => {
            task.head.unvetted &= status != Status::Queued;
            settle_on(&mut task, status, edit.result);
        }
        None => {}
    }
    fields::task(task)
}

/// `None` if it is cancelled already.
pub fn cancel(old: &Task, now: Timestamp) -> Result<Option<Task>, Refusal> {
    match old.head.status {
        Status::Cancelled => Ok(None),
        Status::Done => Err(Refusal::AlreadyDone(old.head.id)),
        _ => {
            let mut task = next_version(old, now);
            settle_on(&mut task, Status::Cancelled, None);
            Ok(Some(task))
        }
    }
}

pub fn ensure_not_running(task: &TaskHead) -> Result<(), Refusal> {
    match &task.claim {
        Some(claim) => Err(Refusal::Running(task.id, claim.by.clone())),
        None => Ok(()),
    }
}

pub fn next_version(old: &Task, now: Timestamp) -> Task {
    let mut task = old.clone();
    task.head.version += 1;
    task.head.updated_at = now.max(old.head.updated_at);
    task
}

/// Gives a task any status but running, on someone's word.
pub fn settle_on(task: &mut Task, status: Status, result: Option<String>) {
    let head = &mut task.head;
    let reason = result.as_deref().map(|result| fields::excerpt(result, MAX_TITLE));
    head.failure_reason =
        reason.or(head.failure_reason.take()).filter(|_| status == Status::Failed);
    (head.status, head.claim, head.expiries) = (status, None, 0);
    replace(&mut task.result, result.map(Some));
}

pub fn replace<T>(field: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *field = value;
    }
}
