//! The one merge of sources into tools.
//!
//! Invariant: nothing can replace, hide or remove the key `tasks`.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Scope, names};
use crate::config::EntryKey;
use crate::sources::Source;

#[derive(Clone)]
pub struct Entry {
    pub key: EntryKey,
    pub kind: Kind,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Builtin,
    Plugin,
}

#[derive(Clone)]
pub enum State {
    Ready(Arc<dyn Source>),
    Starting(Instant),
    Disabled,
    Failed(String),
    Shadowed,
}

impl Entry {
    pub fn is_in(&self, scope: Scope) -> bool {
        scope.is_none_or(|key| *key == self.key)
    }

    pub fn source(&self) -> Option<&Arc<dyn Source>> {
        if let State::Ready(source) = &self.state { Some(source) } else { None }
    }

    pub fn starting_since(&self) -> Option<Instant> {
        if let State::Starting(since) = self.state { Some(since) } else { None }
    }
}

/// Never changed: a new one takes its place. Views are built when first asked for.
pub struct ToolMap {
    entries: Vec<Entry>,
    merged: OnceLock<View>,
    /// For each entry.
    alone: Vec<OnceLock<View>>,
}

struct View {
    /// To the position of the entry, and of the tool in it.
    routes: HashMap<String, (usize, usize)>,
    listing: Bytes,
}

impl ToolMap {
    pub fn merge(plugins: Vec<Entry>, builtin: Arc<dyn Source>) -> Self {
        let builtin =
            Entry { key: EntryKey::builtin(), kind: Kind::Builtin, state: State::Ready(builtin) };
        let plugins = plugins.into_iter().map(|entry| {
            if entry.key.is_reserved() { Entry { state: State::Shadowed, ..entry } } else { entry }
        });
        let entries: Vec<_> = [builtin].into_iter().chain(plugins).collect();
        Self {
            alone: entries.iter().map(|_| OnceLock::new()).collect(),
            merged: OnceLock::new(),
            entries,
        }
    }

    /// The built-in server first, then by key.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry that holds a key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.position(key).map(|position| &self.entries[position])
    }

    pub fn listing(&self, scope: Scope) -> Bytes {
        self.view(scope).map_or(Bytes::from_static(b"[]"), |view| view.listing.clone())
    }

    pub fn route(&self, scope: Scope, name: &str) -> Option<(Arc<dyn Source>, usize)> {
        let (entry, tool) = *self.view(scope)?.routes.get(name)?;
        Some((self.entries[entry].source()?.clone(), tool))
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.entries
            .iter()
            .position(|entry| entry.key.as_str() == key && !matches!(entry.state, State::Shadowed))
    }

    fn view(&self, scope: Scope) -> Option<&View> {
        let Some(key) = scope else {
            return Some(self.merged.get_or_init(|| self.build_view(None)));
        };
        let position = self.position(key.as_str())?;
        Some(self.alone[position].get_or_init(|| self.build_view(Some(position))))
    }

    fn build_view(&self, only: Option<usize>) -> View {
        let (mut routes, mut listed) = (HashMap::new(), Vec::new());
        for (position, entry) in
            self.entries.iter().enumerate().filter(|(it, _)| only.is_none_or(|only| only == *it))
        {
            for (index, spec) in
                entry.source().map_or(&[][..], |source| source.tools()).iter().enumerate()
            {
                let mut tool = spec.listed.clone();
                if only.is_none() {
                    let name = names::qualified(&entry.key, &tool.name);
                    tool.name = names::alias(&name).unwrap_or_else(|| name.clone()).into();
                    routes.entry(name).or_insert((position, index));
                }
                // A tool that is named like another's alias must not be listed twice.
                if *routes.entry(tool.name.to_string()).or_insert((position, index))
                    == (position, index)
                {
                    listed.push(tool);
                }
            }
        }
        View { routes, listing: serde_json::to_vec(&listed).expect("tools are plain JSON").into() }
    }
}
