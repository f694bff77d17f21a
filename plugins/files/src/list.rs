//! Lists one folder.

use std::fs::DirEntry;

use pegboard_sdk::{Result, check_read, ensure};
use serde::Serialize;

use crate::disk::explain;
use crate::{PAGE, walk};

/// About what an entry's JSON takes beside its name.
const ENTRY_SIZE: usize = 40;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    entries: Vec<Entry>,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

/// Lists a folder by name: {entries: [{name, kind, size}], total, nextOffset}.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn list(
    /// An absolute path.
    path: &str,
    /// The `nextOffset` of the previous page.
    #[default(0)]
    offset: usize,
    /// The most entries to return.
    #[default(500)]
    limit: usize,
) -> Result<Listing> {
    let path = &*check_read(path)?;
    ensure!(limit > 0, "`limit` must be at least 1");
    let all = walk::sorted_entries(path.as_ref()).map_err(explain(path.as_ref()))?;
    let mut bytes = 0;
    let entries = all.iter().skip(offset).take(limit).map(describe).take_while(|entry| {
        bytes += entry.name.len() + ENTRY_SIZE;
        bytes <= PAGE
    });
    let entries: Vec<_> = entries.collect();
    let next_offset = Some(offset + entries.len()).filter(|next| *next < all.len());
    Ok(Listing { entries, total: all.len(), next_offset })
}

fn describe(entry: &DirEntry) -> Entry {
    let (kind, size) = match entry.file_type() {
        Ok(kind) if kind.is_file() => ("file", entry.metadata().ok().map(|it| it.len())),
        Ok(kind) if kind.is_dir() => ("folder", None),
        Ok(kind) if kind.is_symlink() => ("link", None),
        _ => ("other", None),
    };
    Entry { name: entry.file_name().to_string_lossy().into_owned(), kind, size }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_sorted_and_paged() {
        let (_folder, root) = crate::disk::folder_with(&[("b/c", b""), ("a", b"123")]);
        let page = |offset| serde_json::to_string(&list(&root, offset, 1).unwrap()).unwrap();
        let first = r#"{"entries":[{"name":"a","kind":"file","size":3}],"total":2,"nextOffset":1}"#;
        assert_eq!(page(0), first);
        assert_eq!(page(1), r#"{"entries":[{"name":"b","kind":"folder"}],"total":2}"#);
        assert_eq!(page(usize::MAX), r#"{"entries":[],"total":2}"#);
    }
}
