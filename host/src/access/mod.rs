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

/// `bytes` of chance, in hexadecimal.
pub(crate) fn random_token(bytes: usize) -> std::io::Result<String> {
    let mut bytes = vec![0; bytes];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(data_encoding::HEXLOWER.encode(&bytes))
}
