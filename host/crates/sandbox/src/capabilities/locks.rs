//! One lock for each plugin's storage. It outlives the plugin's versions, and knows which chain of
//! calls holds it, so that a wait which could never end is refused.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

#[derive(Default)]
pub struct Locks {
    by_name: Mutex<HashMap<String, Arc<Lock>>>,
    /// By chain.
    awaited: Mutex<HashMap<u64, Arc<Lock>>>,
}

#[derive(Default)]
pub struct Lock {
    turn: Arc<tokio::sync::Mutex<()>>,
    holder: Mutex<Option<u64>>,
}

pub struct Held {
    lock: Arc<Lock>,
    _turn: OwnedMutexGuard<()>,
}

impl Locks {
    pub fn named(&self, name: &str) -> Arc<Lock> {
        self.by_name.lock().entry(name.to_owned()).or_default().clone()
    }

    pub fn starting_with(&self, prefix: &str) -> Vec<Arc<Lock>> {
        let locks = self.by_name.lock();
        locks
            .iter()
            .filter(|(name, _)| name.starts_with(prefix))
            .map(|(_, it)| it.clone())
            .collect()
    }

    /// `None` where waiting would deadlock.
    pub async fn acquire(&self, lock: &Arc<Lock>, chain: u64) -> Option<Held> {
        let waiting = {
            let mut awaited = self.awaited.lock();
            let first = *lock.holder.lock();
            let mut holders =
                std::iter::successors(first, |holder| *awaited.get(holder)?.holder.lock())
                    .take(awaited.len() + 1);
            if holders.any(|holder| holder == chain) {
                return None;
            }
            awaited.insert(chain, lock.clone());
            Waiting(self, chain)
        };
        let turn = lock.turn.clone().lock_owned().await;
        drop(waiting);
        *lock.holder.lock() = Some(chain);
        Some(Held { lock: lock.clone(), _turn: turn })
    }
}

struct Waiting<'a>(&'a Locks, u64);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.awaited.lock().remove(&self.1);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        *self.lock.holder.lock() = None;
    }
}
