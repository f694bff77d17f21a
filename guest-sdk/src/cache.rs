//! Values that all of a plugin's callers share, and that may vanish at any time. Outside a host,
//! nothing is kept.

use std::time::Duration;

use crate::HOSTED;
use crate::host::cache;

pub fn get(key: &str) -> Option<Vec<u8>> {
    if HOSTED { cache::get(key) } else { None }
}

pub fn put(key: &str, value: impl AsRef<[u8]>, lifetime: Duration) {
    if HOSTED {
        cache::put(key, value.as_ref(), lifetime.as_millis().try_into().unwrap_or(u64::MAX));
    }
}

pub fn delete(key: &str) {
    if HOSTED {
        cache::delete(key);
    }
}
