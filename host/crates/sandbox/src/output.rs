//! Catches what a guest prints. Lines go to the log, the last few explain a panic, and none of it
//! reaches the host's own output.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::{Fault, PluginServices};

/// The most that one call may print to one stream.
pub const MAX_PRINTED: u64 = 4 << 20;
const KEPT: usize = 2048;
const MAX_LINE: usize = 16 << 10;
const CHUNK: usize = 64 << 10;

#[derive(Clone)]
pub struct Output(Arc<Mutex<Printed>>);

struct Printed {
    name: &'static str,
    log: Option<Arc<dyn PluginServices>>,
    total: u64,
    tail: VecDeque<u8>,
    /// The start of the line that has not ended yet.
    line: Vec<u8>,
}

impl Printed {
    fn end_line(&mut self) {
        if let Some(log) = self.log.as_ref().filter(|_| !self.line.is_empty()) {
            // Its start could end in part of a secret, which the log would not recognise.
            if self.line.len() == MAX_LINE {
                log.log(
                    self.name,
                    &format!("(a line of {} KiB or more is left out)", MAX_LINE >> 10),
                );
            } else {
                log.log(self.name, &String::from_utf8_lossy(&self.line));
            }
        }
        self.line.clear();
    }
}

impl Output {
    pub fn new(name: &'static str, log: Option<Arc<dyn PluginServices>>) -> Self {
        Self(Arc::new(Mutex::new(Printed {
            name,
            log,
            total: 0,
            tail: VecDeque::new(),
            line: Vec::new(),
        })))
    }

    pub fn end_call(&self) {
        let mut printed = self.0.lock();
        printed.end_line();
        printed.tail.clear();
        printed.total = 0;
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
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let (text, room) = (piece.strip_suffix(b"\n"), MAX_LINE - printed.line.len());
            printed.line.extend(text.unwrap_or(piece).iter().take(room));
            if text.is_some() {
                printed.end_line();
            }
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
