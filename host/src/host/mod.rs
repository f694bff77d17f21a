//! The one process that owns a home's database, plugins and listeners.

mod inspection;
mod lifecycle;
pub mod log;
mod orders;
mod plugins;
mod reload;
mod servers;
mod visits;

use std::sync::Arc;
use std::time::Duration;

pub use lifecycle::{Launch, run};
use pegboard_sandbox::Sandbox;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use visits::Duty;

use crate::access::keys::Keys;
use crate::config::{Config, PublicUrl};
use crate::console::Console;
use crate::gateway::{Entry, Gateway, Roster, State, qualified};
use crate::home::Home;
use crate::operations::Operations;
use crate::runner::Runner;
use crate::transport::control::{Build, SourceStatus, Status};

/// Long enough for most plugins to compile, short enough for a person at a prompt.
const STATUS_WAIT: Duration = Duration::from_secs(3);
/// How many of a server's last lines an error quotes.
const LAST_WORDS: usize = 3;

pub struct Host {
    pub home: Home,
    pub build: Build,
    pub(crate) console: Console,
    pub gateway: Arc<Gateway>,
    pub keys: Keys,
    pub operations: Arc<Operations>,
    pub runner: Runner,
    pub sandbox: Arc<Sandbox>,
    pub visits: visits::Visits,
    pub stopping: CancellationToken,
    /// What the host waits for when it stops.
    pub connections: TaskTracker,
    /// Other servers' processes and sessions, which end after those.
    children: TaskTracker,
    launch: Launch,
    plugins: plugins::Plugins,
    servers: servers::Servers,
    live: tokio::sync::Mutex<reload::Live>,
}

impl Host {
    /// Whether it could exit without anyone noticing but the one client that is asking.
    pub fn is_dispensable(&self) -> bool {
        self.launch.on_demand && self.visits.is_only_one()
    }

    /// The roster, once the sources that `matter` have started or had a moment to.
    async fn settled(&self, matter: impl Fn(&Entry) -> bool) -> Arc<Roster> {
        let latest = |roster: &Roster| {
            roster.entries().filter(|it| matter(it)).filter_map(Entry::starting_since).max()
        };
        self.gateway.wait(|roster| Some(latest(roster)? + STATUS_WAIT)).await;
        self.gateway.roster()
    }

    pub async fn status(&self) -> Status {
        self.status_of(&*self.settled(|_| true).await).await
    }

    /// Without waiting for sources that are starting.
    pub(crate) async fn status_now(&self) -> Status {
        self.status_of(&self.gateway.roster()).await
    }

    /// The one in force.
    pub(crate) async fn config(&self) -> Arc<Config> {
        self.live.lock().await.config.clone()
    }

    pub(crate) async fn status_of(&self, roster: &Roster) -> Status {
        let live = self.live.lock().await;
        Status {
            pid: std::process::id(),
            version: self.build.version.to_string(),
            url: live.http.url(),
            public_url: live.config.public_url.as_ref().map(PublicUrl::endpoint),
            sources: roster.entries().map(|it| describe(roster, it)).collect(),
            config_error: live.rejection.clone(),
            warnings: live.warnings().chain(self.plugin_setbacks()).collect(),
        }
    }
}

fn describe(roster: &Roster, entry: &Entry) -> SourceStatus {
    let (trouble, stderr) = entry.server().map(|it| (it.trouble(), it.last_lines())).unzip();
    let with_last_words = |why: &str| match stderr.as_deref().unwrap_or_default() {
        [] => why.to_owned(),
        lines => format!(
            "{why}; it last printed: {}",
            lines[lines.len().saturating_sub(LAST_WORDS)..].join(" | ")
        ),
    };
    let (state, error) = match &entry.state {
        State::Ready(source) => {
            let trouble = trouble.flatten().map(|why| with_last_words(&why));
            (
                "ready",
                source.warning().into_iter().chain(trouble).reduce(|all, next| all + "; " + &next),
            )
        }
        State::Starting(_) => ("starting", None),
        State::Disabled => ("disabled", None),
        State::Failed(cause) => ("failed", Some(with_last_words(cause))),
        State::Shadowed(why) => ("shadowed", Some(why.clone())),
    };
    let tools = entry.source().into_iter().flat_map(|source| source.tools());
    let tools = tools
        .filter(|it| roster.parts.operator_policy.sees(&qualified(&entry.key, &it.listed.name)))
        .count();
    SourceStatus {
        key: entry.key.to_string(),
        kind: entry.kind(),
        state: state.to_owned(),
        error,
        tools,
        profile: entry.profile().cloned(),
        stderr,
    }
}
