//! Bounds the number of instances, and keeps idle ones warm for the caller that used them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Fault;
use crate::instance::Instance;
use crate::limiter::Budget;

/// Further calls queue.
pub const MAX_RUNNING: usize = 256;
const MAX_IDLE: usize = 1024;
const MAX_IDLE_BYTES: u64 = 1 << 30;

pub struct Pool {
    slots: Arc<Semaphore>,
    pub budget: Arc<Budget>,
    idle: Mutex<Idle>,
    next_id: AtomicU64,
}

#[derive(Default)]
struct Idle {
    /// Longest idle first.
    instances: VecDeque<(Owner, Instance)>,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub plugin: u64,
    pub tenant: u64,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            slots: Arc::new(Semaphore::new(MAX_RUNNING)),
            budget: Arc::default(),
            idle: Mutex::default(),
            next_id: AtomicU64::new(0),
        }
    }
}

impl Pool {
    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Room for one more running instance.
    pub async fn slot(&self, may_wait: bool) -> Result<OwnedSemaphorePermit, Fault> {
        match self.slots.clone().try_acquire_owned() {
            Err(_) if may_wait => self.slots.clone().acquire_owned().await.ok(),
            tried => tried.ok(),
        }
        .ok_or(Fault::Busy)
    }

    pub fn take(&self, owner: Owner) -> Option<Instance> {
        let mut idle = self.idle.lock();
        let newest = idle.instances.iter().rposition(|(it, _)| *it == owner)?;
        idle.remove(newest)
    }

    pub fn keep(&self, owner: Owner, instance: Instance) {
        let mut idle = self.idle.lock();
        idle.bytes += instance.memory_used();
        idle.instances.push_back((owner, instance));
        while idle.instances.len() > MAX_IDLE || idle.bytes > MAX_IDLE_BYTES {
            idle.remove(0);
        }
    }

    pub fn discard(&self, doomed: impl Fn(Owner) -> bool) {
        let Idle { instances, bytes } = &mut *self.idle.lock();
        instances.retain(|(owner, instance)| {
            let is_doomed = doomed(*owner);
            if is_doomed {
                *bytes -= instance.memory_used();
            }
            !is_doomed
        });
    }
}

impl Idle {
    fn remove(&mut self, position: usize) -> Option<Instance> {
        let (_, instance) = self.instances.remove(position)?;
        self.bytes -= instance.memory_used();
        Some(instance)
    }
}
