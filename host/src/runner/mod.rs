//! Runs tasks with agents. It wakes for commits, and for the clock only where a time matters.

mod conduct;
mod conversation;
mod dispatch;
mod preparation;
mod program;
mod prompt;
mod scheduler;
pub mod transcript;
mod webhook;
mod worktree;

use std::sync::Arc;
use std::time::Duration;

use pegboard_store::{Actor, Error, RunEnding};
use tokio::sync::{OnceCell, watch};

use crate::config::Config;
use crate::host::Host;

const INTERRUPTED: &str =
    "the run was interrupted, because the host stopped; `pegboard task resume` goes on with it";
/// A sleep does not count time in which the machine is suspended, or see the clock being set.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// After the store has failed.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub struct Runner {
    config: watch::Sender<Arc<Config>>,
    /// Of the endpoint for runs, which opens with the first.
    url: OnceCell<String>,
}

impl Runner {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config: watch::Sender::new(config), url: OnceCell::new() }
    }
}

impl Host {
    pub fn configure_runner(&self, config: &Arc<Config>) {
        if self
            .runner
            .config
            .send_if_modified(|old| !Arc::ptr_eq(&std::mem::replace(old, config.clone()), config))
        {
            self.announce_run_lists(config);
        }
    }

    /// Fails the runs that the last host left unfinished, and then works until the host stops.
    pub async fn start_runner(self: &Arc<Self>) {
        let reported =
            self.operations.read().and_then(|reader| reader.last_note()).unwrap_or_default();
        if let Err(error) = self.end_leftover_runs().await {
            tracing::warn!("cannot mark interrupted runs as failed: {error}");
        }
        self.announce_run_lists(&self.runner.config.borrow());
        self.connections.spawn(self.clone().dispatch());
        tokio::spawn(self.clone().fire_schedules());
        tokio::spawn(self.clone().deliver_notes(reported));
    }

    async fn end_leftover_runs(&self) -> Result<(), Error> {
        let runs: Vec<_> = self.operations.read()?.runs()?.collect::<Result<_, _>>()?;
        for run in runs.into_iter().filter(|run| run.ended_at.is_none()) {
            let ending = RunEnding {
                outcome: Err(INTERRUPTED.to_owned()),
                postscript: None,
                spent: run.spent,
            };
            self.operations.store().end_run(itself(), run.id, ending).await?;
        }
        Ok(())
    }
}

/// Who the runner is in a task's history.
fn itself() -> Actor {
    Actor::operator("pegboard")
}
