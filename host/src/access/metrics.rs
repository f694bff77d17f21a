//! Prometheus metrics. They are counted from the audit trail's batches, not by the calls.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, TextEncoder,
};

use super::audit::Ending;
use super::policy::{PROMPTS, RESOURCES};
use crate::gateway::{State, ToolMap, key_of};

/// From 100 µs to 105 s.
const BUCKETS: (f64, f64, usize) = (0.0001, 4.0, 11);
/// A server may go on making up names for its tools.
const MAX_SERIES: usize = 10_000;

type Series = HashMap<(Option<Arc<str>>, u8), (IntCounter, Histogram)>;

pub struct Metrics {
    calls: IntCounterVec,
    seconds: HistogramVec,
    series: Mutex<Series>,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let buckets = prometheus::exponential_buckets(BUCKETS.0, BUCKETS.1, BUCKETS.2)?;
        let seconds =
            HistogramOpts::new("pegboard_call_seconds", "How long calls took").buckets(buckets);
        let calls = Opts::new("pegboard_calls_total", "Calls since the host started");
        Ok(Self {
            calls: IntCounterVec::new(calls, &["source", "tool", "outcome"])?,
            seconds: HistogramVec::new(seconds, &["source", "tool"])?,
            series: Mutex::default(),
        })
    }

    pub fn count(&self, tool: Option<&Arc<str>>, ending: Ending, took: Duration) {
        let mut series = self.series.lock();
        let mut key = (tool.cloned(), ending as u8);
        if series.len() >= MAX_SERIES && !series.contains_key(&key) {
            key.0 = None;
        }
        let (calls, seconds) = series.entry(key).or_insert_with_key(|(tool, _)| {
            let tool = tool.as_deref().unwrap_or_default();
            (
                self.calls.with_label_values(&[key_of(tool), tool, &ending.to_string()]),
                self.seconds.with_label_values(&[key_of(tool), tool]),
            )
        });
        calls.inc();
        seconds.observe(took.as_secs_f64());
    }

    /// Leaves out the sources and tools that this map hides.
    pub fn render(&self, map: &ToolMap, waiting: usize) -> prometheus::Result<String> {
        let up = IntGaugeVec::new(
            Opts::new("pegboard_source_up", "Whether a source is ready"),
            &["source"],
        )?;
        for entry in map.entries().iter().filter(|it| !matches!(it.state, State::Disabled)) {
            if map.shows_source(&entry.key) {
                up.with_label_values(&[entry.key.as_str()]).set(entry.source().is_some().into());
            }
        }
        let approvals =
            IntGauge::new("pegboard_approvals_waiting", "Calls that wait for the operator")?;
        approvals.set(waiting as i64);

        let registry = Registry::new();
        registry.register(Box::new(self.calls.clone()))?;
        registry.register(Box::new(self.seconds.clone()))?;
        registry.register(Box::new(up))?;
        registry.register(Box::new(approvals))?;
        let is_shown = |tool: &str| {
            // Another profile's own server may have the same key.
            let is_catalog = [RESOURCES, PROMPTS].iter().any(|it| tool.ends_with(it))
                && map.entry(key_of(tool)).is_some()
                && map.judge(tool).is_some();
            tool.is_empty() || is_catalog || map.route(None, tool).is_some()
        };
        let mut families = registry.gather();
        for family in &mut families {
            family.mut_metric().retain(|it| {
                it.get_label().iter().all(|label| label.name() != "tool" || is_shown(label.value()))
            });
        }
        families.retain(|family| !family.get_metric().is_empty());
        TextEncoder::new().encode_to_string(&families)
    }
}
