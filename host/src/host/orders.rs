//! What only the operator can do. Orders come over the socket, and never with a key.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pegboard_store::{Actor, ListId, Run, Status, TaskId};
use serde_json::json;

use super::Host;
use crate::OPERATOR;
use crate::config::Name;
use crate::config::profile::no_such_profile;
use crate::sources::builtin::run_views::{NoteView, RunView};
use crate::sources::builtin::views::TaskView;
use crate::transport::control::{Answer, Order};

impl Host {
    pub async fn obey(self: &Arc<Self>, order: Order) -> Result<Answer> {
        let (approvals, store) = (&self.gateway.approvals, self.operations.store());
        Ok(match order {
            Order::Inspect(key) => Answer::Plugin(self.inspect(&key).await?),
            Order::AwaitPlugin(key) => {
                self.await_plugin(&key).await;
                Answer::Status(self.status_now().await)
            }
            Order::Purge(key) => Answer::Purged(self.purge_plugin(&key).await?),
            Order::Restart(id) => self.restart_server(&id).map(|()| Answer::Done)?,
            Order::NewKey { name, profile, list } => {
                self.check_standing(Some(&profile), list.as_ref())?;
                Answer::Key(self.keys.issue(name, profile, list)?)
            }
            Order::ConsoleLink => Answer::Link(self.console_link().await?),
            Order::EndConsoleSessions => self.console.sign_ins.end(None).map(|()| Answer::Done)?,
            Order::Keys => Answer::Keys(self.keys.list()),
            Order::RevokeKey(name) => self.keys.revoke(&name).map(|()| Answer::Done)?,
            Order::Approvals => Answer::Approvals(approvals.waiting()),
            Order::Approve { id, always } => Answer::Decided(approvals.approve(&id, always)?),
            Order::Deny(id) => Answer::Decided(approvals.deny(&id)?),
            Order::Rules => Answer::Rules(approvals.rules()),
            Order::RevokeRule(id) => approvals.revoke_rule(&id).map(|()| Answer::Done)?,
            Order::Runs { task, limit } => {
                let mut runs = self.runs_of(task)?;
                runs.drain(..runs.len().saturating_sub(limit));
                Answer::View(json!(runs.iter().map(RunView::from).collect::<Vec<_>>()))
            }
            Order::Log(id) => {
                let (task, runs) = (store.read()?.task(id)?, self.runs_of(Some(id))?);
                let session =
                    &runs[runs.iter().rposition(|run| !run.is_resumed).unwrap_or_default()..];
                let is_due = task.head.status == Status::Queued && task.head.is_for_agent();
                let goes_on = is_due || session.iter().any(|run| run.ended_at.is_none());
                Answer::Log { runs: session.iter().map(|run| run.id).collect(), goes_on }
            }
            Order::Fire(id) => {
                let task = store.fire(Actor::operator(OPERATOR), id, false).await?;
                let task = task.context(
                    "its last task is not finished, and a schedule never overlaps itself",
                )?;
                Answer::View(json!(TaskView::from(&task)))
            }
            Order::Inbox => Answer::View(json!(
                store.read()?.notes_after(0)?.iter().map(NoteView::from).collect::<Vec<_>>()
            )),
            Order::ClearInbox(through) => store
                .clear_inbox(Actor::operator(OPERATOR), through)
                .await
                .map(|()| Answer::Done)?,
            Order::WriteAudit => {
                self.gateway.audit.clone().catch_up().await;
                Answer::Done
            }
        })
    }

    pub(crate) fn runs_of(&self, task: Option<TaskId>) -> Result<Vec<Run>> {
        let mut runs: Vec<_> = self.operations.read()?.runs()?.collect::<Result<_, _>>()?;
        runs.retain(|run| task.is_none_or(|id| id == run.task));
        Ok(runs)
    }

    /// Refuses a profile that does not exist, and a default list that it cannot see.
    pub fn check_standing(&self, profile: Option<&Name>, list: Option<&ListId>) -> Result<()> {
        if let Some(profile) = profile {
            ensure!(
                self.gateway.roster().parts.policies.contains_key(profile),
                no_such_profile(profile)
            );
        }
        if let Some(list) = list {
            self.operations
                .read()?
                .within(self.operations.reach_of(&profile.cloned()))
                .list(list)?;
        }
        Ok(())
    }
}
