//! What a plugin keeps between calls: its storage and its log.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use pegboard_sandbox::{PluginServices, Snapshot, Visitor, Writes};
use pegboard_store::Reader;

use crate::config::EntryKey;
use crate::operations::Operations;
use crate::sources::log::{Censor, SourceLog};

/// What the storage names of all plugins that ever had this key start with.
pub fn storage_prefix(key: &EntryKey) -> String {
    format!("{key}/")
}

pub struct Services {
    owner: Arc<str>,
    operations: Arc<Operations>,
    censor: Censor,
    log: SourceLog,
}

impl Services {
    pub fn new(
        key: &EntryKey,
        name: &str,
        operations: Arc<Operations>,
        secrets: &[String],
    ) -> Self {
        let log = SourceLog::new(format!("plugin `{key}`"));
        Self {
            owner: (storage_prefix(key) + name).into(),
            operations,
            censor: Censor::new(secrets),
            log,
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
        self.log.write(stream, || self.censor.apply(line));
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
