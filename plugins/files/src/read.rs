//! Reads a file in pages.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};

use pegboard_sdk::{Content, Context, Image, Result, check_read, ensure};

use crate::disk::{self, explain, read_up_to};

const MAX_PAGE: usize = 4 << 20;
const MAX_IMAGE: usize = 4 << 20;
/// Enough for an image's signature, and to finish a character.
const LOOK_AHEAD: usize = 12;

/// Reads a text file or an image. A long text ends with a line that gives the `offset` of its next page.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn read(
    /// An absolute path.
    path: &str,
    /// The byte at which to start.
    offset: Option<u64>,
    /// The most bytes to return.
    #[default(24_000)]
    limit: usize,
    /// The line at which to start, from 1, if there is no `offset`.
    line: Option<u64>,
) -> Result<Content> {
    let path = &*check_read(path)?;
    ensure!(limit > 0, "`limit` must be at least 1");
    let (limit, failed) = (limit.min(MAX_PAGE), explain(path.as_ref()));
    let (mut file, size) = disk::open(path.as_ref(), false)?;
    let offset = match (offset, line) {
        (None, Some(line)) => (start_of_line(&file, line).map_err(&failed)?)
            .with_context(|| format!("{path} has no line {line}; start earlier"))?,
        _ => offset.unwrap_or(0),
    };
    ensure!(offset <= size, "`offset` is past the end of {path} ({size} bytes); start earlier");
    file.seek(SeekFrom::Start(offset)).map_err(&failed)?;
    let mut bytes = read_up_to(&file, limit + LOOK_AHEAD).map_err(&failed)?;

    if let Some(mime_type) = image_type(&bytes).filter(|_| offset == 0) {
        ensure!(
            size <= MAX_IMAGE as u64,
            "{path} is an image of {size} bytes; scale it down to {} MiB",
            MAX_IMAGE >> 20
        );
        bytes.extend(read_up_to(&file, MAX_IMAGE).map_err(&failed)?);
        return Ok(Image::new(mime_type, bytes).into());
    }

    let next_character = |from: usize| {
        from + bytes.iter().skip(from).take(3).take_while(|byte| **byte & 0xc0 == 0x80).count()
    };
    let start = if offset == 0 { 0 } else { next_character(0) };
    let end = next_character(start + limit).min(bytes.len());
    let text = (str::from_utf8(&bytes[start..end]).ok().filter(|text| !text.contains('\0')))
        .with_context(|| {
            format!("{path} is binary or not UTF-8; convert it to UTF-8 text, or to a PNG, JPEG, GIF or WebP image")
        })?;
    if end == bytes.len() {
        return Ok(text.into());
    }
    let next = offset + end as u64;
    Ok(format!("{text}\n[Cut at byte {next} of {size}. Read on with offset={next}.]").into())
}

fn start_of_line(file: &File, line: u64) -> io::Result<Option<u64>> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    for _ in 1..line {
        if reader.skip_until(b'\n')? == 0 || reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
    }
    reader.stream_position().map(Some)
}

fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::folder_with;

    #[test]
    fn text_comes_whole_or_in_pages() {
        let (_folder, root) = folder_with(&[("a", "aé\r\nb\n".as_bytes())]);
        let page = |offset, limit, line| read(&format!("{root}/a"), offset, limit, line).ok();
        assert_eq!(page(None, 7, None), Some("aé\r\nb\n".into()));
        let first = "aé\n[Cut at byte 3 of 7. Read on with offset=3.]";
        assert_eq!(page(None, 2, None), Some(first.into()));
        assert_eq!(page(Some(2), usize::MAX, None), Some("\r\nb\n".into()));
        assert_eq!(page(None, 9, Some(2)), Some("b\n".into()));
        assert_eq!(page(None, 9, Some(3)), None);
        assert_eq!(page(Some(8), 9, None), None);
    }

    #[test]
    fn an_image_is_shown_and_other_things_are_refused() {
        let png = b"\x89PNG\r\n\x1a\n and the pixels";
        let (_folder, root) = folder_with(&[("p", png), ("b", b"a\0"), ("d/e", b"")]);
        let whole = |name| read(&format!("{root}/{name}"), None, 2, None);
        assert_eq!(whole("p").unwrap(), Image::png(*png).into());
        for (name, cause) in [("b", "is binary"), ("d", "is a folder"), ("x", "does not exist")] {
            let error = whole(name).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{root}/{name} {cause}")), "{error}");
        }
    }
}
