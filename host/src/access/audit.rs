//! Who called what, when, for how long and with what outcome. Arguments never come here.
//!
//! A call only appends to a list in memory. Formatting, counting and writing happen in batches, on
//! another thread, and nothing waits for them.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::activity::Activity;
use super::metrics::Metrics;
use crate::config::EntryKey;
use crate::gateway::{Call, Caller, Identity, Via, key_of};
use crate::home::Home;
use crate::rotating::Rotating;

const MAX_FILE: u64 = 32 << 20;
const BATCH_TIME: Duration = Duration::from_millis(100);
/// Only a stalled disk lets this many pile up.
const MAX_UNWRITTEN: usize = 500_000;

/// A line of the trail.
#[derive(Serialize, Deserialize)]
pub struct Record<'a> {
    pub at: Timestamp,
    pub caller: Cow<'a, str>,
    pub via: Via,
    /// `None` for the operator's task commands.
    pub profile: Option<Cow<'a, str>>,
    pub tool: Cow<'a, str>,
    /// The plugin that made the call on the caller's behalf.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<EntryKey>,
    pub ms: f64,
    pub outcome: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Ok,
    Error,
    Denied,
    /// No tool that the caller can see has that name.
    Unknown,
    Cancelled,
    /// It asked the client something, and goes on in a further call.
    Question,
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub struct Audit {
    is_on: AtomicBool,
    unwritten: Mutex<Vec<(Begun, Duration)>>,
    arrived: Notify,
    trail: Mutex<Rotating>,
    pub(crate) metrics: Metrics,
    pub(crate) activity: Activity,
}

struct Begun {
    who: Arc<Identity>,
    through: Option<EntryKey>,
    tool: Arc<str>,
    /// Only the names of tools that exist become labels, since those must be few.
    is_listed: bool,
    at: Instant,
    ending: Ending,
}

/// A call under way. It is recorded on drop, as cancelled unless it was ended.
pub(crate) struct Entry<'a>(&'a Audit, Option<Begun>);

impl Entry<'_> {
    pub fn end(mut self, ending: Ending) {
        self.1.iter_mut().for_each(|call| call.ending = ending);
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let Some(call) = self.1.take() else { return };
        let (took, mut unwritten) = (call.at.elapsed(), self.0.unwritten.lock());
        if unwritten.is_empty() {
            self.0.arrived.notify_one();
        }
        if unwritten.len() < MAX_UNWRITTEN {
            unwritten.push((call, took));
        }
    }
}

impl Audit {
    pub fn open(home: &Home) -> Result<Self> {
        let trail = Rotating::open(home.audit(), MAX_FILE);
        let trail = trail.with_context(|| format!("cannot write {}", home.audit().display()))?;
        let (unwritten, arrived) = Default::default();
        Ok(Self {
            is_on: true.into(),
            unwritten,
            arrived,
            trail: trail.into(),
            metrics: Metrics::new()?,
            activity: Activity::default(),
        })
    }

    pub fn set_on(&self, is_on: bool) {
        self.is_on.store(is_on, Relaxed);
    }

    pub(crate) fn begin(&self, call: &Call, tool: &Arc<str>, is_listed: bool) -> Entry<'_> {
        self.begin_for(
            &call.caller,
            call.chain.as_ref().and_then(|chain| chain.keys.last()),
            tool,
            is_listed,
        )
    }

    pub(crate) fn begin_for(
        &self,
        caller: &Caller,
        through: Option<&EntryKey>,
        tool: &Arc<str>,
        is_listed: bool,
    ) -> Entry<'_> {
        let begun = self.is_on.load(Relaxed).then(|| Begun {
            who: caller.identity.clone(),
            through: through.cloned(),
            tool: tool.clone(),
            is_listed,
            at: Instant::now(),
            ending: Ending::Cancelled,
        });
        Entry(self, begun)
    }

    pub async fn keep_writing(self: Arc<Self>) {
        loop {
            self.arrived.notified().await;
            tokio::time::sleep(BATCH_TIME).await;
            self.clone().catch_up().await;
        }
    }

    pub async fn catch_up(self: Arc<Self>) {
        let _ = tokio::task::spawn_blocking(move || self.write()).await;
    }

    pub fn write(&self) {
        let mut trail = self.trail.lock();
        let batch = std::mem::take(&mut *self.unwritten.lock());
        let (now, clock, mut lines) = (Instant::now(), Timestamp::now(), Vec::new());
        for (Begun { who, through, tool, is_listed, at, ending }, took) in &batch {
            self.metrics.count(is_listed.then_some(tool), *ending, *took);
            if *is_listed {
                self.activity.count(key_of(tool), clock, *ending, *took);
            }
            let record = Record {
                at: Timestamp::from_millisecond((clock - (now - *at)).as_millisecond())
                    .unwrap_or(clock),
                caller: who.name().into(),
                via: who.via,
                profile: who.profile.as_ref().map(|it| it.as_str().into()),
                tool: Cow::Borrowed(tool),
                through: through.clone(),
                ms: took.as_micros() as f64 / 1000.0,
                outcome: *ending,
            };
            serde_json::to_writer(&mut lines, &record).expect("a record is plain JSON");
            lines.push(b'\n');
        }
        if let Err(error) = trail.append(&lines) {
            tracing::warn!(
                "cannot write the audit trail, so {} records are lost: {error}",
                batch.len()
            );
        } else if batch.len() == MAX_UNWRITTEN {
            tracing::warn!("the disk could not keep up with the audit trail, and records are lost");
        }
    }
}
