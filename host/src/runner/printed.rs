//! Reads what a run's program prints, within limits.

use anyhow::{Result, ensure};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::conduct::Record;
use super::transcript::Speaker;
use crate::lines::MAX_MESSAGE;

/// On each of stdout and stderr.
const MAX_PRINTED: usize = 32 << 20;
const READ_SIZE: usize = 16 << 10;

/// Puts it all in the transcript, and returns its last `bytes`.
pub async fn keep_printed(
    pipe: impl AsyncRead + Unpin,
    speaker: Speaker,
    bytes: usize,
    record: &Record,
) -> Result<String> {
    let (mut output, mut kept) = (Printed::new(pipe, MAX_PRINTED, speaker, record), String::new());
    while let Some(lines) = output.next().await? {
        record.transcript.add(speaker, &lines);
        kept += &record.transcript.censor(&lines);
        if kept.len() > 2 * bytes {
            kept = end_of(&kept, bytes);
        }
    }
    Ok(end_of(kept.trim_end(), bytes))
}

pub fn end_of(text: &str, bytes: usize) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(bytes)) {
        0 => text.to_owned(),
        start => format!("…{}", &text[start..]),
    }
}

/// A program's output in whole lines, many at a time, so that a flood of short ones costs little.
pub struct Printed<'a, R> {
    speaker: Speaker,
    record: &'a Record,
    pipe: R,
    unread: Vec<u8>,
    total: usize,
    most: usize,
}

impl<'a, R: AsyncRead + Unpin> Printed<'a, R> {
    pub fn new(pipe: R, most: usize, speaker: Speaker, record: &'a Record) -> Self {
        Self { speaker, record, pipe, unread: Vec::new(), total: 0, most }
    }

    pub async fn next(&mut self) -> Result<Option<String>> {
        loop {
            tokio::task::yield_now().await;
            let (before, mut pipe) = (self.unread.len(), (&mut self.pipe).take(READ_SIZE as u64));
            self.unread.reserve(READ_SIZE);
            let count = pipe.read_buf(&mut self.unread).await?;
            self.total += count;
            let limit = if self.total > self.most { self.most } else { MAX_MESSAGE };
            ensure!(
                self.total <= self.most && self.unread.len() <= MAX_MESSAGE,
                "its output passed the limit of {} MiB, so it was ended; have it print less",
                limit >> 20
            );
            let end = match memchr::memrchr(b'\n', &self.unread[before..]) {
                Some(at) => before + at + 1,
                None if count == 0 => before,
                None => continue,
            };
            let rest = self.unread.split_off(end);
            let lines = std::mem::replace(&mut self.unread, rest);
            return Ok((end > 0).then(|| String::from_utf8_lossy(&lines).into_owned()));
        }
    }
}

/// An unfinished line, such as a prompt for a password, is often why a program hung.
impl<R> Drop for Printed<'_, R> {
    fn drop(&mut self) {
        self.record.transcript.add(self.speaker, &String::from_utf8_lossy(&self.unread));
    }
}
