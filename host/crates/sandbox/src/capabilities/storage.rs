//! A call's view of storage: a snapshot, and its own writes on top, which stay here until it succeeds.

use bytesize::ByteSize;

use super::locks::Held;
use crate::contract::pegboard::plugin::storage;
use crate::instance::State;
use crate::{PluginServices, Snapshot, Writes};

const QUOTA: u64 = 256 << 20;
const MAX_KEY: usize = 1 << 10;
const MAX_VALUE: usize = 8 << 20;
/// What an entry counts as beside its key and value.
const OVERHEAD: usize = 64;
const PAGE_BYTES: usize = 1 << 20;

type Entries = Vec<(Vec<u8>, Vec<u8>)>;

/// What an entry counts as against the quota.
pub fn storage_cost(key: &[u8], value: &[u8]) -> u64 {
    (key.len() + value.len() + OVERHEAD) as u64
}

pub struct Transaction {
    snapshot: Box<dyn Snapshot>,
    /// A call that only reads has none.
    lock: Option<Held>,
    writes: Writes,
    /// Known from the first write on.
    used: Option<u64>,
}

impl Transaction {
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    /// The lock is kept until the writes are on disk, even if the call is cancelled meanwhile.
    pub async fn commit(self, services: &dyn PluginServices) -> Result<(), String> {
        let Self { snapshot, lock, writes, used } = self;
        drop(snapshot);
        if writes.is_empty() {
            return Ok(());
        }
        let committed = services.commit(writes, used.unwrap_or_default());
        let holding = tokio::spawn(async move { (committed.await, lock).0 });
        holding.await.map_err(|error| error.to_string())?
    }

    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.writes.get(key).map_or_else(|| self.snapshot.get(key), |value| Ok(value.clone()))
    }

    fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<(), String> {
        if self.lock.is_none() {
            return Err("a read-only tool, resource or prompt cannot write to storage".to_owned());
        }
        if key.len() > MAX_KEY || value.as_ref().is_some_and(|value| value.len() > MAX_VALUE) {
            return Err(format!(
                "a storage key has at most {MAX_KEY} bytes, and a value {}",
                ByteSize(MAX_VALUE as u64)
            ));
        }
        let stored = self.snapshot.get(&key)?;
        let cost = |value: &Option<Vec<u8>>| value.as_ref().map_or(0, |it| storage_cost(&key, it));
        let before = self.used.map_or_else(|| self.snapshot.used(), Ok)?;
        let used =
            before.saturating_sub(cost(self.writes.get(&key).unwrap_or(&stored))) + cost(&value);
        if used > QUOTA {
            return Err(format!(
                "the plugin's storage would pass its quota of {}; delete something first",
                ByteSize(QUOTA)
            ));
        }
        self.used = Some(used);
        if value == stored {
            self.writes.remove(&key)
        } else {
            self.writes.insert(key, value)
        };
        Ok(())
    }

    fn scan(&self, prefix: &[u8], after: Option<Vec<u8>>, limit: usize) -> Result<Entries, String> {
        let start = after
            .map(|key| [&*key, &[0]].concat())
            .filter(|next| **next > *prefix)
            .unwrap_or_else(|| prefix.to_owned());
        let (mut page, mut bytes) = (Entries::new(), 0);
        let mut add = |key: &[u8], value: Option<&[u8]>| {
            let has_room = key.starts_with(prefix) && page.len() < limit && bytes < PAGE_BYTES;
            if let Some(value) = value.filter(|_| has_room) {
                bytes += key.len() + value.len() + OVERHEAD;
                page.push((key.to_owned(), value.to_owned()));
            }
            has_room
        };
        let mut own = self.writes.range(start.clone()..).peekable();
        self.snapshot.scan(&start, &mut |key, value| {
            while let Some((own_key, own_value)) = own.next_if(|(own_key, _)| ***own_key <= *key) {
                let has_room = add(own_key, own_value.as_deref());
                if !has_room || own_key == key {
                    return has_room;
                }
            }
            add(key, Some(value))
        })?;
        own.all(|(key, value)| add(key, value.as_deref()));
        Ok(page)
    }
}

impl State {
    /// A failure here fails the call even if the guest carries on, so that no part of its writes
    /// commits without the rest.
    async fn with_storage<T>(
        &mut self,
        work: impl FnOnce(&mut Transaction) -> Result<T, String>,
    ) -> Result<T, String> {
        let (call, shared) = (self.call.as_mut().ok_or("no call is running")?, &self.shared);
        let outcome = async {
            let (services, lock) = shared.storage.as_ref().ok_or("no call is running")?;
            if call.transaction.is_none() {
                let mut held = None;
                if !call.read_only {
                    let deadlock =
                        "the plugin's storage is held by a call that waits for this one; try again";
                    held = Some(shared.locks.acquire(lock, call.chain).await.ok_or(deadlock)?);
                    self.limiter.mark_awaited();
                }
                call.transaction = Some(Transaction {
                    snapshot: services.snapshot()?,
                    lock: held,
                    writes: Writes::new(),
                    used: None,
                });
            }
            work(call.transaction.as_mut().ok_or("no call is running")?)
        };
        let outcome: Result<T, String> = outcome.await;
        outcome
            .inspect_err(|error| call.failure = call.failure.take().or_else(|| Some(error.clone())))
    }
}

impl storage::Host for State {
    async fn get(&mut self, key: Vec<u8>) -> Result<Option<Vec<u8>>, String> {
        self.with_storage(|it| it.get(&key)).await
    }

    async fn put(&mut self, key: Vec<u8>, value: Vec<u8>) -> Result<(), String> {
        self.with_storage(|it| it.set(key, Some(value))).await
    }

    async fn delete(&mut self, key: Vec<u8>) -> Result<(), String> {
        self.with_storage(|it| it.set(key, None)).await
    }

    async fn scan(
        &mut self,
        prefix: Vec<u8>,
        after: Option<Vec<u8>>,
        limit: u32,
    ) -> Result<Entries, String> {
        self.with_storage(|it| it.scan(&prefix, after, limit as usize)).await
    }
}
