//! Cuts a byte stream into messages, in memory that a line's length cannot raise past the limit.

use bytes::{Buf, BytesMut};

use crate::tool::Nesting;

/// The most bytes in one message, from a client or a server.
pub const MAX_MESSAGE: usize = 16 << 20;
const READ_SIZE: usize = 16 << 10;
const MAX_IDLE_CAPACITY: usize = 4 << 20;
const MAX_OUTLINE: usize = 4096;

#[derive(Default)]
pub struct Lines {
    buffer: BytesMut,
    /// How much of `buffer` is known to hold no line end.
    scanned: usize,
    skipping: Option<Skipped>,
}

/// The top level of an oversized line. Some clients put the id last, and it is needed to answer.
#[derive(Default)]
struct Skipped {
    nesting: Nesting,
    outline: Vec<u8>,
    length: usize,
}

impl Lines {
    /// Where to read more bytes to.
    pub fn space(&mut self) -> &mut BytesMut {
        if self.buffer.is_empty() && self.buffer.try_reclaim(MAX_IDLE_CAPACITY) {
            self.buffer = BytesMut::new();
        }
        self.buffer.reserve(READ_SIZE);
        &mut self.buffer
    }

    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// How far it has come in a line that is too large.
    pub fn skipped(&self) -> usize {
        self.skipping.as_ref().map_or(0, |it| it.length)
    }

    /// Whether `next` has nothing more to look at.
    pub fn needs_input(&self) -> bool {
        self.scanned == self.buffer.len()
    }

    /// Ends a last line that has no line end.
    pub fn finish(&mut self) {
        self.buffer.extend_from_slice(b"\n");
    }

    /// With the length of its line. One that is `too_large` is given as its top level.
    pub fn next<T>(
        &mut self,
        parse: impl FnOnce(&[u8]) -> T,
        too_large: impl FnOnce(&[u8]) -> T,
    ) -> Option<(T, usize)> {
        let end = memchr::memchr(b'\n', &self.buffer[self.scanned..]).map(|at| self.scanned + at);
        let line = &self.buffer[..end.unwrap_or(self.buffer.len())];
        if line.len() > MAX_MESSAGE || self.skipping.is_some() {
            let Skipped { nesting, outline, length } = self.skipping.get_or_insert_default();
            *length += line.len();
            outline.extend(line.iter().filter(|byte| nesting.step(**byte) <= 1));
            outline.truncate(MAX_OUTLINE);
        } else if end.is_none() {
            self.scanned = line.len();
            return None;
        }
        let message = end
            .map(|_| self.skipping.take().map_or_else(|| parse(line), |it| too_large(&it.outline)));
        let length = line.len();
        self.buffer.advance(end.map_or(length, |end| end + 1));
        self.scanned = 0;
        message.map(|message| (message, length))
    }
}
