use anyhow::{Result, ensure};
use pegboard_store::{ClaimOutcome, Finish, Wanted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::values::{Claim, FinalStatus, Id, ListOrAll};
use crate::sources::builtin::views::TaskView;
use crate::sources::builtin::{BuiltinTool, Effect};
use crate::tool::Outcome;

/// Takes the next ready task, or the one with taskId, so that no other agent gets it. Returns
/// {task, claimId}, or {task: null, reason}. End with finish_task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ClaimTask {
    task_id: Option<Id>,
    /// Default: your list. * is all lists
    list_id: Option<ListOrAll>,
    tags: Option<Vec<String>>,
    /// Default 1800. Unless it is renewed in time, the task is queued again. Over stdio it renews itself
    #[schemars(range(min = 1, max = 86_400))]
    lease_seconds: Option<u64>,
    /// Renews this claim instead
    claim_id: Option<Claim>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Claimed<'a> {
    task: TaskView<'a>,
    claim_id: Option<String>,
}

impl BuiltinTool for ClaimTask {
    const NAME: &str = "claim_task";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let wanted = match (self.claim_id, self.task_id) {
            (Some(Claim(claim)), id) => {
                ensure!(
                    id.is_none_or(|id| id.0 == claim.task),
                    "`claimId` is for {}; leave out `taskId`",
                    claim.task
                );
                Wanted::Renewal(claim)
            }
            (None, Some(id)) => Wanted::Task(id.0),
            (None, None) => Wanted::Next {
                list: self.list_id.map_or_else(|| Some(operations.working_list(caller)), |it| it.0),
                tags: self.tags.unwrap_or_default(),
            },
        };
        Ok(match operations.claim_task(caller, wanted, self.lease_seconds).await? {
            ClaimOutcome::Claimed(task) => Outcome::of(&Claimed {
                task: TaskView::from(&*task),
                claim_id: task.head.claim_id().map(|it| it.to_string()),
            }),
            ClaimOutcome::Nothing(reason) => Outcome::of(&json!({"task": null, "reason": reason})),
        })
    }
}

/// Ends your claim on a task: done, failed, or queued to give it back. Say what happened in result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FinishTask {
    task_id: Id,
    claim_id: Option<Claim>,
    status: FinalStatus,
    result: Option<String>,
}

impl BuiltinTool for FinishTask {
    const NAME: &str = "finish_task";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let finish = Finish {
            claim: self.claim_id.map(|it| it.0),
            status: self.status.0,
            result: self.result,
        };
        Ok(Outcome::of(&TaskView::from(
            &operations.finish_task(caller, self.task_id.0, finish).await?,
        )))
    }
}

/// Cancels a task, also a running one. Tasks that depend on it stay blocked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CancelTask {
    task_id: Id,
}

impl BuiltinTool for CancelTask {
    const NAME: &str = "cancel_task";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        Ok(Outcome::of(&TaskView::from(&operations.cancel_task(caller, self.task_id.0).await?)))
    }
}
