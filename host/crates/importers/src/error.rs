//! Says where an import broke, why, and what to do about it.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::notes::printable;

#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}\n{remedy}")]
pub struct Error {
    place: String,
    cause: String,
    remedy: &'static str,
}

/// A cause can quote a value of any length.
const MAX_CAUSE_CHARS: usize = 400;

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Display, remedy: &'static str) -> Self {
        Self {
            place: printable(&path.to_string_lossy(), usize::MAX),
            cause: printable(&cause.to_string(), MAX_CAUSE_CHARS),
            remedy,
        }
    }

    pub(crate) fn at_line(
        path: &Path,
        line: usize,
        cause: impl Display,
        remedy: &'static str,
    ) -> Self {
        let error = Self::new(path, cause, remedy);
        Self { place: format!("{}, line {line}", error.place), ..error }
    }

    pub(crate) fn unreadable(path: &Path, cause: io::Error) -> Self {
        Self::new(path, cause, "check that the path exists and that you may read it")
    }

    /// Trackers keep their files in git, so an unfinished merge is a usual cause.
    pub(crate) fn syntax(path: &Path, text: &str, line: usize, cause: impl Display) -> Self {
        match text.lines().position(|line| line.starts_with("<<<<<<< ")) {
            Some(index) if index < line => Self::at_line(
                path,
                index + 1,
                "unresolved merge conflict",
                "finish the merge, then import again",
            ),
            _ => Self::at_line(
                path,
                line,
                cause,
                "correct that line or restore the file from its tracker, then import again",
            ),
        }
    }
}
