//! What only the operator can do. Orders come over the socket, and never with a key.

use std::sync::Arc;

use anyhow::{Result, ensure};
use pegboard_store::ListId;

use super::Host;
use crate::config::Name;
use crate::config::profile::no_such_profile;
use crate::transport::control::{Answer, Order};

impl Host {
    pub async fn obey(self: &Arc<Self>, order: Order) -> Result<Answer> {
        let approvals = &self.gateway.approvals;
        Ok(match order {
            Order::Inspect(key) => Answer::Plugin(self.inspect(&key).await?),
            Order::Restart(id) => self.restart_server(&id).map(|()| Answer::Done)?,
            Order::NewKey { name, profile, list } => {
                self.check_standing(Some(&profile), list.as_ref())?;
                Answer::Key(self.keys.issue(name, profile, list)?)
            }
            Order::Keys => Answer::Keys(self.keys.list()),
            Order::RevokeKey(name) => self.keys.revoke(&name).map(|()| Answer::Done)?,
            Order::Approvals => Answer::Approvals(approvals.waiting()),
            Order::Approve { id, always } => Answer::Decided(approvals.approve(&id, always)?),
            Order::Deny(id) => Answer::Decided(approvals.deny(&id)?),
            Order::Rules => Answer::Rules(approvals.rules()),
            Order::RevokeRule(id) => approvals.revoke_rule(&id).map(|()| Answer::Done)?,
            Order::WriteAudit => {
                self.gateway.audit.clone().catch_up().await;
                Answer::Done
            }
        })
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
