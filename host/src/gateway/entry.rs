//! A key, and how the source behind it stands.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Scope;
use crate::config::{EntryKey, Name};
use crate::sources::Source;
use crate::sources::upstream::Server;

#[derive(Clone)]
pub struct Entry {
    pub key: EntryKey,
    pub origin: Origin,
    pub state: State,
}

#[derive(Clone)]
pub enum Origin {
    Builtin,
    Plugin,
    /// With the profile whose own it is, and unless it is off, what runs it.
    Server(Option<Name>, Option<Arc<Server>>),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Builtin,
    Plugin,
    Server,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone)]
pub enum State {
    Ready(Arc<dyn Source>),
    Starting(Instant),
    Disabled,
    Failed(String),
    Shadowed(String),
}

impl Entry {
    pub fn kind(&self) -> Kind {
        match self.origin {
            Origin::Builtin => Kind::Builtin,
            Origin::Plugin => Kind::Plugin,
            Origin::Server(..) => Kind::Server,
        }
    }

    pub fn profile(&self) -> Option<&Name> {
        if let Origin::Server(profile, _) = &self.origin { profile.as_ref() } else { None }
    }

    pub fn server(&self) -> Option<&Arc<Server>> {
        if let Origin::Server(_, server) = &self.origin { server.as_ref() } else { None }
    }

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
