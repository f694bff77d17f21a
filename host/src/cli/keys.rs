//! `key …`.

use anyhow::{Result, bail};
use pegboard::access::keys::KeyInfo;
use pegboard::config::Name;
use pegboard::control::{Answer, Order};
use pegboard::home::Home;
use pegboard_store::ListId;

use super::client::order;
use super::output::{self, remark, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a new key, which cannot be shown again
    New {
        /// The caller's name, in tasks, approvals and the audit trail
        name: Name,
        #[arg(long, value_name = "P", default_value_t)]
        profile: Name,
        /// Its default task list
        #[arg(long, value_name = "L")]
        list: Option<ListId>,
    },
    /// Show the keys that have been issued
    List {
        #[arg(long)]
        json: bool,
    },
    /// End a key, with its calls and streams
    Revoke { name: Name },
}

pub fn run(home: &Home, command: Command) -> Result<()> {
    match command {
        Command::New { name, profile, list } => say(issue(home, name, profile, list)?),
        Command::List { json: true } => output::json(&list(home)?),
        Command::List { .. } => {
            let rows =
                list(home)?.into_iter().map(|KeyInfo { name, profile, list, created_at }| {
                    [
                        name.to_string(),
                        profile.to_string(),
                        list.map(|it| it.to_string()).unwrap_or_default(),
                        output::time(created_at),
                    ]
                });
            output::table_or(
                "no keys are issued; `pegboard key new NAME` makes one",
                ["NAME", "PROFILE", "LIST", "CREATED"],
                rows,
            )
        }
        Command::Revoke { name } => {
            order(home, Order::RevokeKey(name.clone()))?;
            say(format!("the key `{name}` is revoked"))
        }
    }
}

pub fn issue(home: &Home, name: Name, profile: Name, list: Option<ListId>) -> Result<String> {
    let issued =
        format!("issued the key `{name}` with the profile `{profile}`; it is shown only this once");
    let Answer::Key(key) = order(home, Order::NewKey { name, profile, list })? else {
        bail!("the host gave no key")
    };
    remark(issued);
    Ok(key)
}

pub fn list(home: &Home) -> Result<Vec<KeyInfo>> {
    let Answer::Keys(keys) = order(home, Order::Keys)? else {
        bail!("the host did not list the keys")
    };
    Ok(keys)
}
