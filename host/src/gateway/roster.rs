//! Every source and profile at one moment, from which each caller's tool map is merged.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use super::{Caller, Entry, ToolMap};
use crate::access::policy::Policy;
use crate::config::Name;

/// What the host decides.
#[derive(Clone, Default)]
pub struct Parts {
    pub plugins: Vec<Entry>,
    /// Global ones and profiles' own.
    pub servers: Vec<Entry>,
    /// By seat, the servers that stand differently for that caller than for the rest.
    pub personal: HashMap<u64, Vec<Entry>>,
    /// Each for connected clients, and for runs.
    pub policies: BTreeMap<Name, [Arc<Policy>; 2]>,
    pub operator_policy: Arc<Policy>,
}

/// Never changed: a new one takes its place. Maps are merged when first asked for.
pub struct Roster {
    pub builtin: Entry,
    pub parts: Parts,
    of_operator: Merged,
    by_profile: BTreeMap<Name, [Merged; 2]>,
    by_seat: HashMap<u64, Merged>,
}

type Merged = OnceLock<Arc<ToolMap>>;

impl Roster {
    pub fn new(builtin: Entry, parts: Parts) -> Self {
        Self {
            of_operator: Merged::new(),
            by_profile: parts
                .policies
                .keys()
                .map(|name| (name.clone(), Default::default()))
                .collect(),
            by_seat: parts.personal.keys().map(|seat| (*seat, Merged::new())).collect(),
            builtin,
            parts,
        }
    }

    /// The built-in server, then plugins, then servers.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        [&self.builtin].into_iter().chain(&self.parts.plugins).chain(&self.parts.servers)
    }

    /// The error is the name of a profile that no longer exists.
    pub fn map_for<'a>(&self, caller: &'a Caller) -> Result<&Arc<ToolMap>, &'a Name> {
        let (profile, side) = (caller.identity.profile.as_ref(), usize::from(caller.run.is_some()));
        let common = profile.map_or(Ok(&self.of_operator), |name| {
            self.by_profile.get(name).map(|it| &it[side]).ok_or(name)
        })?;
        Ok(self.by_seat.get(&caller.seat.id).unwrap_or(common).get_or_init(|| {
            let personal = self.parts.personal.get(&caller.seat.id).map_or(&[][..], Vec::as_slice);
            let servers_of = |owner: Option<&Name>| {
                let common = self.parts.servers.iter().filter(|it| it.profile() == owner);
                let own = |entry: &Entry| {
                    personal.iter().find(|it| it.key == entry.key && it.profile() == owner)
                };
                common.map(|entry| own(entry).unwrap_or(entry).clone()).collect()
            };
            let own_servers = profile.map(|name| servers_of(Some(name))).unwrap_or_default();
            let policy = profile
                .and_then(|name| self.parts.policies.get(name))
                .map_or(&self.parts.operator_policy, |it| &it[side]);
            let levels = [own_servers, self.parts.plugins.clone(), servers_of(None)];
            Arc::new(ToolMap::merge(levels, self.builtin.clone(), policy.clone()))
        }))
    }
}
