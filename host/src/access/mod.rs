//! Who may call what, and the record of who did.

pub(crate) mod activity;
pub mod approvals;
pub mod audit;
pub mod keys;
pub(crate) mod metrics;
pub mod patterns;
pub mod policy;
mod records;
pub(crate) mod routine;
pub(crate) mod sign_ins;
pub mod trail;

use std::sync::Arc;

use anyhow::Result;
use pegboard_sandbox::Sandbox;

use crate::home::Home;

/// Reads the keys, rules and sign-ins as a starting host does.
pub fn check_files(home: &Home, sandbox: Arc<Sandbox>) -> [Result<()>; 3] {
    [
        keys::Keys::read(home, sandbox).map(drop),
        approvals::Approvals::read(home, Box::new(|_, _| ())).map(drop),
        sign_ins::SignIns::read(home).map(drop),
    ]
}

/// `bytes` of chance, in hexadecimal.
pub(crate) fn random_token(bytes: usize) -> std::io::Result<String> {
    let mut bytes = vec![0; bytes];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(data_encoding::HEXLOWER.encode(&bytes))
}
