//! Catches what a guest prints. The end of it explains a panic, and none of it reaches the host's
//! own output.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::Fault;

/// The most that one call may print to one stream.
pub const MAX_PRINTED: u64 = 4 << 20;
const KEPT: usize = 2048;
const CHUNK: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Printed>>);

#[derive(Default)]
struct Printed {
    total: u64,
    tail: VecDeque<u8>,
}

impl Output {
    pub fn reset(&self) {
        *self.0.lock() = Printed::default();
    }

    pub fn tail(&self) -> String {
        String::from_utf8_lossy(self.0.lock().tail.make_contiguous()).into_owned()
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3, which is not linked, asks for this.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

#[async_trait::async_trait]
impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut printed = self.0.lock();
        printed.total += bytes.len() as u64;
        if printed.total > MAX_PRINTED {
            return Err(StreamError::Trap(Fault::Flood.into()));
        }
        printed.tail.extend(&bytes[bytes.len().saturating_sub(KEPT)..]);
        let excess = printed.tail.len().saturating_sub(KEPT);
        printed.tail.drain(..excess);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}
