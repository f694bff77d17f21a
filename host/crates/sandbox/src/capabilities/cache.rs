use std::time::{Duration, Instant};

use lru::LruCache;

use crate::contract::pegboard::plugin::cache;
use crate::instance::State;

const MAX_BYTES: usize = 32 << 20;
/// What an entry costs beside its key and value.
const OVERHEAD: usize = 128;

pub struct Cache {
    /// With the time of expiry, unless that is beyond reach.
    entries: LruCache<String, (Vec<u8>, Option<Instant>)>,
    bytes: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0 }
    }
}

impl Cache {
    fn remove(&mut self, key: &str) {
        self.bytes -= self.entries.pop(key).map_or(0, |(value, _)| cost(key, &value));
    }
}

impl cache::Host for State {
    fn get(&mut self, key: String) -> Option<Vec<u8>> {
        let mut cache = self.shared.cache.lock();
        let (value, expiry) = cache.entries.get(&key)?;
        expiry.is_none_or(|expiry| Instant::now() < expiry).then(|| value.clone())
    }

    fn put(&mut self, key: String, value: Vec<u8>, lifetime_milliseconds: u64) {
        let mut cache = self.shared.cache.lock();
        cache.remove(&key);
        cache.bytes += cost(&key, &value);
        cache.entries.put(
            key,
            (value, Instant::now().checked_add(Duration::from_millis(lifetime_milliseconds))),
        );
        while cache.bytes > MAX_BYTES
            && let Some((key, (value, _))) = cache.entries.pop_lru()
        {
            cache.bytes -= cost(&key, &value);
        }
    }

    fn delete(&mut self, key: String) {
        self.shared.cache.lock().remove(&key);
    }
}

fn cost(key: &str, value: &[u8]) -> usize {
    key.len() + value.len() + OVERHEAD
}
