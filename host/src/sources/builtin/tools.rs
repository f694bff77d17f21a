//! The doc comments here are what models read.

use anyhow::{Result, anyhow, ensure};
use pegboard_store::{Filter, ListId, NewTask, TaskEdit, TaskList};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::values::{AnyStatus, Id, List, Rank, SettableStatus};
use super::views::{ListView, PageView, TaskView};
use super::{BuiltinTool, Effect, Handler, define};
use crate::gateway::Caller;
use crate::operations::Operations;
use crate::tool::{Outcome, ToolSpec};

const DEFAULT_LIMIT: u64 = 50;
const MAX_LIMIT: u64 = 500;

pub fn all() -> Vec<(ToolSpec, Handler)> {
    vec![
        define::<ListTaskLists>(),
        define::<AddTaskList>(),
        define::<AddTask>(),
        define::<GetTask>(),
        define::<ListTasks>(),
        define::<UpdateTask>(),
        define::<UpdateTaskStatus>(),
        define::<SetTaskTags>(),
        define::<ListTags>(),
        define::<DeleteTask>(),
    ]
}

/// Lists the task lists.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListTaskLists {}

impl BuiltinTool for ListTaskLists {
    const NAME: &str = "list_task_lists";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        let lists = operations.lists()?;
        Ok(Outcome::of(&json!({"lists": lists.iter().map(ListView::from).collect::<Vec<_>>()})))
    }
}

/// Creates a task list, usually one for each project.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AddTaskList {
    id: List,
    name: Option<String>,
    default_commit_type: Option<String>,
}

impl BuiltinTool for AddTaskList {
    const NAME: &str = "add_task_list";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        let name = self.name.unwrap_or_else(|| self.id.0.to_string());
        let list = TaskList { id: self.id.0, name, default_commit_type: self.default_commit_type };
        Ok(Outcome::of(&ListView::from(&operations.add_list(list).await?)))
    }
}

/// Adds a task, to your default list unless you give listId. It is `manual` (parked) unless queued.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AddTask {
    title: String,
    list_id: Option<List>,
    description: Option<String>,
    created_by: Option<String>,
    queue_immediately: Option<bool>,
    tags: Option<Vec<String>>,
    /// feat, fix, chore, ...
    commit_type: Option<String>,
    /// 0 is highest; default 2
    priority: Option<Rank>,
}

impl BuiltinTool for AddTask {
    const NAME: &str = "add_task";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let list = self.list_id.map(|it| it.0).or_else(|| operations.default_list(caller));
        let new = NewTask {
            list: list.unwrap_or_else(ListId::inbox),
            title: self.title,
            created_by: self.created_by.unwrap_or_else(|| caller.name().to_owned()),
            description: self.description.unwrap_or_default(),
            queued: self.queue_immediately.unwrap_or_default(),
            tags: self.tags.unwrap_or_default(),
            commit_type: self.commit_type,
            priority: self.priority.map(|it| it.0).unwrap_or_default(),
        };
        Ok(Outcome::of(&TaskView::from(&operations.add_task(new).await?)))
    }
}

/// Returns a whole task by its id, such as T-42.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct GetTask {
    task_id: Id,
}

impl BuiltinTool for GetTask {
    const NAME: &str = "get_task";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        Ok(Outcome::of(&TaskView::from(&operations.task(self.task_id.0)?)))
    }
}

/// Lists short rows of the tasks that match every filter, oldest first. For more, pass nextCursor
/// as cursor.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ListTasks {
    /// Default: your list. * is all lists
    list_id: Option<String>,
    status: Option<AnyStatus>,
    tags: Option<Vec<String>>,
    created_by: Option<String>,
    /// Default 50
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: Option<u64>,
    cursor: Option<String>,
}

impl BuiltinTool for ListTasks {
    const NAME: &str = "list_tasks";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let list = match self.list_id.as_deref() {
            None => operations.default_list(caller),
            Some("*") => None,
            Some(id) => {
                Some(id.parse().map_err(|error| anyhow!("`listId` is not valid: {error}"))?)
            }
        };
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        ensure!(
            (1..=MAX_LIMIT).contains(&limit),
            "`limit` must be from 1 to {MAX_LIMIT}; use `cursor` for further pages"
        );
        let after = self.cursor.filter(|it| !it.is_empty()).map(|it| it.parse()).transpose();
        let after =
            after.map_err(|_| anyhow!("`cursor` must be the nextCursor of an earlier page"))?;
        let filter = Filter {
            list,
            status: self.status.map(|it| it.0),
            tags: self.tags.unwrap_or_default(),
            created_by: self.created_by,
        };
        Ok(Outcome::of(&PageView::from(&operations.tasks(&filter, after, limit as usize)?)))
    }
}

/// Changes the given fields of a task and leaves the others. tags replaces the whole set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct UpdateTask {
    task_id: Id,
    title: Option<String>,
    description: Option<String>,
    commit_type: Option<String>,
    tags: Option<Vec<String>>,
    priority: Option<Rank>,
    list_id: Option<List>,
}

impl BuiltinTool for UpdateTask {
    const NAME: &str = "update_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        let Self { task_id, title, description, commit_type, tags, priority, list_id } = self;
        let (priority, list) = (priority.map(|it| it.0), list_id.map(|it| it.0));
        edit(
            operations,
            task_id,
            TaskEdit {
                list,
                title,
                description,
                commit_type,
                tags,
                priority,
                ..TaskEdit::default()
            },
        )
        .await
    }
}

/// Sets a task's status, and optionally its result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct UpdateTaskStatus {
    task_id: Id,
    status: SettableStatus,
    result: Option<String>,
}

impl BuiltinTool for UpdateTaskStatus {
    const NAME: &str = "update_task_status";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        edit(
            operations,
            self.task_id,
            TaskEdit { status: Some(self.status.0), result: self.result, ..TaskEdit::default() },
        )
        .await
    }
}

/// Replaces a task's tags. New names are created, and [] clears them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct SetTaskTags {
    task_id: Id,
    tags: Vec<String>,
}

impl BuiltinTool for SetTaskTags {
    const NAME: &str = "set_task_tags";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        edit(operations, self.task_id, TaskEdit { tags: Some(self.tags), ..TaskEdit::default() })
            .await
    }
}

async fn edit(operations: &Operations, id: Id, edit: TaskEdit) -> Result<Outcome> {
    Ok(Outcome::of(&TaskView::from(&operations.edit_task(id.0, edit).await?)))
}

/// Lists every tag.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListTags {}

impl BuiltinTool for ListTags {
    const NAME: &str = "list_tags";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        Ok(Outcome::of(&json!({"tags": operations.tags()?})))
    }
}

/// Deletes a task for good. To keep a record, set it to cancelled instead.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct DeleteTask {
    task_id: Id,
}

impl BuiltinTool for DeleteTask {
    const NAME: &str = "delete_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, _: &Caller) -> Result<Outcome> {
        operations.delete_task(self.task_id.0).await?;
        Ok(Outcome::of(&json!({"deleted": true, "id": self.task_id})))
    }
}
