use anyhow::{Context, Result};
use pegboard_store::NoteKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::run_views::NoteView;
use crate::sources::builtin::values::Id;
use crate::sources::builtin::views::TaskView;
use crate::sources::builtin::{BuiltinTool, Effect};
use crate::tool::Outcome;

/// Puts an unblocked manual, queued or failed task at the front of the runner's queue, to run afresh.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct RunTaskNow {
    task_id: Id,
}

impl BuiltinTool for RunTaskNow {
    const NAME: &str = "run_task_now";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        Ok(Outcome::of(&TaskView::from(&operations.run_task_now(caller, self.task_id.0).await?)))
    }
}

/// Continues the session of a task's last run, with the same tools and rules.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResumeTask {
    task_id: Id,
    /// What to tell its agent
    message: Option<String>,
}

impl BuiltinTool for ResumeTask {
    const NAME: &str = "resume_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let task = operations
            .resume_task(caller, self.task_id.0, self.message.unwrap_or_default())
            .await?;
        Ok(Outcome::of(&TaskView::from(&task)))
    }
}

/// Leaves a message in the operator's inbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    message: String,
}

impl BuiltinTool for Notify {
    const NAME: &str = "notify";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        Ok(Outcome::of(&NoteView::from(
            &operations.notify(caller, NoteKind::Message, self.message).await?,
        )))
    }
}

/// For Claude Code itself: asks whether it may use one of its own tools. It grants nothing.
#[derive(Deserialize, JsonSchema)]
pub struct RequestPermission {
    tool_name: String,
    #[schemars(with = "serde_json::Map<String, Value>")]
    input: Value,
}

impl BuiltinTool for RequestPermission {
    const NAME: &str = "request_permission";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, _: &Operations, caller: &Caller) -> Result<Outcome> {
        let gateway = caller
            .run
            .as_ref()
            .and_then(|it| it.gateway.upgrade())
            .context("only a run can ask")?;
        let answer = match gateway.judge_native(caller, &self.tool_name, &self.input).await {
            Ok(()) => json!({"behavior": "allow", "updatedInput": self.input}),
            Err(why) => json!({"behavior": "deny", "message": why}),
        };
        // Claude Code takes nothing but one block of text.
        Ok(Outcome::success(vec![crate::tool::Part::Text(answer.to_string())]))
    }
}
