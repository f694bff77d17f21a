//! Each source's last hour, for the console. It is kept in memory only.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::audit::Ending;

pub const MINUTES: usize = 60;
const DENIALS_KEPT: usize = 10;

#[derive(Default)]
pub struct Activity(Mutex<HashMap<String, OfSource>>);

#[derive(Default)]
struct OfSource {
    /// By minutes since 1970, in no order.
    minutes: HashMap<i64, Minute>,
    denials: VecDeque<Denial>,
}

#[derive(Clone, Copy, Default)]
pub struct Minute {
    pub calls: u64,
    pub errors: u64,
    pub took: Duration,
}

#[derive(Clone)]
pub struct Denial {
    pub at: Timestamp,
    /// With its remedy.
    pub message: String,
}

impl Activity {
    pub fn count(&self, key: &str, now: Timestamp, ending: Ending, took: Duration) {
        let (mut sources, now) = (self.0.lock(), minute_of(now));
        if !sources.contains_key(key) {
            sources.insert(key.to_owned(), OfSource::default());
        }
        let Some(OfSource { minutes, .. }) = sources.get_mut(key) else { return };
        if !minutes.contains_key(&now) {
            minutes.retain(|then, _| (now - then).unsigned_abs() < MINUTES as u64);
        }
        let minute = minutes.entry(now).or_default();
        minute.calls += 1;
        minute.errors += u64::from(matches!(ending, Ending::Error | Ending::Denied));
        minute.took += took;
    }

    pub fn note_denial(&self, key: &str, message: String) {
        let mut sources = self.0.lock();
        let denials = &mut sources.entry(key.to_owned()).or_default().denials;
        denials.retain(|it| it.message != message);
        denials.truncate(DENIALS_KEPT - 1);
        denials.push_front(Denial { at: Timestamp::now(), message });
    }

    /// Oldest first.
    pub fn last_hour(&self, key: &str) -> [Minute; MINUTES] {
        let (sources, first) = (self.0.lock(), minute_of(Timestamp::now()) + 1 - MINUTES as i64);
        let minute = |index| Some(*sources.get(key)?.minutes.get(&(first + index as i64))?);
        std::array::from_fn(|index| minute(index).unwrap_or_default())
    }

    /// Newest first.
    pub fn denials(&self, key: &str) -> Vec<Denial> {
        self.0.lock().get(key).map(|it| it.denials.clone().into()).unwrap_or_default()
    }
}

fn minute_of(time: Timestamp) -> i64 {
    time.as_second() / 60
}
