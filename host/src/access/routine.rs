//! Which built-in tools are for whom, and what a run may do with them unasked.

use std::collections::HashSet;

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
    let is_own = |id: &Value| {
        id.as_u64() == Some(own.0) || id.as_str().is_some_and(|id| id.parse() == Ok(own))
    };
    // A subtask holds its parent up, so it may not be given to just any task.
    let are_harmless = |tasks: &[Value]| {
        let refs: HashSet<_> = tasks
            .iter()
            .filter_map(|it| it["ref"].as_str())
            .filter(|it| it.parse::<TaskId>().is_err())
            .collect();
        tasks.iter().all(|task| {
            let parent = &task["parentId"];
            task.is_object()
                && matches!(task["queueImmediately"], Value::Null | Value::Bool(false))
                && (parent.is_null()
                    || is_own(parent)
                    || parent.as_str().is_some_and(|it| it.is_empty() || refs.contains(it)))
        })
    };
    match tool {
        "add_task" => are_harmless(std::slice::from_ref(&arguments)),
        "add_tasks" => arguments["tasks"].as_array().is_some_and(|tasks| are_harmless(tasks)),
        "add_comment" | "finish_task" => is_own(&arguments["taskId"]),
        _ => false,
    }
}
