//! Keeps the running host in step with the operator's files.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Host;
use crate::access::policy::Policy;
use crate::config::Config;
use crate::config::profile::ProfileEntry;
use crate::config::secrets::Secrets;
use crate::config::watch::PathWatcher;
use crate::home::{Home, read_text};
use crate::transport::http::Http;

/// The configuration in force, and what could not be put into force.
pub struct Live {
    pub config: Arc<Config>,
    text: String,
    pub http: Http,
    /// The files whose change calls for a refresh.
    inputs: Vec<PathBuf>,
    pub rejection: Option<String>,
    pub http_problem: Option<String>,
    lists_problem: Option<String>,
    watch_problem: Option<String>,
}

impl Live {
    pub fn read(home: &Home) -> Result<Self> {
        let text = read_text(&home.config())?;
        let (http, inputs, rejection, http_problem, lists_problem, watch_problem) =
            Default::default();
        Ok(Self {
            config: Config::parse(home, &text)?.into(),
            text,
            http,
            inputs,
            rejection,
            http_problem,
            lists_problem,
            watch_problem,
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        [&self.http_problem, &self.lists_problem, &self.watch_problem]
            .into_iter()
            .flatten()
            .cloned()
    }

    fn reread(&mut self, home: &Home) -> Result<()> {
        let text = read_text(&home.config())?;
        if text != self.text {
            let path = home.config();
            ensure!(
                !text.trim().is_empty(),
                "{} is empty or missing, as in a half-finished save; for the defaults, leave a comment in it",
                path.display()
            );
            (self.config, self.text) = (Config::parse(home, &text)?.into(), text);
        }
        Ok(())
    }
}

impl Host {
    /// Applies whatever has changed. With no change, it disturbs nothing.
    pub async fn refresh(self: &Arc<Self>) {
        let mut live = self.live.lock().await;
        let live = &mut *live;
        if self.stopping.is_cancelled() {
            return;
        }
        let reread = live.reread(&self.home);
        note(&mut live.rejection, reread, "keeping the last good configuration");

        let config = &live.config;
        let mut secrets = Secrets::read(&self.home);
        // Rights first, so that no source serves for a moment under the old ones.
        self.configure_access(config);
        live.inputs = self.configure_plugins(config, &mut secrets);
        self.configure_servers(config, &mut secrets);
        live.inputs.extend(config.tls.files(&self.home).into_iter().flatten());
        live.inputs.extend(secrets.files.into_iter().chain([self.home.config(), self.home.key()]));
        self.visits.set_idle_exit(config.idle_exit.0);
        let listening =
            live.http.configure(self, config, self.launch.listen.or(config.listen)).await;
        note(&mut live.http_problem, listening, "HTTP");
        let lists = config
            .lists
            .iter()
            .map(|(id, list)| (id.clone(), list.dir.as_ref().map(|dir| self.home.resolve(dir))));
        let created = self.operations.configure_lists(lists.collect()).await;
        note(&mut live.lists_problem, created, "cannot create the configured lists");
        self.configure_runner(config);
        self.console.stir();
    }

    fn configure_access(&self, config: &Config) {
        let (gateway, profiles) = (&self.gateway, || config.profiles.iter());
        let unlimited = ProfileEntry::default();
        gateway.audit.set_on(config.audit);
        gateway.approvals.set_timeout(config.approval_timeout.0);
        let reaches =
            profiles().map(|(name, profile)| (name.clone(), config.reach_of(name, profile)));
        let policy = |profile, is_for_run| {
            Arc::new(Policy::of(profile, !config.runtimes.is_empty(), is_for_run))
        };
        let policies = profiles()
            .map(|(name, it)| (name.clone(), [policy(it, false), policy(it, true)]))
            .collect();
        if self.operations.configure_reaches(reaches) || gateway.roster().parts.policies != policies
        {
            gateway.update(|parts| {
                (parts.policies, parts.operator_policy) = (policies, policy(&unlimited, false))
            });
        }
    }

    pub(super) async fn follow_files(self: Arc<Self>) {
        const UNWATCHED: &str =
            "cannot watch for changes, so some apply only at the next pegboard command";
        let mut watcher = match PathWatcher::new() {
            Ok(watcher) => watcher,
            Err(error) => {
                return note(&mut self.live.lock().await.watch_problem, Err(error), UNWATCHED);
            }
        };
        let home = self.home.dir().canonicalize().unwrap_or_default();
        loop {
            // Files are read after they are watched, so no change falls in between.
            let watched = {
                let mut live = self.live.lock().await;
                let following = watcher.follow(&live.inputs, &home);
                note(&mut live.watch_problem, following, UNWATCHED);
                live.inputs.clone()
            };
            self.refresh().await;
            if self.live.lock().await.inputs == watched {
                watcher.changed().await;
            }
        }
    }
}

/// Keeps a problem for `status`, and logs it when it is new.
fn note(
    problem: &mut Option<String>,
    outcome: Result<(), impl Into<anyhow::Error>>,
    context: &str,
) {
    let current = outcome.err().map(|error| format!("{context}: {:#}", error.into()));
    if let Some(message) = current.as_ref().filter(|_| current != *problem) {
        tracing::warn!("{message}");
    }
    *problem = current;
}
