//! The plugin's private, durable storage, which all of its callers share.
//!
//! A call's writes commit together when it succeeds, and vanish when it fails. Calls that use
//! storage take turns, so reading a value and writing it back loses no update. A `read_only` tool
//! reads a snapshot without waiting, and cannot write.
//!
//! ```
//! use pegboard_sdk::storage;
//!
//! storage::put("plant/fern", &3)?;
//! storage::put("plant/ivy", &7)?;
//! assert_eq!(storage::get::<u32>("plant/fern")?, Some(3));
//! assert_eq!(storage::scan("plant/", None).count(), 2);
//! # pegboard_sdk::Result::<()>::Ok(())
//! ```
//!
//! In a test, storage is in memory, and the rules above hold for calls through a test host.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::storage;
use crate::{Error, Result};

/// A scan's first page is short, for those that stop early, and each is longer than the last.
const FIRST_PAGE: u32 = 64;
const LONGEST_PAGE: u32 = 4096;

type Entry = (Vec<u8>, Vec<u8>);

/// Reads a value that [`put`] wrote.
pub fn get<T: DeserializeOwned>(key: impl AsRef<[u8]>) -> Result<Option<T>> {
    Ok(get_bytes(key)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
}

/// Writes a value as JSON.
pub fn put(key: impl AsRef<[u8]>, value: &impl Serialize) -> Result<()> {
    put_bytes(key, serde_json::to_vec(value)?)
}

/// Reads a value as it is stored.
pub fn get_bytes(key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
    storage::get(key.as_ref()).map_err(Error::msg)
}

/// Writes a value as it is. A key has at most 1 KiB, a value 8 MiB, and all together 256 MiB.
pub fn put_bytes(key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
    storage::put(key.as_ref(), value.as_ref()).map_err(Error::msg)
}

/// Removes a key, if it is there.
pub fn delete(key: impl AsRef<[u8]>) -> Result<()> {
    storage::delete(key.as_ref()).map_err(Error::msg)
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
            let entries = match storage::scan(&prefix, after.as_deref(), limit) {
                Ok(entries) => entries,
                Err(error) => return Some(Err(Error::msg(error))),
            };
            after = Some(entries.last()?.0.clone());
            (page, limit) = (entries.into_iter(), LONGEST_PAGE.min(limit * 4));
        }
        page.next().map(Ok)
    })
}
