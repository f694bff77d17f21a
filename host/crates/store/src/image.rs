//! The file as it was at one moment, to be checked while the writer goes on.
//!
//! redb verifies checksums only when it opens a file, and a copy made during commits would be torn.
//! So while an image exists, each block is saved before it is first changed. An image is what a
//! crash at that moment would have left.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::ops::{Bound, Range};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

const BLOCK: u64 = 4096;

#[derive(Clone, Debug, Default)]
pub struct Images(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    file: Option<Weak<dyn StorageBackend>>,
    images: Vec<Weak<Saved>>,
}

#[derive(Debug)]
struct Saved {
    length: u64,
    blocks: Mutex<HashMap<u64, Vec<u8>>>,
}

impl Images {
    /// The file may be written only through the result.
    pub fn watch(&self, file: impl StorageBackend) -> Watched {
        let file: Arc<dyn StorageBackend> = Arc::new(file);
        self.0.lock().file = Some(Arc::downgrade(&file));
        Watched { file, images: self.clone() }
    }

    pub fn take(&self) -> io::Result<Image> {
        let mut state = self.0.lock();
        let file = state.file.as_ref().and_then(Weak::upgrade);
        let file = file.ok_or_else(|| io::Error::other("the host does not have it open"))?;
        let length = file.len().map_err(io::Error::other)?;
        let saved = Arc::new(Saved { length, blocks: Mutex::default() });
        state.images.push(Arc::downgrade(&saved));
        Ok(Image { file, saved })
    }
}

#[derive(Debug)]
pub struct Watched {
    file: Arc<dyn StorageBackend>,
    images: Images,
}

impl Watched {
    fn change(
        &self,
        bytes: Range<u64>,
        change: impl FnOnce() -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        // Held to the end, so that no image begins in the middle of a change.
        let mut state = self.images.0.lock();
        state.images.retain(|image| image.strong_count() > 0);
        for saved in state.images.iter().filter_map(Weak::upgrade) {
            let mut blocks = saved.blocks.lock();
            for block in bytes.start / BLOCK..bytes.end.min(saved.length).div_ceil(BLOCK) {
                if let Entry::Vacant(entry) = blocks.entry(block) {
                    let mut old = vec![0; BLOCK.min(saved.length - block * BLOCK) as usize];
                    self.file.read(block * BLOCK, &mut old)?;
                    entry.insert(old);
                }
            }
        }
        change()
    }
}

macro_rules! pass_on {
    ($($method:ident($($name:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        fn $method(&self, $($name: $kind),*) -> Result<$output, BackendError> {
            self.file.$method($($name),*)
        }
    )*};
}

impl StorageBackend for Watched {
    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.change(length..u64::MAX, || self.file.set_len(length))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change(offset..offset + data.len() as u64, || self.file.write(offset, data))
    }

    pass_on! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        sync_data() -> ();
        close() -> ();
        try_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        try_lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> bool;
        lock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        lock_shared_range(start: Bound<u64>, end: Bound<u64>) -> ();
        unlock_range(start: Bound<u64>, end: Bound<u64>) -> ();
        query_lock_range(start: Bound<u64>, end: Bound<u64>) -> bool;
    }
}

#[derive(Debug)]
pub struct Image {
    file: Arc<dyn StorageBackend>,
    saved: Arc<Saved>,
}

impl StorageBackend for Image {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.saved.length)
    }

    fn read(&self, mut offset: u64, mut out: &mut [u8]) -> Result<(), BackendError> {
        while !out.is_empty() {
            let start = (offset % BLOCK) as usize;
            let (piece, rest) = out.split_at_mut(out.len().min(BLOCK as usize - start));
            // Held during the read, so that the block cannot be saved and changed meanwhile.
            let blocks = self.saved.blocks.lock();
            match blocks.get(&(offset / BLOCK)) {
                Some(old) => piece.copy_from_slice(
                    (old.get(start..start + piece.len()))
                        .ok_or_else(|| io::Error::from(io::ErrorKind::UnexpectedEof))?,
                ),
                None => self.file.read(offset, piece)?,
            }
            (offset, out) = (offset + piece.len() as u64, rest);
        }
        Ok(())
    }

    fn set_len(&self, _: u64) -> Result<(), BackendError> {
        Err(BackendError::Unsupported)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, _: u64, _: &[u8]) -> Result<(), BackendError> {
        Err(BackendError::Unsupported)
    }
}
