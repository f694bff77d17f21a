//! Compiled code and descriptions on disk, keyed by the plugin's content and the engine.
//!
//! Files arrive by rename and are never rewritten, because running code is mapped from them. They
//! are not synced: a checksum catches whatever a crash or the disk did, and the plugin is compiled
//! again.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::code::Described;
use crate::digests::{self, Digest};

const MAX_BYTES: u64 = 2 << 30;
const BLOCK: u64 = 4096;

pub struct Cache {
    dir: PathBuf,
    engine_hash: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub described: Described,
    code_checksum: Digest,
}

impl Cache {
    pub fn new(dir: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        Self { dir, engine_hash: hasher.finish() }
    }

    pub fn entry(&self, digest: Digest) -> Option<Entry> {
        serde_json::from_slice(&fs::read(self.path(digest, "json")).ok()?).ok()
    }

    /// The cached code, if it is there and whole.
    pub fn code(&self, engine: &Engine, digest: Digest) -> Option<Component> {
        let path = self.path(digest, "cwasm");
        if self.digest_of(&path).ok()? != self.entry(digest)?.code_checksum {
            return None;
        }
        let entry = File::open(self.path(digest, "json"));
        let _ = entry.and_then(|file| file.set_modified(SystemTime::now()));
        map_code(engine, &path).ok()
    }

    pub fn digest_of(&self, path: &Path) -> io::Result<Digest> {
        digests::of_file(path, &self.dir)
    }

    /// A file for the compiler to fill. It is deleted unless it is passed to `insert`.
    pub fn draft(&self) -> io::Result<NamedTempFile> {
        std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700)
            .create(&self.dir)?;
        NamedTempFile::new_in(&self.dir)
    }

    pub fn insert(
        &self,
        digest: Digest,
        code: NamedTempFile,
        described: Described,
    ) -> io::Result<()> {
        self.trim()?;
        let path = self.path(digest, "cwasm");
        code.persist(&path)?;
        let entry = Entry { described, code_checksum: self.digest_of(&path)? };
        let draft = self.draft()?;
        fs::write(draft.path(), serde_json::to_vec(&entry)?)?;
        draft.persist(self.path(digest, "json"))?;
        Ok(())
    }

    fn path(&self, digest: Digest, extension: &str) -> PathBuf {
        let digest = data_encoding::HEXLOWER.encode(&digest);
        self.dir.join(format!("{digest}-{:016x}.{extension}", self.engine_hash))
    }

    /// Drops the files that were used longest ago. Code that is mapped stays valid.
    fn trim(&self) -> io::Result<()> {
        let files = fs::read_dir(&self.dir)?.filter_map(|entry| {
            let entry = entry.ok()?;
            let (metadata, path) = (entry.metadata().ok()?, entry.path());
            // Code's use is marked on its entry, because touching it would void its noted digest.
            let marked = path.with_extension("json").metadata().and_then(|it| it.modified());
            Some((marked.or(metadata.modified()).ok()?, metadata.len().max(BLOCK), path))
        });
        let mut files: Vec<_> = files.collect();
        files.sort();
        let mut kept = 0;
        for (_, size, path) in files.into_iter().rev() {
            kept += size;
            if kept > MAX_BYTES {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

#[allow(unsafe_code)]
pub fn map_code(engine: &Engine, path: &Path) -> wasmtime::Result<Component> {
    // SAFETY: the file is this host's compiler's output, fresh or matching its checksum, in a
    // folder that only the operator can write, and nothing here rewrites a file in place.
    unsafe { Component::deserialize_file(engine, path) }
}
