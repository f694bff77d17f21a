//! Names in the merged list.

use crate::config::EntryKey;

pub const SEPARATOR: &str = "__";
/// Clients allow 64 characters, and put `mcp__pegboard__` in front.
const MAX_LENGTH: usize = 49;
const HASH_LENGTH: usize = 12;

pub fn qualified(key: &EntryKey, tool: &str) -> String {
    format!("{key}{SEPARATOR}{tool}")
}

/// Keys have no underscore, so the first separator ends the key.
pub fn key_of(name: &str) -> &str {
    name.split_once(SEPARATOR).map_or("", |(key, _)| key)
}

/// For a name that clients would refuse. It depends on nothing else, so it never changes.
pub fn alias(name: &str) -> Option<String> {
    let allowed = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    if name.len() <= MAX_LENGTH && name.chars().all(allowed) {
        return None;
    }
    let readable = name.chars().map(|it| if allowed(it) { it } else { '_' });
    let readable: String = readable.take(MAX_LENGTH - HASH_LENGTH - 1).collect();
    Some(format!("{readable}_{}", &blake3::hash(name.as_bytes()).to_hex()[..HASH_LENGTH]))
}
