//! How values are stored: postcard, inside an enum of the versions that have existed.
//!
//! To change a stored type, copy its old definition here for the old variant, append a variant,
//! convert in `decode`, and raise [`FORMAT`] so that older hosts refuse the file.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The version of the file as a whole: its tables, keys and records.
pub const FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
enum Versioned<T> {
    V1(T),
}

pub fn encode<T: Serialize>(value: &T) -> Result<Vec<u8>, Error> {
    Ok(postcard::to_stdvec(&Versioned::V1(value))?)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let Versioned::V1(value) = postcard::from_bytes(bytes)?;
    Ok(value)
}
