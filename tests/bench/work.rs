//! What both guests do, so that only the host differs.

use std::sync::OnceLock;

use regex::Regex;
use sha2::{Digest, Sha256};

pub fn digest(text: &str) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(text))
}

/// The pattern is slow to compile, which a host without warm instances pays for at each call.
pub fn count_addresses(text: &str) -> String {
    static PATTERN: OnceLock<Regex> = OnceLock::new();
    PATTERN.get_or_init(|| Regex::new(r"\w+@\w+\.com").unwrap()).find_iter(text).count().to_string()
}
