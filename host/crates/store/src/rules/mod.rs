//! The task rules, as pure functions: no clock and no disk.

pub mod claims;
pub mod edits;
mod fields;
pub mod history;
pub mod timing;

pub use fields::*;
