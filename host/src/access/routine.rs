//! Which built-in tools are for whom, and what a run may do with them unasked.

use pegboard_store::TaskId;
use serde_json::Value;

use crate::tool::Arguments;

/// These are listed only where a runtime is configured.
pub const RUNNER_TOOLS: [&str; 7] = [
    "tasks__run_task_now",
    "tasks__resume_task",
    "tasks__list_schedules",
    "tasks__get_schedule",
    "tasks__set_schedule",
    "tasks__delete_schedule",
    "tasks__notify",
];

/// Whatever their arguments.
pub const UNASKED: [&str; 7] = [
    "tasks__list_task_lists",
    "tasks__get_task",
    "tasks__list_tasks",
    "tasks__list_tags",
    "tasks__list_schedules",
    "tasks__get_schedule",
    "tasks__notify",
];

/// Whether the call only adds manual tasks, or comments on or finishes the run's own.
pub fn is_routine(tool: &str, arguments: &Arguments, own: TaskId) -> bool {
    let Some(tool) = tool.strip_prefix("tasks__") else { return false };
    let Ok(arguments) = arguments.clone().parse::<Value>() else { return false };
    let is_manual = |task: &Value| {
        task.is_object() && matches!(task["queueImmediately"], Value::Null | Value::Bool(false))
    };
    match (tool, &arguments["taskId"]) {
        ("add_task", _) => is_manual(&arguments),
        ("add_tasks", _) => {
            arguments["tasks"].as_array().is_some_and(|tasks| tasks.iter().all(is_manual))
        }
        ("add_comment" | "finish_task", Value::String(id)) => id.parse() == Ok(own),
        ("add_comment" | "finish_task", id) => id.as_u64() == Some(own.0),
        _ => false,
    }
}
