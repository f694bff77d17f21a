//! One type for each tool. The doc comments on them and their fields are what models read, and
//! the tools that need no runtime must together stay within 9,000 bytes of the list.

mod adding;
mod claiming;
mod editing;
mod reading;
mod running;
mod scheduling;

use super::{Handler, define};
use crate::tool::ToolSpec;

pub fn all() -> Vec<(ToolSpec, Handler)> {
    vec![
        define::<reading::ListTaskLists>(),
        define::<adding::AddTaskList>(),
        define::<adding::AddTask>(),
        define::<reading::GetTask>(),
        define::<reading::ListTasks>(),
        define::<editing::UpdateTask>(),
        define::<editing::UpdateTaskStatus>(),
        define::<editing::SetTaskTags>(),
        define::<reading::ListTags>(),
        define::<editing::DeleteTask>(),
        define::<adding::AddTasks>(),
        define::<claiming::ClaimTask>(),
        define::<claiming::FinishTask>(),
        define::<claiming::CancelTask>(),
        define::<adding::AddComment>(),
        define::<running::RunTaskNow>(),
        define::<running::ResumeTask>(),
        define::<scheduling::ListSchedules>(),
        define::<scheduling::GetSchedule>(),
        define::<scheduling::SetSchedule>(),
        define::<scheduling::DeleteSchedule>(),
        define::<running::Notify>(),
        define::<running::RequestPermission>(),
    ]
}
