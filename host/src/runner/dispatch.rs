//! Starts a run whenever there is a task for one and room for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use pegboard_store::{Actor, Launch, ListId, NoteKind};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{LONGEST_SLEEP, RETRY_PAUSE, itself};
use crate::config::Config;
use crate::host::{Duty, Host};

/// How the lists with a runtime stand at one moment.
#[derive(Default)]
struct Outlook {
    launches: BTreeMap<ListId, Launch>,
    reasons: BTreeMap<ListId, String>,
    depends_on_clock: bool,
    /// Why nothing starts, if the day's runs are used up.
    cap: Option<String>,
}

impl Host {
    /// Returns once the host is stopping and every run has ended.
    pub(super) async fn dispatch(self: Arc<Self>) {
        let (mut configs, mut commits) =
            (self.runner.config.subscribe(), self.operations.events.commits());
        let (mut running, mut has_told) = (JoinSet::new(), false);
        while !self.stopping.is_cancelled() {
            let config = configs.borrow_and_update().clone();
            commits.mark_unchanged();
            let pause = self
                .start_what_is_due(&config, &mut running, &mut has_told)
                .await
                .unwrap_or_else(|error| {
                    tracing::warn!("cannot start a run: {error:#}");
                    Some(RETRY_PAUSE)
                });
            tokio::select! {
                () = self.stopping.cancelled() => {}
                _ = configs.changed() => {}
                _ = commits.changed(), if config.run_lists().next().is_some() => {}
                Some(_) = running.join_next() => {}
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            }
        }
        while running.join_next().await.is_some() {}
    }

    pub(super) fn announce_run_lists(&self, config: &Config) {
        self.operations.configure_runs(config);
        if let Ok(outlook) = self.outlook(config, 0) {
            self.operations.store().set_runner_lists(outlook.reasons);
        }
    }

    /// Returns when to look again, if nothing happens before.
    async fn start_what_is_due(
        self: &Arc<Self>,
        config: &Arc<Config>,
        running: &mut JoinSet<()>,
        has_told_of_cap: &mut bool,
    ) -> Result<Option<Duration>> {
        let store = self.operations.store();
        loop {
            let Outlook { mut launches, reasons, depends_on_clock, cap } =
                self.outlook(config, running.len())?;
            store.set_runner_lists(reasons);
            if running.len() < config.runs.concurrency
                && store.read()?.has_task_to_run(&launches)?
            {
                let [id, secret] = [getrandom::u64()?, getrandom::u64()?];
                if let Some(started) =
                    store.start_run(Actor { id, ..itself() }, launches.clone(), secret).await?
                {
                    running.spawn(self.clone().conduct(config.clone(), started));
                    continue;
                }
            }
            launches.values_mut().for_each(|launch| launch.is_open = true);
            let is_waiting = store.read()?.has_task_to_run(&launches)?;
            self.visits.set_duty(Duty::Runs, is_waiting || !running.is_empty());
            let cap = cap.filter(|_| is_waiting);
            let had_told = std::mem::replace(has_told_of_cap, cap.is_some());
            if let Some(why) = cap.filter(|_| !had_told) {
                store
                    .notify(itself(), NoteKind::Approval, format!("a task waits for {why}"))
                    .await?;
            }
            let into_minute =
                Duration::from_millis(Timestamp::now().as_millisecond().unsigned_abs() % 60_000);
            return Ok((depends_on_clock && is_waiting).then(|| LONGEST_SLEEP - into_minute));
        }
    }

    fn outlook(&self, config: &Config, running: usize) -> Result<Outlook> {
        let (mut outlook, limits, now) = (Outlook::default(), &config.runs, Timestamp::now());
        for list in config.run_lists() {
            let is_capped = limits.max_per_day == 0
                || self.operations.read()?.has_room_at(limits.max_per_day)? > now;
            let closed = list
                .entry
                .run_hours
                .filter(|it| !it.contain(now.to_zoned_datetime(limits.zone()).time()));
            let reason = match closed {
                _ if is_capped => format!(
                    "the operator, because runs.max_per_day ({}) is reached: `pegboard task run` starts it",
                    limits.max_per_day
                ),
                Some(hours) => format!("its list's run_hours, {hours}"),
                None if running >= limits.concurrency => {
                    format!("a free slot, since runs.concurrency is {}", limits.concurrency)
                }
                None => "the runner to start it".to_owned(),
            };
            let (runtime, profile) = (list.runtime.0.to_string(), list.profile.0.to_string());
            outlook.launches.insert(
                list.id.clone(),
                Launch { runtime, profile, is_open: !is_capped && closed.is_none() },
            );
            outlook.cap = is_capped.then(|| reason.clone());
            outlook.reasons.insert(list.id.clone(), reason);
            outlook.depends_on_clock |= is_capped || list.entry.run_hours.is_some();
        }
        Ok(outlook)
    }
}
