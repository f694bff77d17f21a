//! Turns the names that clients allow into valid keys.

use std::collections::{HashMap, HashSet};

const MAX_KEY: usize = 24;
const RESERVED: &str = "tasks";

/// `key` with a number, such as `git-2`, cut so that it is still a valid key.
pub fn numbered_key(key: &str, number: u32) -> String {
    let suffix = format!("-{number}");
    shortened(key, MAX_KEY - suffix.len()) + &suffix
}

/// A key for each name. Names that are valid already go first, so that they keep theirs.
pub fn assign(names: &[&str]) -> Vec<String> {
    let mut taken = HashSet::from([RESERVED.to_owned()]);
    let keeps: Vec<bool> =
        names.iter().map(|&name| is_valid(name) && taken.insert(name.to_owned())).collect();
    let mut last_numbers = HashMap::new();
    let mut derive = |name| {
        let stem = stem(name);
        // Long stems are numbered alike once cut, so they share a count.
        let number = last_numbers.entry(shortened(&stem, MAX_KEY / 2)).or_insert(1);
        let mut key = stem.clone();
        while !taken.insert(key.clone()) {
            *number += 1;
            key = numbered_key(&stem, *number);
        }
        key
    };
    let key = |(&name, keeps): (_, bool)| if keeps { str::to_owned(name) } else { derive(name) };
    names.iter().zip(keeps).map(key).collect()
}

fn is_valid(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.len() <= MAX_KEY
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Of a long name such as `github.com/owner/repo`, the end says the most.
fn stem(name: &str) -> String {
    let last_part = name.rsplit('/').find(|part| !part.is_empty());
    let name = last_part.filter(|_| name.len() > MAX_KEY).unwrap_or(name).to_ascii_lowercase();
    let mut words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if !words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_lowercase())) {
        words.insert(0, "server");
    }
    shortened(&words.join("-"), MAX_KEY)
}

fn shortened(key: &str, length: usize) -> String {
    key[..key.floor_char_boundary(length)].trim_end_matches('-').to_owned()
}
