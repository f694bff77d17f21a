//! The one merge of sources into a caller's tools.
//!
//! Invariant: nothing can replace, hide or remove the key `tasks`. What the policy hides is in no
//! list and has no route, so no name for it can be called.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;

use super::{Entry, Scope, Section, State, names};
use crate::access::policy::{Policy, Verdict};
use crate::config::EntryKey;
use crate::sources::Source;

/// Never changed: a new one takes its place. Views are built when first asked for.
pub struct ToolMap {
    entries: Vec<Entry>,
    policy: Arc<Policy>,
    merged: OnceLock<View>,
    /// For each entry.
    alone: Vec<OnceLock<View>>,
}

struct View {
    routes: HashMap<String, Arc<Route>>,
    listing: Listing,
    sections: [OnceLock<Arc<[Value]>>; 3],
}

#[derive(Clone)]
pub struct Listing {
    /// The tools, as an array.
    pub json: Bytes,
    /// What a session remembers, since abandoned ones would otherwise keep every old list.
    pub hash: blake3::Hash,
}

impl Listing {
    fn of(json: Bytes) -> Self {
        Self { hash: blake3::hash(&json), json }
    }
}

pub struct Route {
    pub source: Arc<dyn Source>,
    /// Of the tool in its source.
    pub position: usize,
    /// `KEY__TOOL`, never an alias.
    pub name: Arc<str>,
    pub verdict: Verdict,
}

impl ToolMap {
    /// `levels` rise in precedence: the profile's own servers, plugins, and global servers.
    pub fn merge(levels: [Vec<Entry>; 3], builtin: Entry, policy: Arc<Policy>) -> Self {
        let mut holders = BTreeMap::new();
        for entry in levels.into_iter().flatten().filter(|it| !it.key.is_reserved()) {
            let is_taken = holders.contains_key(&entry.key);
            match entry.state {
                State::Shadowed(_) => {}
                State::Disabled if is_taken => {}
                _ => drop(holders.insert(entry.key.clone(), entry)),
            }
        }
        let entries: Vec<_> = [builtin].into_iter().chain(holders.into_values()).collect();
        Self {
            alone: entries.iter().map(|_| OnceLock::new()).collect(),
            merged: OnceLock::new(),
            entries,
            policy,
        }
    }

    /// The holder of each key: the built-in server first, then by key.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key.as_str() == key)
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// `None` if the tool is hidden.
    pub fn judge(&self, tool: &str) -> Option<Verdict> {
        self.policy.judge(tool)
    }

    /// Whether the caller may know that the key is in use.
    pub fn shows_source(&self, key: &EntryKey) -> bool {
        let Some(entry) = self.entry(key.as_str()) else { return false };
        let Some(source) = entry.source().filter(|it| !it.tools().is_empty()) else {
            return self.policy.may_see_source(key);
        };
        let tools = source.tools().iter().map(|tool| &*tool.listed.name);
        let mut names = tools.chain([Section::Resources, Section::Prompts].map(Section::judged_as));
        names.any(|name| self.policy.sees(&names::qualified(key, name)))
    }

    pub fn listing(&self, scope: Scope) -> Listing {
        self.view(scope).map_or_else(|| Listing::of("[]".into()), |view| view.listing.clone())
    }

    pub fn route(&self, scope: Scope, name: &str) -> Option<Arc<Route>> {
        self.view(scope)?.routes.get(name).cloned()
    }

    /// Of plugins and servers.
    pub fn offered(&self, scope: Scope, section: Section) -> Arc<[Value]> {
        let Some(view) = self.view(scope) else { return Arc::default() };
        let gather = || {
            let is_seen =
                |it: &&Entry| self.policy.sees(&names::qualified(&it.key, section.judged_as()));
            let mut offered = Vec::new();
            for entry in self.entries.iter().filter(|it| it.is_in(scope)).filter(is_seen) {
                let catalog = entry.source().and_then(|source| source.catalog());
                for mut item in catalog.into_iter().flat_map(|it| it.items(section)).cloned() {
                    if scope.is_none() {
                        section.qualify(entry.key.as_str(), &mut item);
                    }
                    offered.push(item);
                }
            }
            offered.into()
        };
        view.sections[section as usize].get_or_init(gather).clone()
    }

    fn view(&self, scope: Scope) -> Option<&View> {
        let view = match scope {
            Some(key) => &self.alone[self.entries.iter().position(|it| it.key == *key)?],
            None => &self.merged,
        };
        Some(view.get_or_init(|| self.build_view(scope)))
    }

    fn build_view(&self, scope: Scope) -> View {
        let (mut routes, mut listed) = (HashMap::new(), Vec::new());
        for entry in self.entries.iter().filter(|it| it.is_in(scope)) {
            let Some(source) = entry.source() else { continue };
            for (position, spec) in source.tools().iter().enumerate() {
                let name = names::qualified(&entry.key, &spec.listed.name);
                let Some(verdict) = self.policy.judge(&name) else { continue };
                let route = Arc::new(Route {
                    source: source.clone(),
                    position,
                    name: name.as_str().into(),
                    verdict,
                });
                let mut tool = spec.listed.clone();
                if scope.is_none() {
                    tool.name = names::alias(&name).unwrap_or_else(|| name.clone()).into();
                    routes.entry(name).or_insert(route.clone());
                }
                // A tool that is named like another's alias must not be listed twice.
                if Arc::ptr_eq(routes.entry(tool.name.to_string()).or_insert(route.clone()), &route)
                {
                    listed.push(tool);
                }
            }
        }
        let listing =
            Listing::of(serde_json::to_vec(&listed).expect("tools are plain JSON").into());
        View { routes, listing, sections: Default::default() }
    }
}
