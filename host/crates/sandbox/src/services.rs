//! What the sandbox needs of its host.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::{CallerInfo, Denial};

/// For one call.
pub trait CallServices: Send + Sync {
    fn caller(&self) -> CallerInfo;
    fn may_see_list(&self, id: &str, to_change: bool) -> bool;
    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>);
    /// The guest is told only that it was denied, so that it learns nothing of the machine.
    fn note_denial(&self, denial: Denial);
    /// How long the call has waited for the operator, which does not count towards its time-out.
    fn time_excused(&self) -> Duration;
    fn call_tool<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<String, String>>;
}

/// For one plugin.
pub trait PluginServices: Send + Sync {
    /// Plugins with the same name here share their storage.
    fn storage_name(&self) -> &str;
    fn snapshot(&self) -> Result<Box<dyn Snapshot>, String>;
    /// Queues the writes at once. `used` is what the storage holds afterwards.
    fn commit(&self, writes: Writes, used: u64) -> BoxFuture<'static, Result<(), String>>;
    fn log(&self, stream: &str, line: &str);
}

/// `None` deletes.
pub type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Returns whether to go on.
pub type Visitor<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> bool;

pub trait Snapshot: Send {
    fn used(&self) -> Result<u64, String>;
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, String>;
    /// Visits the entries from `start` on, in order.
    fn scan(&self, start: &[u8], visit: Visitor) -> Result<(), String>;
}
