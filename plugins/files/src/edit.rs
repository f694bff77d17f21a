//! Replaces text in a file, and leaves every other byte as it is.

use pegboard_sdk::{Context, Result, check_write, ensure};

use crate::disk::{self, MAX_WHOLE, explain, read_up_to};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Replaces an exact text in a file. The file keeps its kind of line ends.
#[pegboard_sdk::tool(destructive, open_world = false)]
fn edit(
    /// An absolute path.
    path: &str,
    /// Must occur exactly once, unless `all` is set.
    old: &str,
    new: &str,
    /// Replaces every occurrence.
    #[default(false)]
    all: bool,
) -> Result<String> {
    let path = &*check_write(path)?;
    let (file, _) = disk::open(path.as_ref(), true)?;
    let bytes = read_up_to(&file, MAX_WHOLE + 1).map_err(explain(path.as_ref()))?;
    ensure!(bytes.len() <= MAX_WHOLE, "{path} is over {} MiB; split it first", MAX_WHOLE >> 20);
    let text = (str::from_utf8(&bytes).ok().filter(|text| !text.contains('\0')))
        .with_context(|| format!("{path} is binary or not UTF-8; convert it to UTF-8 first"))?;
    let (edited, count) =
        substitute(text, old, new, all).with_context(|| format!("{path} is unchanged"))?;
    crate::write::replace(&file, path.as_ref(), edited.as_bytes())?;
    Ok(format!("Replaced {count} {} in {path}", if count == 1 { "match" } else { "matches" }))
}

/// Also counts the matches.
fn substitute(text: &str, old: &str, new: &str, all: bool) -> Result<(String, usize)> {
    let plain = |text: &str| text.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
    let (searched, old, new) = (plain(text), plain(old), plain(new));
    ensure!(!old.is_empty(), "`old` is empty; give the text to replace, or use `write`");
    let first =
        searched.find(&old).context("`old` is not in it; read it and copy the text exactly")?;
    // Looking from both ends also finds matches that overlap.
    ensure!(
        all || searched.rfind(&old) == Some(first),
        "`old` occurs more than once; add the text around it, or set `all`"
    );

    let new_crlf = new.replace('\n', "\r\n");
    let mut rest = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut edited = text[..text.len() - rest.len()].to_owned();
    let (mut count, mut done) = (0, 0);
    let mut is_crlf = text.split_inclusive('\n').next().is_some_and(|it| it.ends_with("\r\n"));
    for (start, _) in searched.match_indices(&old) {
        let (kept, matched);
        (kept, rest) = split_plain(rest, start - done);
        (matched, rest) = split_plain(rest, old.len());
        // Where line ends are mixed, the last one up to the match's end decides.
        for part in [kept, matched] {
            is_crlf = part.rfind('\n').map_or(is_crlf, |end| part[..end].ends_with('\r'));
        }
        edited.extend([kept, if is_crlf { &new_crlf } else { &new }]);
        ensure!(edited.len() <= 2 * MAX_WHOLE, "it would grow too large; replace less");
        (count, done) = (count + 1, start + old.len());
    }
    Ok((edited + rest, count))
}

/// Splits after `length` bytes, counting CRLF as one.
fn split_plain(text: &str, length: usize) -> (&str, &str) {
    let step = |at: usize| if text.as_bytes()[at..].starts_with(b"\r\n") { 2 } else { 1 };
    text.split_at((0..length).fold(0, |at, _| at + step(at)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_the_mark_are_kept() {
        for (text, old, new, expected) in [
            ("\u{feff}a\r\nb\r\nc", "a\nb", "x\ny\nz", "\u{feff}x\r\ny\r\nz\r\nc"),
            ("a\nb\n", "a\r\n", "x\r\ny\r\n", "x\ny\nb\n"),
            ("é\nb\r\nc\r\nd\n", "c", "x\ny", "é\nb\r\nx\r\ny\r\nd\n"),
            ("a\r\r\nb", "\nb", "", "a\r"),
        ] {
            assert_eq!(substitute(text, old, new, false).unwrap(), (expected.into(), 1));
        }
    }

    #[test]
    fn a_match_must_be_unique_unless_all_are_meant() {
        let (_folder, root) = disk::folder_with(&[("a", b"aaa\r\naaa")]);
        let path = format!("{root}/a");
        for old in ["", "z", "aaa"] {
            assert!(edit(&path, old, "b", false).is_err(), "{old}");
        }
        assert!(substitute("aaa", "aa", "b", false).is_err());
        assert_eq!(edit(&path, "aaa", "b", true).unwrap(), format!("Replaced 2 matches in {path}"));
        assert_eq!(std::fs::read(&path).unwrap(), b"b\r\nb");
    }
}
