//! The plugin's private, durable storage, which all of its callers share.
//!
//! A call's writes commit together when it succeeds, and vanish when it fails. Calls that use
//! storage take turns, so reading a value and writing it back loses no update. A `read_only` tool
//! reads a snapshot without waiting, and cannot write.
//!
//! Outside a host, each thread has a map in memory, which keeps writes whether or not a tool fails.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Bound;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::storage;
use crate::{Error, HOSTED, Result};

/// A scan's first page is short, for those that stop early, and each is longer than the last.
const FIRST_PAGE: u32 = 64;
const LONGEST_PAGE: u32 = 4096;

type Entry = (Vec<u8>, Vec<u8>);

thread_local!(static STAND_IN: RefCell<BTreeMap<Vec<u8>, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) });

/// Reads a value that [`put`] wrote.
pub fn get<T: DeserializeOwned>(key: impl AsRef<[u8]>) -> Result<Option<T>> {
    Ok(get_bytes(key)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
}

/// Writes a value as JSON.
pub fn put(key: impl AsRef<[u8]>, value: &impl Serialize) -> Result<()> {
    put_bytes(key, serde_json::to_vec(value)?)
}

pub fn get_bytes(key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
    if HOSTED {
        storage::get(key.as_ref()).map_err(Error::msg)
    } else {
        Ok(STAND_IN.with_borrow(|map| map.get(key.as_ref()).cloned()))
    }
}

/// A key has at most 1 KiB, a value 8 MiB, and all together 256 MiB.
pub fn put_bytes(key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
    if HOSTED {
        return storage::put(key.as_ref(), value.as_ref()).map_err(Error::msg);
    }
    STAND_IN.with_borrow_mut(|map| map.insert(key.as_ref().to_owned(), value.as_ref().to_owned()));
    Ok(())
}

pub fn delete(key: impl AsRef<[u8]>) -> Result<()> {
    if HOSTED {
        return storage::delete(key.as_ref()).map_err(Error::msg);
    }
    STAND_IN.with_borrow_mut(|map| map.remove(key.as_ref()));
    Ok(())
}

/// The keys that start with `prefix` and follow `after`, in order and with their bytes. They are
/// fetched a page at a time.
pub fn scan<P: AsRef<[u8]>>(
    prefix: P,
    after: Option<&[u8]>,
) -> impl Iterator<Item = Result<Entry>> + use<P> {
    let (prefix, mut after) = (prefix.as_ref().to_owned(), after.map(<[u8]>::to_vec));
    let (mut page, mut limit) = (Vec::new().into_iter(), FIRST_PAGE);
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let entries = match scan_page(&prefix, after.as_deref(), limit) {
                Ok(entries) => entries,
                Err(error) => return Some(Err(error)),
            };
            after = Some(entries.last()?.0.clone());
            (page, limit) = (entries.into_iter(), LONGEST_PAGE.min(limit * 4));
        }
        page.next().map(Ok)
    })
}

fn scan_page(prefix: &[u8], after: Option<&[u8]>, limit: u32) -> Result<Vec<Entry>> {
    if HOSTED {
        return storage::scan(prefix, after, limit).map_err(Error::msg);
    }
    let start =
        after.filter(|after| *after >= prefix).map_or(Bound::Included(prefix), Bound::Excluded);
    Ok(STAND_IN.with_borrow(|map| {
        let entries = map
            .range::<[u8], _>((start, Bound::Unbounded))
            .take_while(|(key, _)| key.starts_with(prefix));
        entries.take(limit as usize).map(|(key, value)| (key.clone(), value.clone())).collect()
    }))
}
