//! Bounds the number of instances, and keeps idle ones warm for the caller that used them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Fault;
use crate::instance::Instance;
use crate::limiter::Budget;

/// Further calls queue.
pub const MAX_INSTANCES: usize = 256;
const MAX_IDLE_BYTES: u64 = 512 << 20;

pub struct Pool {
    slots: Arc<Semaphore>,
    pub budget: Arc<Budget>,
    /// Longest idle first.
    idle: Mutex<VecDeque<(Owner, Instance)>>,
    waiting: AtomicUsize,
    next_id: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Owner {
    pub plugin: u64,
    pub tenant: u64,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            slots: Arc::new(Semaphore::new(MAX_INSTANCES)),
            budget: Arc::default(),
            idle: Mutex::default(),
            waiting: AtomicUsize::new(0),
            next_id: AtomicU64::new(0),
        }
    }
}

impl Pool {
    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    pub fn take(&self, owner: Owner) -> Option<Instance> {
        let mut idle = self.idle.lock();
        let newest = idle.iter().rposition(|(it, _)| *it == owner)?;
        idle.remove(newest).map(|(_, instance)| instance)
    }

    pub fn keep(&self, owner: Owner, instance: Instance) {
        let mut idle = self.idle.lock();
        if self.waiting.load(Ordering::Relaxed) > 0 {
            return;
        }
        idle.push_back((owner, instance));
        let mut total: u64 = idle.iter().map(|(_, instance)| instance.memory_used()).sum();
        while total > MAX_IDLE_BYTES
            && let Some((_, oldest)) = idle.pop_front()
        {
            total -= oldest.memory_used();
        }
    }

    /// Room for one more instance, made by dropping an idle one if need be.
    pub async fn slot(&self, may_wait: bool) -> Result<OwnedSemaphorePermit, Fault> {
        let _waiting = loop {
            let mut idle = self.idle.lock();
            if let Ok(slot) = self.slots.clone().try_acquire_owned() {
                return Ok(slot);
            }
            if idle.pop_front().is_none() {
                break may_wait.then(|| Waiting::new(&self.waiting)).ok_or(Fault::Busy)?;
            }
        };
        self.slots.clone().acquire_owned().await.map_err(|_| Fault::Busy)
    }

    pub fn discard(&self, doomed: impl Fn(Owner) -> bool) {
        self.idle.lock().retain(|(owner, _)| !doomed(*owner));
    }
}

struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
