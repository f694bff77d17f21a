//! `approvals`, `approve`, `deny` and `rules`.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use pegboard::access::approvals::{Approval, Rule};
use pegboard::control::{Answer, Order};
use pegboard::home::Home;
use pegboard::terminal::wholly_visible;
use serde::Serialize;
use serde_json::value::RawValue;

use super::client::order;
use super::output::{self, say};

#[derive(clap::Subcommand)]
pub enum RulesCommand {
    /// Ask again for the calls that a rule allowed
    Revoke { id: String },
}

pub fn show(home: &Home, json: bool) -> Result<()> {
    let Answer::Approvals(waiting) = order(home, Order::Approvals)? else {
        bail!("the host did not list the approvals")
    };
    if json {
        return output::json(&waiting.iter().map(as_json).collect::<Result<Vec<_>>>()?);
    }
    let rows = waiting.into_iter().map(
        |Approval { id, caller, via, profile, tool, arguments, .. }| {
            [id, format!("{caller} ({via})"), profile.to_string(), tool, wholly_visible(&arguments)]
        },
    );
    output::table_or(
        "no call is waiting for approval",
        ["ID", "CALLER", "PROFILE", "TOOL", "ARGUMENTS"],
        rows,
    )
}

/// With the arguments as an object.
fn as_json(approval: &Approval) -> Result<impl Serialize> {
    let mut members: BTreeMap<String, Box<RawValue>> =
        serde_json::from_str(&serde_json::to_string(approval)?)?;
    members.insert(
        "arguments".to_owned(),
        RawValue::from_string(wholly_visible(&approval.arguments))?,
    );
    Ok(members)
}

pub fn approve(home: &Home, id: String, always: bool) -> Result<()> {
    let Approval { caller, profile, tool, rule, .. } = decide(home, Order::Approve { id, always })?;
    say(format!("approved {tool} for {caller}"))?;
    if always {
        say(format!(
            "callers with the profile `{profile}` may now use {rule} unasked; see `pegboard rules`"
        ))?;
    }
    Ok(())
}

pub fn deny(home: &Home, id: String) -> Result<()> {
    let Approval { caller, tool, .. } = decide(home, Order::Deny(id))?;
    say(format!("denied {tool} for {caller}"))
}

fn decide(home: &Home, decision: Order) -> Result<Approval> {
    let Answer::Decided(approval) = order(home, decision)? else {
        bail!("the host did not confirm")
    };
    Ok(approval)
}

pub fn rules(home: &Home, json: bool, command: Option<RulesCommand>) -> Result<()> {
    if let Some(RulesCommand::Revoke { id }) = command {
        order(home, Order::RevokeRule(id))?;
        return say("the rule is revoked");
    }
    let Answer::Rules(rules) = order(home, Order::Rules)? else {
        bail!("the host did not list the rules")
    };
    if json {
        return output::json(&rules);
    }
    let rows = rules.into_iter().map(|Rule { id, profile, tool, created_at }| {
        [id, profile.to_string(), tool, output::time(created_at)]
    });
    output::table_or(
        "no rules are saved; `pegboard approve ID --always` saves one",
        ["ID", "PROFILE", "TOOL", "SAVED"],
        rows,
    )
}
