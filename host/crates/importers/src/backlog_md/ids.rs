//! Backlog.md's ids: a prefix and dotted numbers, in any case and with any zero padding.

use std::collections::HashMap;
use std::path::Path;

use crate::builder::Draft;
use crate::files;
use crate::notes::Notes;

/// Upper case, so that an id stays the same when a newer Backlog.md rewrites `task-1` as `TASK-1`.
pub fn source_id(written: &str) -> String {
    written.trim().to_ascii_uppercase()
}

/// The id in a name such as `task-1.2 - Some-title.md`.
pub fn in_file_name(path: &Path) -> Option<String> {
    let stem = path.file_stem()?.to_string_lossy();
    let (prefix, rest) = stem.split_once('-')?;
    let number = rest.split([' ', '-']).next()?;
    let is_id = files::has_extension(path, "md")
        && prefix.starts_with(char::is_alphabetic)
        && prefix.chars().all(char::is_alphanumeric)
        && !numbers(number).is_empty();
    is_id.then(|| source_id(&format!("{prefix}-{number}")))
}

/// `TASK-24.02` gives `[24, 2]`, and an id of another shape gives nothing.
pub fn numbers(id: &str) -> Vec<u64> {
    split(id).1.split('.').map(str::parse).collect::<Result<_, _>>().unwrap_or_default()
}

/// Rewrites each link's target as the source id of the task that it means.
pub fn respell_links(drafts: &mut [Draft], archived: &[String], notes: &mut Notes) {
    let live = || drafts.iter().map(|draft| &draft.task.source_id);
    let mut by_id = HashMap::new();
    for id in live().chain(archived) {
        by_id.entry(key(id)).or_insert_with(|| id.clone());
    }
    // `None` marks a number that two prefixes share.
    let mut by_number = HashMap::new();
    for id in live().filter(|id| split(id).0 != "DRAFT") {
        let known = by_number.entry(key(id).1).or_insert_with(|| Some(id.clone()));
        known.take_if(|known| known != id);
    }

    for draft in drafts {
        for (_, target) in &mut draft.links {
            let key = key(&source_id(target));
            if let Some(id) = by_id.get(&key) {
                target.clone_from(id);
            // Links keep the default prefix after a project changes to its own.
            } else if let ("" | "TASK", Some(Some(id))) = (key.0.as_str(), by_number.get(&key.1)) {
                notes.add(
                    "links with another id prefix, matched by number",
                    format_args!("{target} as {id}"),
                );
                target.clone_from(id);
            }
        }
    }
}

/// The prefix and the unpadded number.
fn key(id: &str) -> (String, String) {
    let (prefix, number) = split(id);
    let parts: Vec<_> = number.split('.').map(|part| part.trim_start_matches('0')).collect();
    (prefix.to_owned(), parts.join("."))
}

fn split(id: &str) -> (&str, &str) {
    id.rsplit_once('-').unwrap_or(("", id))
}
