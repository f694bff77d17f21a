//! The host's side of the contract's imports.

pub mod cache;
mod context;
pub mod files;
pub mod http;
pub mod locks;
pub mod results;
pub mod storage;
