//! The one path that every listing and call takes.

mod call;
mod caller;
mod catalog;
mod names;
mod tool_map;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub use call::{Call, Chain, Progress};
pub use caller::Caller;
pub use catalog::{Catalog, Section};
use rmcp::model::ErrorData;
use tokio::sync::watch;
use tokio::time::timeout_at;
pub use tool_map::{Entry, Kind, State, ToolMap};

use crate::config::EntryKey;
use crate::sources::Source;
use crate::tool::{Arguments, Outcome};

/// How long after a source began to start a client still waits for it. Many list only once.
pub const START_WAIT: Duration = Duration::from_secs(20);

/// Which sources a client addresses: all under prefixed names, or one under its own.
pub type Scope<'a> = Option<&'a EntryKey>;

pub struct Gateway {
    builtin: Arc<dyn Source>,
    map: watch::Sender<Arc<ToolMap>>,
}

impl Gateway {
    pub fn new(builtin: Arc<dyn Source>) -> Self {
        Self {
            map: watch::Sender::new(Arc::new(ToolMap::merge(Vec::new(), builtin.clone()))),
            builtin,
        }
    }

    pub fn set_plugins(&self, plugins: Vec<Entry>) {
        self.map.send_replace(Arc::new(ToolMap::merge(plugins, self.builtin.clone())));
    }

    pub fn map(&self) -> Arc<ToolMap> {
        self.map.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<ToolMap>> {
        self.map.subscribe()
    }

    /// The map, once the sources that `matter` have started or had `patience` to.
    pub async fn settled(
        &self,
        patience: Duration,
        matter: impl Fn(&Entry) -> bool,
    ) -> Arc<ToolMap> {
        let mut changes = self.subscribe();
        loop {
            let map = changes.borrow_and_update().clone();
            let starting = map
                .entries()
                .iter()
                .filter(|entry| matter(entry))
                .filter_map(Entry::starting_since);
            let Some(latest) = starting.max() else { return map };
            if timeout_at(latest + patience, changes.changed()).await.is_err() {
                return map;
            }
        }
    }

    /// The tools as a JSON array.
    pub async fn listing(&self, scope: Scope<'_>) -> Bytes {
        self.settled(START_WAIT, |entry| entry.is_in(scope)).await.listing(scope)
    }

    pub fn instructions(&self, caller: &Caller, scope: Scope) -> Option<String> {
        self.builtin.instructions(caller).filter(|_| scope.is_none_or(EntryKey::is_reserved))
    }

    pub async fn call(
        &self,
        call: Call,
        scope: Scope<'_>,
        name: &str,
        arguments: Arguments,
    ) -> Result<Outcome, ErrorData> {
        let routed = self.map.borrow().route(scope, name);
        // Holding the source, a call finishes on the version that it began on.
        let (source, position) = match routed {
            Some(route) => route,
            None => {
                let key = scope.map_or_else(|| names::key_of(name), EntryKey::as_str);
                let map =
                    Box::pin(self.settled(START_WAIT, |entry| entry.key.as_str() == key)).await;
                match map.route(scope, name) {
                    Some(route) => route,
                    None => return explain_absence(map.entry(key), name),
                }
            }
        };
        let tool = &source.tools()[position];
        Ok(match tool.check_arguments(arguments) {
            Ok(arguments) => tool.check_outcome(source.call(call, position, arguments).await),
            Err(mismatch) => Outcome::error(mismatch),
        })
    }
}

/// A client may hold an old list, so a source that is not serving answers where the model sees it.
fn explain_absence(entry: Option<&Entry>, name: &str) -> Result<Outcome, ErrorData> {
    let message = match entry.map(|entry| (&entry.key, &entry.state)) {
        Some((key, State::Disabled)) => {
            format!(
                "plugin `{key}` is off (disabled); the operator can turn it on with `pegboard plugin enable {key}`"
            )
        }
        Some((key, State::Failed(cause))) => format!("plugin `{key}` failed to load: {cause}"),
        Some((key, State::Starting(_))) => {
            format!("plugin `{key}` is still starting; try again shortly")
        }
        _ => {
            return Err(ErrorData::invalid_params(
                format!("unknown tool `{name:.200}`; list the tools to see their names"),
                None,
            ));
        }
    };
    Ok(Outcome::error(message))
}
