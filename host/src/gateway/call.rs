use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Caller;
use crate::config::EntryKey;
use crate::tool::{Abilities, Answer, Members};

/// Takes the parameters of a `notifications/progress`, and puts in the client's token.
pub type Progress = Arc<dyn Fn(Value) + Send + Sync>;

/// What goes with a request besides its arguments.
pub struct Call {
    pub caller: Arc<Caller>,
    /// The plugins that wait for this call. None if a client made it.
    pub chain: Option<Chain>,
    pub client: Client,
    /// To the question that the source asked last time.
    pub answer: Option<Answer>,
}

/// The client behind a request. A plugin's call has the default.
#[derive(Clone, Default)]
pub struct Client {
    pub era: Option<Era>,
    pub abilities: Abilities,
    pub progress: Option<Progress>,
    pub log: Option<Log>,
    /// What its `_meta` holds that MCP does not define, such as a trace's id.
    pub meta: Members,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// The revisions that begin with `initialize`.
    Sessions,
    /// 2026-07-28.
    Stateless,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

#[derive(Clone)]
pub struct Log {
    pub level: Level,
    /// Takes the parameters of a `notifications/message`, of any level.
    pub send: Arc<dyn Fn(Value) + Send + Sync>,
}

#[derive(Clone)]
pub struct Chain {
    pub id: u64,
    pub keys: Vec<EntryKey>,
    /// For the operator. Those of a chain come one after another.
    waits: Arc<Mutex<Vec<Wait>>>,
}

/// From when, and once it is over, until when.
type Wait = (Instant, Option<Instant>);

/// A wait for the operator, until dropped.
pub struct Waiting<'a>(&'a Chain);

impl Chain {
    pub fn new(id: u64) -> Self {
        Self { id, keys: Vec::new(), waits: Arc::default() }
    }

    pub fn wait(&self) -> Waiting<'_> {
        self.waits.lock().push((Instant::now(), None));
        Waiting(self)
    }

    pub fn waits_begun(&self) -> usize {
        self.waits.lock().len()
    }

    /// The time in all waits but the first `skipped`.
    pub fn waited(&self, skipped: usize) -> Duration {
        let length = |(from, until): &Wait| until.unwrap_or_else(Instant::now) - *from;
        self.waits.lock().iter().skip(skipped).map(length).sum()
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some((_, until)) = self.0.waits.lock().last_mut() {
            *until = Some(Instant::now());
        }
    }
}

impl Call {
    pub fn by(caller: Arc<Caller>) -> Self {
        Self { caller, chain: None, client: Client::default(), answer: None }
    }
}
