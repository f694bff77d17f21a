//! Fires schedules when they are due.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use pegboard_store::{Error, Refusal};
use tokio::time::sleep;

use super::{LONGEST_SLEEP, RETRY_PAUSE, itself};
use crate::host::{Duty, Host};

impl Host {
    pub(super) async fn fire_schedules(self: Arc<Self>) {
        let mut news = self.operations.events.runner_news();
        loop {
            news.mark_unchanged();
            let pause = self.fire_what_is_due().await.unwrap_or_else(|error| {
                tracing::warn!("cannot fire a schedule: {error}");
                Some(RETRY_PAUSE)
            });
            self.visits.set_duty(Duty::Schedules, pause.is_some());
            tokio::select! {
                _ = news.changed() => {}
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            }
        }
    }

    /// Returns when to look again, unless no schedule is on.
    async fn fire_what_is_due(&self) -> Result<Option<Duration>, Error> {
        let (store, now) = (self.operations.store(), Timestamp::now());
        let schedules = store.read()?.schedules()?;
        let due = schedules.iter().filter(|it| it.next.is_some_and(|next| next <= now));
        for firing in due.map(|it| store.fire(itself(), it.id.clone(), true)).collect::<Vec<_>>() {
            match firing.await {
                Ok(_) | Err(Error::Refused(Refusal::NoSuchSchedule(_))) => {}
                Err(error) => return Err(error),
            }
        }
        let next = schedules.iter().filter_map(|it| it.next).min();
        Ok(next.map(|next| {
            Duration::try_from(next.duration_since(now)).unwrap_or_default().min(LONGEST_SLEEP)
        }))
    }
}
