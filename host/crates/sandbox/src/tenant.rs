use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::pool::{MAX_RUNNING, Pool};

/// So that one caller cannot take every instance, nor one slow plugin all of a caller's.
const MAX_CALLS: usize = MAX_RUNNING / 2;
const MAX_CALLS_PER_PLUGIN: usize = 32;

/// A caller, as far as instances go. Dropping it drops its warm instances.
pub struct Tenant {
    pub(crate) id: u64,
    calls: Semaphore,
    calls_by_plugin: Mutex<HashMap<u64, Arc<Semaphore>>>,
    paused: watch::Sender<bool>,
    pool: Arc<Pool>,
}

impl Tenant {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        let (calls_by_plugin, paused) = Default::default();
        Self { id: pool.new_id(), calls: Semaphore::new(MAX_CALLS), calls_by_plugin, paused, pool }
    }

    /// While a caller does not collect its results, none of its queued calls starts.
    pub fn set_paused(&self, paused: bool) {
        self.paused.send_if_modified(|was| std::mem::replace(was, paused) != paused);
    }

    pub async fn unpaused(&self) {
        if *self.paused.borrow() {
            let _ = self.paused.subscribe().wait_for(|paused| !paused).await;
        }
    }

    /// Waits for the call's turn, which lasts until the result is dropped.
    pub(crate) async fn admit(&self, plugin: u64) -> impl Sized {
        let calls = {
            let mut by_plugin = self.calls_by_plugin.lock();
            if !by_plugin.contains_key(&plugin) {
                by_plugin.retain(|_, calls| Arc::strong_count(calls) > 1);
            }
            by_plugin
                .entry(plugin)
                .or_insert_with(|| Arc::new(Semaphore::new(MAX_CALLS_PER_PLUGIN)))
                .clone()
        };
        let turn = (calls.acquire_owned().await, self.calls.acquire().await);
        self.unpaused().await;
        turn
    }
}

impl Drop for Tenant {
    fn drop(&mut self) {
        self.pool.discard(|owner| owner.tenant == self.id);
    }
}
