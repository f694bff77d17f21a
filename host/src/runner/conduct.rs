//! One run, from its claim to its ending. Every way in which it can end comes through here.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use pegboard_agents::Event;
use pegboard_store::{Error, Refusal, Run, RunEnding, Spent, Started, Status};
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::transcript::{Speaker, Transcript};
use super::{RETRY_PAUSE, itself};
use crate::config::Config;
use crate::config::runs::RuntimeKind;
use crate::host::Host;

/// What a run has done so far.
pub struct Record {
    pub transcript: Transcript,
    pub spent: Mutex<Spent>,
    has_spent: Notify,
    /// Its processes, until they are gone.
    pub processes: TaskTracker,
}

impl Record {
    /// Returns the events that are not only for the record.
    pub fn take(&self, event: Event) -> Option<Event> {
        let (transcript, mut spent) = (&self.transcript, self.spent.lock());
        if matches!(event, Event::Turn | Event::Spent { .. }) {
            self.has_spent.notify_one();
        }
        match event {
            Event::Turn => spent.turns += 1,
            Event::Said(text) => transcript.add(Speaker::Agent, &text),
            Event::Called { tool, input } => {
                transcript.add(Speaker::Call, &format!("{tool} {input}"))
            }
            Event::Returned { text, is_error } => {
                transcript.add(if is_error { Speaker::Error } else { Speaker::Result }, &text)
            }
            Event::Noted(text) => transcript.add(Speaker::Host, &text),
            Event::Spent { input_tokens, output_tokens, dollars } => {
                *spent = Spent { input_tokens, output_tokens, dollars, ..*spent }
            }
            Event::Session(_) | Event::Finished(_) => return Some(event),
        }
        None
    }
}

impl Host {
    pub(super) async fn conduct(self: Arc<Self>, config: Arc<Config>, started: Started) {
        let (run, timeout) = (&started.run, config.runs.timeout.0);
        tracing::info!("run {} of {} has started", run.id, run.task);
        let record = Record {
            transcript: Transcript::begin(&self.home, run.id),
            spent: Mutex::default(),
            has_spent: Notify::new(),
            processes: TaskTracker::new(),
        };
        let mut caller = None;
        let outcome = tokio::select! {
            biased;
            () = self.stopping.cancelled() => Err(anyhow!(self.interruption_of(run))),
            () = self.until_taken_from(run) => Err(anyhow!("the task was taken from the run")),
            () = sleep(timeout) => Err(anyhow!(
                "the run timed out after {} (runs.timeout); `pegboard task log {}` shows how far it got, and {}",
                humantime::format_duration(timeout),
                run.task,
                self.way_on(run)
            )),
            never = self.keep_accounts(run, &record) => match never {},
            outcome = self.attempt(&config, &started, &record, &mut caller) => outcome,
        };
        record.processes.close();
        record.processes.wait().await;

        let censor = |text: &str| record.transcript.censor(text);
        let unanswered = caller.as_ref().and_then(|it| it.run.as_ref()?.unanswered());
        let (outcome, postscript) = match (outcome, unanswered) {
            (Ok((last_word, postscript)), None) => (Ok(censor(&last_word)), postscript),
            (Err(error), None) => (Err(censor(&format!("{error:#}"))), None),
            (_, Some(why)) => (Err(censor(&format!("{why}; then {}", self.way_on(run)))), None),
        };
        let last_line = outcome.as_ref().map_or_else(
            |why| format!("the run failed: {why}"),
            |_| "the run has ended".to_owned(),
        );
        record.transcript.add(Speaker::Host, &last_line);
        let ending = || RunEnding {
            outcome: outcome.clone(),
            postscript: postscript.clone(),
            spent: *record.spent.lock(),
        };
        // If the host stops first, the next one finds the run interrupted.
        while let Err(error) = self.operations.store().end_run(itself(), run.id, ending()).await {
            tracing::warn!("cannot record the end of run {}: {error}", run.id);
            if self.stopping.run_until_cancelled(sleep(RETRY_PAUSE)).await.is_none() {
                return;
            }
        }
        tracing::info!("run {} of {} has ended", run.id, run.task);
    }

    /// Returns the agent's last word, and what the host has to add.
    async fn attempt(
        self: &Arc<Self>,
        config: &Config,
        started: &Started,
        record: &Record,
        caller: &mut Option<Arc<crate::gateway::Caller>>,
    ) -> Result<(String, Option<String>)> {
        let mut prepared = self.prepare(config, started).await?;
        let tie = &caller.insert(prepared.caller.clone()).run;
        let _present = prepared.caller.seat.attend();
        let last_word = match prepared.list.runtime.1.kind {
            RuntimeKind::Api => {
                Box::pin(self.converse(config, started, &mut prepared, record)).await?
            }
            _ => self.run_program(config, started, &mut prepared, record).await?,
        };
        drop(prepared.key);
        let has_failed = tie.as_ref().is_some_and(|it| it.unanswered().is_some())
            || !self.operations.read()?.task(started.run.task)?.is_held_by(&started.run);
        match prepared.worktree.filter(|_| !has_failed) {
            Some(worktree) => Ok((last_word, Some(worktree.commit(&started.task.head).await?))),
            None => Ok((last_word, None)),
        }
    }

    async fn keep_accounts(&self, run: &Run, record: &Record) -> Infallible {
        loop {
            record.has_spent.notified().await;
            let spent = *record.spent.lock();
            // The run's ending says it again.
            let _ = self.operations.store().note_spent(itself(), run.id, spent).await;
        }
    }

    /// Someone has cancelled, finished or deleted the task. A run that reports its own failure goes on.
    async fn until_taken_from(&self, run: &Run) {
        let mut commits = self.operations.events.commits();
        let is_taken = || {
            let reader = self.operations.read()?;
            let task = reader.task(run.task)?;
            let has_given_up = || {
                Ok::<_, Error>(
                    reader
                        .run(run.id)?
                        .is_some_and(|it| matches!(it.reported, Some((Status::Failed, _)))),
                )
            };
            Ok(!task.is_held_by(run) && (task.head.status == Status::Cancelled || !has_given_up()?))
        };
        while !matches!(is_taken(), Ok(true) | Err(Error::Refused(Refusal::NoSuchTask(_)))) {
            let _ = commits.changed().await;
        }
    }
}
