//! Runs tasks with agents. It wakes for commits, and for the clock only where a time matters.

mod conduct;
mod conversation;
mod dispatch;
mod preparation;
mod printed;
mod program;
mod prompt;
mod scheduler;
pub mod transcript;
mod webhook;
mod worktree;

use std::sync::Arc;
use std::time::Duration;

use pegboard_store::{Actor, Error, Run, RunEnding};
use tokio::sync::{OnceCell, watch};

use crate::config::Config;
use crate::host::Host;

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
        if let Err(error) = self.end_leftover_runs().await {
            tracing::warn!("cannot mark interrupted runs as failed: {error}");
        }
        self.announce_run_lists(&self.runner.config.borrow());
        self.connections.spawn(self.clone().dispatch());
        tokio::spawn(self.clone().fire_schedules());
        tokio::spawn(self.clone().deliver_notes());
    }

    fn interruption_of(&self, run: &Run) -> String {
        format!("the run was interrupted, because the host stopped; {}", self.way_on(run))
    }

    /// The command with which the operator can go on after this run.
    fn way_on(&self, run: &Run) -> String {
        let most = self.runner.config.borrow().runs.max_resumes;
        let state =
            self.operations.read().and_then(|it| it.task(run.task)).ok().and_then(|it| it.run);
        match state.is_some_and(|it| it.session.is_some() && it.resume_count < most) {
            true => format!("`pegboard task resume {}` goes on with it", run.task),
            false => format!("`pegboard task run {}` starts afresh", run.task),
        }
    }

    async fn end_leftover_runs(&self) -> Result<(), Error> {
        let runs: Vec<_> = self.operations.read()?.runs()?.collect::<Result<_, _>>()?;
        for run in runs.into_iter().filter(|run| run.ended_at.is_none()) {
            let ending = RunEnding {
                outcome: Err(self.interruption_of(&run)),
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
