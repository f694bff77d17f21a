//! Values that all of a plugin's callers share, and that may vanish at any time.
//!
//! Unlike [`storage`](crate::storage), the cache takes no lock, a `read_only` tool may write to
//! it, and a write stays even if the call fails. Past 32 MiB, the least recently used values go.
//!
//! ```
//! use std::time::Duration;
//! use pegboard_sdk::cache;
//!
//! cache::put("forecast", "rain", Duration::from_secs(600));
//! assert_eq!(cache::get("forecast"), Some(b"rain".to_vec()));
//! ```

use std::time::Duration;

use crate::host::cache;

/// Reads a value, unless it has expired or was dropped.
pub fn get(key: &str) -> Option<Vec<u8>> {
    cache::get(key)
}

/// Keeps a value for at most `lifetime`.
pub fn put(key: &str, value: impl AsRef<[u8]>, lifetime: Duration) {
    cache::put(key, value.as_ref(), lifetime.as_millis().try_into().unwrap_or(u64::MAX));
}

/// Drops a value, if there is one.
pub fn delete(key: &str) {
    cache::delete(key);
}
