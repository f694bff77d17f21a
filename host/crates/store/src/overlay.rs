//! Lets a file be read when it cannot be written, as on a full disk. Opening a database after a
//! failure writes to it, so this keeps those writes in memory.

use std::io;

use parking_lot::RwLock;
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct Overlay<B> {
    base: B,
    base_length: u64,
    state: RwLock<State>,
}

#[derive(Debug)]
struct State {
    length: u64,
    /// With their offsets, oldest first. Opening makes only a few.
    writes: Vec<(u64, Vec<u8>)>,
}

impl<B: StorageBackend> Overlay<B> {
    pub fn new(base: B) -> io::Result<Self> {
        let length = base.len().map_err(io::Error::other)?;
        Ok(Self {
            base,
            base_length: length,
            state: RwLock::new(State { length, writes: Vec::new() }),
        })
    }
}

impl<B: StorageBackend> StorageBackend for Overlay<B> {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state.read().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let end = offset + out.len() as u64;
        let (stored, beyond) =
            out.split_at_mut((self.base_length.clamp(offset, end) - offset) as usize);
        if !stored.is_empty() {
            self.base.read(offset, stored)?;
        }
        beyond.fill(0);
        for (at, bytes) in &self.state.read().writes {
            let (from, to) = (offset.max(*at), end.min(at + bytes.len() as u64));
            if from < to {
                out[(from - offset) as usize..(to - offset) as usize]
                    .copy_from_slice(&bytes[(from - at) as usize..(to - at) as usize]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.state.write().length = length;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.state.write().writes.push((offset, data.to_owned()));
        Ok(())
    }
}
