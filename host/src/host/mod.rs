//! The one process that owns a home's database, plugins and listeners.

mod inspection;
mod lifecycle;
mod log;
mod plugins;
mod reload;
mod visits;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use lifecycle::{Launch, run};
use pegboard_sandbox::Sandbox;
pub use plugins::locate;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::EntryKey;
use crate::gateway::{Entry, Gateway, State};
use crate::home::Home;
use crate::operations::Operations;
use crate::transport::control::{Build, SourceStatus, Status};

/// Long enough for most plugins to compile, short enough for a person at a prompt.
const STATUS_WAIT: Duration = Duration::from_secs(3);

pub struct Host {
    pub home: Home,
    pub build: Build,
    pub gateway: Gateway,
    pub operations: Arc<Operations>,
    pub sandbox: Arc<Sandbox>,
    pub visits: visits::Visits,
    pub stopping: CancellationToken,
    /// What the host waits for when it stops.
    pub connections: TaskTracker,
    launch: Launch,
    plugins: plugins::Plugins,
    live: tokio::sync::Mutex<reload::Live>,
}

impl Host {
    /// Whether it could exit without anyone noticing but the one client that is asking.
    pub fn is_dispensable(&self) -> bool {
        self.launch.on_demand && self.visits.is_only_one()
    }

    pub fn source_key(&self, key: &str) -> Result<EntryKey> {
        let key = self.gateway.map().entry(key).map(|entry| entry.key.clone());
        key.context("no source has that key; `pegboard status` shows the keys")
    }

    pub async fn status(&self) -> Status {
        let map = self.gateway.settled(STATUS_WAIT, |_| true).await;
        let live = self.live.lock().await;
        Status {
            pid: std::process::id(),
            version: self.build.version.to_string(),
            url: live.http.url(),
            sources: map.entries().iter().map(describe).collect(),
            config_error: live.rejection.clone(),
            warnings: live.warnings().collect(),
        }
    }
}

fn describe(entry: &Entry) -> SourceStatus {
    let (state, error) = match &entry.state {
        State::Ready(source) => ("ready", source.warning()),
        State::Starting(_) => ("starting", None),
        State::Disabled => ("disabled", None),
        State::Failed(cause) => ("failed", Some(cause.clone())),
        State::Shadowed => (
            "shadowed",
            Some("the key `tasks` belongs to the built-in server; choose another".to_owned()),
        ),
    };
    let tools = entry.source().map_or(0, |source| source.tools().len());
    SourceStatus {
        key: entry.key.to_string(),
        kind: entry.kind,
        state: state.to_owned(),
        error,
        tools,
    }
}
