//! Plugins' own records. Each owner's keys are a range that no other owner's can fall into.

use std::collections::BTreeMap;

use redb::ReadableTable;

use crate::writer::Pending;
use crate::{Actor, Error, Reader, Store};

impl Store {
    /// All or none; `None` deletes. `used` is the size of what the owner holds afterwards.
    pub fn write_storage(
        &self,
        owner: String,
        writes: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
        used: u64,
    ) -> Pending<()> {
        self.writer.submit(Actor::operator(&owner), move |operation| {
            for (key, value) in &writes {
                match value {
                    Some(value) => operation.tables.storage.insert((&*owner, &**key), &**value)?,
                    None => operation.tables.storage.remove((&*owner, &**key))?,
                };
            }
            operation.tables.storage_used.insert(&*owner, used)?;
            operation.must_commit = true;
            Ok(())
        })
    }

    /// Deletes everything of each owner whose name starts with `prefix`, and says if there was any.
    pub fn purge_storage(&self, prefix: String) -> Pending<bool> {
        self.writer.submit(Actor::operator(&prefix), move |operation| {
            let mut owners = Vec::new();
            for entry in operation.tables.storage_used.range(&*prefix..)? {
                let owner = entry?.0.value().to_owned();
                if !owner.starts_with(&prefix) {
                    break;
                }
                owners.push(owner);
            }
            operation.must_commit |= !owners.is_empty();
            for owner in &owners {
                let next = format!("{owner}\0");
                operation
                    .tables
                    .storage
                    .retain_in((&**owner, &[][..])..(&*next, &[][..]), |_, _| false)?;
                operation.tables.storage_used.remove(&**owner)?;
            }
            Ok(!owners.is_empty())
        })
    }
}

impl Reader {
    pub fn storage_used(&self, owner: &str) -> Result<u64, Error> {
        Ok(self.0.storage_used.get(owner)?.map_or(0, |used| used.value()))
    }

    pub fn stored(&self, owner: &str, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.0.storage.get((owner, key))?.map(|value| value.value().to_vec()))
    }

    /// Visits the owner's entries from `start` on, for as long as `visit` returns true.
    pub fn scan_storage(
        &self,
        owner: &str,
        start: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<(), Error> {
        for entry in self.0.storage.range((owner, start)..)? {
            let (key, value) = entry?;
            let (found, key) = key.value();
            if found != owner || !visit(key, value.value()) {
                break;
            }
        }
        Ok(())
    }
}
