//! Loads, limits and calls plugins. The only user of wasmtime.
//!
//! Invariants: an instance serves one [`Tenant`] and one call at a time, it is reused only after
//! a call that returned, and no guest keeps the calling thread for more than a few milliseconds.

mod backtrace;
mod cache;
mod capabilities;
mod code;
mod compiler;
mod contract;
mod digests;
mod engine;
mod error;
mod instance;
mod limiter;
mod output;
mod permissions;
mod plain;
mod plugin;
mod pool;
mod scheduler;
mod services;
mod tenant;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use capabilities::storage::storage_cost;
pub use code::{Code, Origin};
pub use compiler::{Compiler, compile_from_stdin};
pub use contract::{Answer, Argument, CallerInfo, Content, Description, Hints, Media, Tool, Value};
pub use digests::Digest;
pub use error::{Fault, LoadError};
pub use permissions::{
    Capability, Credential, CredentialNeed, Denial, Folder, Grants, HostPattern, Needs,
    Permissions, Standing,
};
pub use plugin::{Call, Ending, Plugin, Question, Settings, Work};
pub use services::{CallServices, PluginServices, Snapshot, Visitor, Writes};
pub use tenant::Tenant;

use cache::Cache;
use engine::Runtime;
use pool::Pool;
use scheduler::Scheduler;

/// The most bytes in a plugin's file.
pub const MAX_COMPONENT: u64 = 256 << 20;
/// The most bytes in the parts of one result.
pub const MAX_RESULT: usize = 16 << 20;

pub struct Sandbox {
    runtime: Runtime,
    scheduler: Scheduler,
    pool: Arc<Pool>,
    locks: Arc<capabilities::locks::Locks>,
    cache: Cache,
    compiler: Compiler,
    /// Files with the same content share their code, and are compiled once.
    loaded: Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<Weak<Code>>>>>,
}

impl Sandbox {
    /// Native code is loaded from `cache_dir`, so nobody else may be able to write there.
    pub fn new(cache_dir: PathBuf, compiler: Compiler) -> Result<Arc<Self>, LoadError> {
        let runtime = Runtime::new()?;
        Ok(Arc::new(Self {
            scheduler: Scheduler::start(&runtime.engine)?,
            pool: Arc::default(),
            locks: Arc::default(),
            cache: Cache::new(cache_dir, &runtime.engine),
            loaded: Mutex::default(),
            runtime,
            compiler,
        }))
    }

    /// For `Call::chain`.
    pub fn new_chain(&self) -> u64 {
        self.pool.new_id()
    }

    /// Waits for the calls that are changing storage under these names, and keeps others out.
    pub async fn hold_storage(&self, prefix: &str) -> impl Sized + Send + use<> {
        let (mut held, chain) = (Vec::new(), self.new_chain());
        for lock in self.locks.starting_with(prefix) {
            held.push(self.locks.acquire(&lock, chain).await);
        }
        held
    }

    /// A caller whose instances nobody else gets.
    pub fn tenant(&self) -> Tenant {
        Tenant::new(self.pool.clone())
    }
}
