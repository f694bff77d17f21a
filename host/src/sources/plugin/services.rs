//! What a plugin keeps between calls: its storage and its log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use parking_lot::Mutex;
use pegboard_sandbox::{PluginServices, Snapshot, Visitor, Writes};
use pegboard_store::Reader;

use crate::config::EntryKey;
use crate::operations::Operations;

/// So that a flood does not push everything else out of the log.
const LOG_BYTES: usize = 128 << 10;
const LOG_PERIOD: Duration = Duration::from_secs(60);
/// The time, level and key before each line.
const LINE_OVERHEAD: usize = 64;

pub struct Services {
    key: EntryKey,
    owner: Arc<str>,
    operations: Arc<Operations>,
    secrets: Vec<String>,
    /// When the period began, and the bytes logged in it.
    logged: Mutex<(Instant, usize)>,
}

impl Services {
    pub fn new(key: EntryKey, name: &str, operations: Arc<Operations>, secrets: &[String]) -> Self {
        let lines =
            secrets.iter().flat_map(|secret| secret.lines()).filter(|it| !it.trim().is_empty());
        let mut secrets: Vec<_> =
            lines.flat_map(|line| [line.to_owned(), line.escape_debug().to_string()]).collect();
        // One secret may hold another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self {
            owner: format!("{key}/{name}").into(),
            key,
            operations,
            secrets,
            logged: Mutex::new((Instant::now(), 0)),
        }
    }
}

impl PluginServices for Services {
    fn storage_name(&self) -> &str {
        &self.owner
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>, String> {
        let reader = self.operations.read().map_err(|error| error.to_string())?;
        Ok(Box::new(Stored { reader, owner: self.owner.clone() }))
    }

    fn commit(&self, writes: Writes, used: u64) -> BoxFuture<'static, Result<(), String>> {
        self.operations
            .write_storage(self.owner.to_string(), writes, used)
            .map_err(|error| error.to_string())
            .boxed()
    }

    fn log(&self, stream: &str, line: &str) {
        let (key, mut logged) = (&self.key, self.logged.lock());
        if logged.0.elapsed() > LOG_PERIOD {
            *logged = (Instant::now(), 0);
        }
        if logged.1 > LOG_BYTES {
            return;
        }
        let line = self
            .secrets
            .iter()
            .fold(line.to_owned(), |line, secret| line.replace(secret, "[secret]"));
        tracing::info!("plugin `{key}` {stream}: {line}");
        logged.1 += line.len() + LINE_OVERHEAD;
        if logged.1 > LOG_BYTES {
            tracing::warn!(
                "plugin `{key}` logs too much; its output is dropped for up to a minute"
            );
        }
    }
}

struct Stored {
    reader: Reader,
    owner: Arc<str>,
}

impl Snapshot for Stored {
    fn used(&self) -> Result<u64, String> {
        self.reader.storage_used(&self.owner).map_err(|error| error.to_string())
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.reader.stored(&self.owner, key).map_err(|error| error.to_string())
    }

    fn scan(&self, start: &[u8], visit: Visitor) -> Result<(), String> {
        self.reader.scan_storage(&self.owner, start, visit).map_err(|error| error.to_string())
    }
}
