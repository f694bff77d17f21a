//! Searches files line by line.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use ignore::overrides::OverrideBuilder;
use pegboard_sdk::{Context, Result, check_read, ensure};
use regex::bytes::Regex;
use serde::Serialize;

use crate::PAGE;
use crate::disk::{self, MAX_WHOLE, explain, read_up_to};
use crate::walk::Walk;

/// A NUL in this many first bytes marks a file as binary.
const SAMPLE: usize = 8192;
const MAX_LINE: usize = 200;
/// About what a match's JSON takes beside its path and text.
const MATCH_SIZE: usize = 35;

#[derive(Default, Serialize)]
pub struct Found {
    matches: Vec<Match>,
    more: bool,
    /// Files and folders that were too large or could not be read.
    #[serde(skip_serializing_if = "is_zero")]
    skipped: usize,
}

#[derive(Serialize)]
struct Match {
    path: String,
    line: usize,
    text: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Finds the lines that match a regular expression: {matches: [{path, line, text}], more}.
/// Skips binary files, links and what .gitignore names. If there are `more`, narrow the search.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn search(
    /// The absolute path of a folder or a file.
    path: &str,
    /// Rust syntax: no look-around or backreferences. Start with (?i) to ignore case.
    pattern: &str,
    /// Which files of the folder to search, such as *.rs, src/**/*.{js,ts} or !*.lock.
    glob: Option<String>,
    /// The most lines to return.
    #[default(100)]
    limit: usize,
) -> Result<Found> {
    let path = &*check_read(path)?;
    let regex = Regex::new(pattern).context("`pattern` is not valid")?;
    let (root, mut globs) = (Path::new(path), OverrideBuilder::new(path));
    if let Some(glob) = glob {
        let (not, glob) = glob.split_at(usize::from(glob.starts_with('!')));
        let below = [path, "."]
            .into_iter()
            .find_map(|start| glob.strip_prefix(start).filter(|rest| rest.starts_with('/')));
        globs.add(&format!("{not}{}", below.unwrap_or(glob))).context("`glob` is not valid")?;
    }
    let (mut found, mut bytes) = (Found::default(), 0);
    for file in Walk::new(root, globs.build()?).map_err(explain(root))? {
        let Ok(file) = file else {
            found.skipped += 1;
            continue;
        };
        let content = match searchable(&file) {
            Ok(content) => content,
            Err(error) if file == root => return Err(error),
            Err(_) => {
                found.skipped += 1;
                continue;
            }
        };
        let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
        for (index, line) in content.lines().enumerate() {
            let Some(hit) = regex.find(line) else { continue };
            let (path, text) = (file.display().to_string(), shorten(line, hit.start()));
            bytes += path.len() + text.len() + MATCH_SIZE;
            if found.matches.len() == limit || bytes > PAGE {
                return Ok(Found { more: true, ..found });
            }
            found.matches.push(Match { path, line: index + 1, text });
        }
    }
    Ok(found)
}

/// Empty for a binary file.
fn searchable(path: &Path) -> Result<Vec<u8>> {
    let (file, size) = disk::open(path, false)?;
    let mut content = read_up_to(&file, SAMPLE).map_err(explain(path))?;
    if content.contains(&0) {
        return Ok(Vec::new());
    }
    ensure!(
        size <= MAX_WHOLE as u64,
        "{} is over {} MiB; use `read`, which gives it in pages",
        path.display(),
        MAX_WHOLE >> 20
    );
    if content.len() == SAMPLE {
        content.reserve(size as usize);
        file.take(MAX_WHOLE as u64).read_to_end(&mut content).map_err(explain(path))?;
    }
    Ok(content)
}

/// Keeps the part of a long line that is around the match.
fn shorten(line: &[u8], hit: usize) -> String {
    let line = String::from_utf8_lossy(line);
    let start = hit.saturating_sub(MAX_LINE / 4).min(line.len().saturating_sub(MAX_LINE));
    let (start, end) = (line.floor_char_boundary(start), line.ceil_char_boundary(start + MAX_LINE));
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
}

#[cfg(test)]
mod tests {
    use serde_json::{json, to_value};

    use super::*;

    #[test]
    fn matches_are_filtered_and_bounded() {
        let (_folder, root) = disk::folder_with(&[
            ("a.bin", b"\0\nhit"),
            ("b.md", b"x\r\nhit\r\n"),
            ("c/d.rs", b"hit"),
        ]);
        let found = |glob, limit| to_value(search(&root, "^hit$", glob, limit).unwrap()).unwrap();
        let hit =
            |name, line| json!({"path": format!("{root}/{name}"), "line": line, "text": "hit"});
        let (b, d) = (hit("b.md", 2), hit("c/d.rs", 1));
        assert_eq!(found(None, 2), json!({"matches": [b, d], "more": false}));
        assert_eq!(found(None, 1), json!({"matches": [b], "more": true}));
        assert_eq!(found(Some("*.rs".into()), 9), json!({"matches": [d], "more": false}));
    }

    #[test]
    fn a_long_line_is_shown_around_its_match() {
        let line = format!("{0}hit{0}", "a".repeat(500));
        let expected = format!("…{}hit{}…", "a".repeat(50), "a".repeat(147));
        assert_eq!(shorten(line.as_bytes(), 500), expected);
    }
}
