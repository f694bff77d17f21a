use anyhow::{Result, ensure};
use pegboard_store::{NewTask, TaskList};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::values::{Id, List, Name, Rank};
use crate::sources::builtin::views::{Budget, CommentView, ListView, TaskView};
use crate::sources::builtin::{BuiltinTool, Effect};
use crate::tool::Outcome;

/// Creates a task list, usually one for each project.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AddTaskList {
    id: List,
    name: Option<String>,
    default_commit_type: Option<String>,
}

impl BuiltinTool for AddTaskList {
    const NAME: &str = "add_task_list";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let name = self.name.unwrap_or_else(|| self.id.0.to_string());
        let list = TaskList { id: self.id.0, name, default_commit_type: self.default_commit_type };
        Ok(Outcome::of(&ListView::from(&operations.add_list(caller, list).await?)))
    }
}

/// Adds a task, to your default list unless you give listId.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AddTask {
    title: String,
    list_id: Option<List>,
    description: Option<String>,
    created_by: Option<String>,
    /// Lets agents claim it; else it is parked as manual
    queue_immediately: Option<bool>,
    tags: Option<Vec<String>>,
    /// feat, fix, chore, ...
    commit_type: Option<String>,
    /// 0 is highest; default 2
    priority: Option<Rank>,
    /// Tasks that must be done first
    depends_on: Option<Vec<Name>>,
    /// The parent waits for its subtasks
    parent_id: Option<Name>,
    /// A retry with the same key returns the first task
    request_key: Option<String>,
    // Only `add_tasks` lists it; the gateway refuses it elsewhere.
    #[serde(rename = "ref")]
    #[schemars(skip)]
    reference: Option<Name>,
}

impl AddTask {
    fn into_request(self, operations: &Operations, caller: &Caller) -> NewTask {
        NewTask {
            list: self.list_id.map_or_else(|| operations.working_list(caller), |it| it.0),
            title: self.title,
            created_by: self.created_by,
            description: self.description.unwrap_or_default(),
            queued: self.queue_immediately.unwrap_or_default(),
            tags: self.tags.unwrap_or_default(),
            commit_type: self.commit_type,
            priority: self.priority.map(|it| it.0).unwrap_or_default(),
            depends_on: self.depends_on.into_iter().flatten().map(Name::into_link).collect(),
            parent: self.parent_id.filter(|it| !it.0.is_empty()).map(Name::into_link),
            request_key: self.request_key,
            reference: self.reference.map(|it| it.0),
        }
    }
}

impl BuiltinTool for AddTask {
    const NAME: &str = "add_task";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let added =
            operations.add_tasks(caller, vec![self.into_request(operations, caller)]).await?;
        Ok(Outcome::of(&added.first().map(TaskView::from)))
    }
}

/// Adds a whole plan, all or none, and returns the ids in order. Each task has the fields of
/// add_task, and may have a ref that others name in dependsOn or parentId.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddTasks {
    #[schemars(schema_with = "plan_schema")]
    tasks: Vec<AddTask>,
}

/// That of `add_task`, with `ref` and without repeating the descriptions.
fn plan_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let mut task = generator.subschema_for::<AddTask>().to_value();
    task["properties"]["ref"] = generator.subschema_for::<Name>().into();
    let forget = |schema: &mut serde_json::Value| {
        schema.as_object_mut().map(|it| it.shift_remove("description"))
    };
    forget(&mut task);
    for property in task["properties"].as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
        forget(property);
    }
    schemars::json_schema!({"type": "array", "items": task})
}

impl BuiltinTool for AddTasks {
    const NAME: &str = "add_tasks";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        ensure!(!self.tasks.is_empty(), "`tasks` is empty; give at least one task");
        let plan =
            self.tasks.into_iter().map(|task| task.into_request(operations, caller)).collect();
        let ids: Vec<_> =
            operations.add_tasks(caller, plan).await?.iter().map(|task| Id(task.head.id)).collect();
        Ok(Outcome::of(&json!({"ids": ids})))
    }
}

/// Adds a comment to a task, also to a running one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AddComment {
    task_id: Id,
    text: String,
}

impl BuiltinTool for AddComment {
    const NAME: &str = "add_comment";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let comment = operations.add_comment(caller, self.task_id.0, self.text).await?;
        Ok(Outcome::of(&CommentView::new(self.task_id.0, comment, Budget::DEFAULT.comments)))
    }
}
