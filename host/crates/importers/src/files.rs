//! Reads files and folders, with errors that name them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;

/// The file's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = fs::read(path).map_err(|cause| Error::unreadable(path, cause))?;
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Error::at_line(
            path,
            line,
            "the text is not UTF-8",
            "save the file as UTF-8, then import again",
        )
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// The number of the line on which the byte after `start` stands.
pub fn line_after(start: &[u8]) -> usize {
    1 + start.iter().filter(|&&byte| byte == b'\n').count()
}

/// What a folder holds, in no particular order. An absent folder holds nothing.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|cause| Error::unreadable(folder, cause))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
