//! The benchmark's tools for pegboard.

#[path = "../../../work.rs"]
mod work;

use pegboard_sdk::tool;

pegboard_sdk::plugin!(echo, sha256, grep);

/// Returns the text.
#[tool]
fn echo(text: String) -> String {
    text
}

/// Hashes the text.
#[tool]
fn sha256(text: &str) -> String {
    work::digest(text)
}

/// Counts mail addresses.
#[tool]
fn grep(text: &str) -> String {
    work::count_addresses(text)
}
