//! `[profiles.NAME]`: who may call what.

use std::collections::{BTreeMap, BTreeSet};

use pegboard_store::{ListId, Reach};
use serde::Deserialize;

use super::diagnosis::Conflict;
use super::server::ServerEntry;
use super::{Config, EntryKey, Name};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [profiles.NAME]")]
pub struct ProfileEntry {
    pub allowed_tools: Option<Vec<String>>,
    pub auto_approve: Vec<String>,
    pub auto_deny: Vec<String>,
    pub otherwise: Option<Otherwise>,
    pub runtime: Option<Name>,
    pub lists: Option<BTreeSet<ListId>>,
    may_launch: Option<Vec<Name>>,
    pub servers: BTreeMap<EntryKey, ServerEntry>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Otherwise {
    #[default]
    Allow,
    Ask,
    Deny,
}

impl Config {
    pub fn reach_of(&self, name: &Name, profile: &ProfileEntry) -> Reach {
        let may_launch = |other: &Name| {
            other == name
                || profile.may_launch.as_ref().map_or(name.is_default(), |it| it.contains(other))
        };
        let barred =
            self.lists.iter().filter(|(_, list)| list.profile.iter().any(|it| !may_launch(it)));
        Reach {
            visible: profile.lists.clone(),
            read_only: barred.map(|(id, _)| id.clone()).collect(),
        }
    }

    pub(super) fn check_profile_names(&self) -> Result<(), Conflict> {
        let of_lists = self.lists.iter().flat_map(|(id, list)| {
            list.profile.iter().map(move |name| (["lists", id.as_str(), "profile"], name))
        });
        let of_profiles = self.profiles.iter().flat_map(|(own, profile)| {
            let names = profile.may_launch.iter().flatten();
            names.map(move |name| (["profiles", own.as_str(), "may_launch"], name))
        });
        match of_lists.chain(of_profiles).find(|(_, name)| !self.profiles.contains_key(*name)) {
            Some((place, name)) => Err(Conflict::new(&place, no_such_profile(name))),
            None => Ok(()),
        }
    }
}

pub fn no_such_profile(name: &Name) -> String {
    format!(
        "there is no profile `{name}`; correct the name, or add [profiles.{name}] to pegboard.toml"
    )
}
