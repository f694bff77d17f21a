use anyhow::Result;
use pegboard_store::{Error, Refusal, TaskEdit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::values::{Id, IdOrNone, List, Rank, SettableStatus};
use crate::sources::builtin::views::TaskView;
use crate::sources::builtin::{BuiltinTool, Effect};
use crate::tool::Outcome;

/// Changes the given fields of a task that is not running. tags and dependsOn replace the whole set.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UpdateTask {
    task_id: Id,
    /// Refuses the edit if the task's version is no longer this
    if_version: Option<u64>,
    title: Option<String>,
    description: Option<String>,
    commit_type: Option<String>,
    tags: Option<Vec<String>>,
    priority: Option<Rank>,
    depends_on: Option<Vec<Id>>,
    /// An empty string removes the parent
    parent_id: Option<IdOrNone>,
    list_id: Option<List>,
}

impl BuiltinTool for UpdateTask {
    const NAME: &str = "update_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let change = TaskEdit {
            if_version: self.if_version,
            list: self.list_id.map(|it| it.0),
            title: self.title,
            description: self.description,
            commit_type: self.commit_type,
            tags: self.tags,
            priority: self.priority.map(|it| it.0),
            depends_on: self.depends_on.map(|ids| ids.into_iter().map(|it| it.0).collect()),
            parent: self.parent_id.map(|it| it.0),
            ..TaskEdit::default()
        };
        edit(operations, caller, self.task_id, change).await
    }
}

/// Sets the status of a task that is not running, and optionally its result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct UpdateTaskStatus {
    task_id: Id,
    status: SettableStatus,
    result: Option<String>,
}

impl BuiltinTool for UpdateTaskStatus {
    const NAME: &str = "update_task_status";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let change =
            TaskEdit { status: Some(self.status.0), result: self.result, ..TaskEdit::default() };
        edit(operations, caller, self.task_id, change).await
    }
}

/// Replaces a task's tags. New names are created, and [] clears them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SetTaskTags {
    task_id: Id,
    tags: Vec<String>,
}

impl BuiltinTool for SetTaskTags {
    const NAME: &str = "set_task_tags";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        edit(
            operations,
            caller,
            self.task_id,
            TaskEdit { tags: Some(self.tags), ..TaskEdit::default() },
        )
        .await
    }
}

async fn edit(
    operations: &Operations,
    caller: &Caller,
    id: Id,
    change: TaskEdit,
) -> Result<Outcome> {
    match &operations.edit_task(caller, id.0, change).await {
        Ok(task) => Ok(Outcome::of(&TaskView::from(task))),
        Err(error @ Error::Refused(Refusal::Stale { current, .. })) => Ok(Outcome {
            is_error: true,
            ..Outcome::of(&json!({"error": error.to_string(), "task": TaskView::from(&**current)}))
        }),
        Err(error) => Err(error.clone().into()),
    }
}

/// Deletes a task for good, which frees those that depend on it. To keep a record, use cancel_task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DeleteTask {
    task_id: Id,
}

impl BuiltinTool for DeleteTask {
    const NAME: &str = "delete_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        operations.delete_task(caller, self.task_id.0).await?;
        Ok(Outcome::of(&json!({"deleted": true, "id": self.task_id})))
    }
}
