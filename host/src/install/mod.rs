//! Where a plugin's bytes come from, and what is known of them before they run.
//!
//! Invariant: a remote plugin runs only from a stored file with the digest that `pegboard.lock`
//! pins. Files are written in the order component, lock, config, so each names only what exists.

mod download;
mod examination;
mod lock;
mod review;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
pub use download::{Download, Wish, prune};
pub use examination::{Examined, Examiner, Setting};
pub use lock::{Lock, Locked};
use pegboard_registry::{PublicKey, Remote};
use pegboard_sandbox::{LoadError, Origin, Sandbox};
pub use review::{Finding, Severity};

use crate::config::{Config, EntryKey, PluginEntry};
use crate::home::{Home, read_text};
use crate::sources::shipped;

/// An entry's `source`.
#[derive(Clone, PartialEq)]
pub enum Source {
    File(PathBuf),
    Remote(Remote),
}

impl Source {
    pub fn parse(text: &Path) -> Result<Self> {
        match text.to_str().filter(|it| it.contains("://")) {
            Some(address) => Ok(Self::Remote(address.parse()?)),
            None => Ok(Self::File(text.to_owned())),
        }
    }

    pub fn of(entry: &PluginEntry) -> Result<Option<Self>> {
        entry.source.as_deref().map(Self::parse).transpose()
    }

    /// The file of the key that must have signed it. The top-level one leaves out the operator's
    /// own files.
    pub fn key_file<'a>(&self, config: &'a Config, own: Option<&'a Path>) -> Option<&'a Path> {
        own.or(config.verify.key.as_deref().filter(|_| matches!(self, Self::Remote(_))))
    }
}

pub fn read_key(path: &Path) -> Result<PublicKey> {
    let shown = path.display();
    if !path.is_file() {
        bail!("the public key {shown} is missing; put it there, or correct `verify.key`");
    }
    PublicKey::from_pem(&read_text(path)?).with_context(|| shown.to_string())
}

/// What it takes to get at a plugin's bytes.
#[derive(Clone, PartialEq)]
pub enum Supply {
    Ready(Origin),
    Signed(PathBuf, PublicKey),
    /// Not stored yet, or not yet checked against the key that is now set.
    Remote(Box<Wish>),
}

impl Supply {
    /// Uses no network. Adds the files that the answer depends on to `inputs`.
    pub fn of(
        home: &Home,
        config: &Config,
        key: &EntryKey,
        entry: &PluginEntry,
        inputs: &mut Vec<PathBuf>,
    ) -> Result<Self> {
        let Some(source) = Source::of(entry)? else {
            return shipped::origin(key).map(Self::Ready).with_context(|| {
                format!(
                    "it is not a shipped plugin; add source = \"FILE.wasm\" under [plugins.{key}]"
                )
            });
        };
        let key_file =
            source.key_file(config, entry.verify.key.as_deref()).map(|it| home.resolve(it));
        inputs.extend(key_file.clone());
        let signer = key_file.as_deref().map(read_key).transpose()?;
        let remote = match source {
            Source::Remote(remote) => remote,
            Source::File(path) => {
                let path = home.resolve(&path);
                inputs.push(path.clone());
                let Some(signer) = signer else { return Ok(Self::Ready(Origin::File(path))) };
                inputs.extend(
                    pegboard_registry::SIDECARS.map(|it| path.with_added_extension(&it[1..])),
                );
                return Ok(Self::Signed(path, signer));
            }
        };
        inputs.push(home.lock_file());
        let lock = Lock::read(home)?;
        let locked = lock.of(key, &remote);
        if let Some(locked) = locked {
            let path = home.stored_plugin(&locked.digest.hex());
            inputs.push(path.clone());
            if path.exists() && locked.is_signed_by(signer.as_ref()) {
                return Ok(Self::Ready(Origin::Pinned(path, locked.digest.0)));
            }
        }
        Ok(Self::Remote(Wish { remote, pinned: locked.map(Locked::pin), signer }.into()))
    }

    /// Downloads and pins what is missing, and checks signatures.
    pub async fn obtain(
        &self,
        home: &Home,
        key: &EntryKey,
        sandbox: &Arc<Sandbox>,
    ) -> Result<Origin> {
        match self.clone() {
            Self::Ready(origin) => Ok(origin),
            Self::Signed(path, signer) => {
                tokio::task::spawn_blocking(move || signed(path, &signer)).await?
            }
            Self::Remote(wish) => {
                let download = wish.download(home, &|_, _| ()).await?;
                // Bytes that do not load must not take the place of a good pin.
                sandbox.load(&download.origin()).await.with_context(|| wish.remote.to_string())?;
                let (home, key) = (home.clone(), key.clone());
                tokio::task::spawn_blocking(move || download.keep_if_still_wanted(&home, &key))
                    .await?
            }
        }
    }

    /// Whether the version that serves may go on if this one cannot be had. It may not lack a
    /// signature that is now wanted.
    pub fn spares_predecessor(&self, home: &Home, key: &EntryKey) -> bool {
        let Self::Remote(wish) = self else { return false };
        let locked = Lock::read(home).ok().and_then(|mut it| it.plugins.remove(key));
        locked.is_some_and(|it| it.is_signed_by(wish.signer.as_ref()))
    }

    /// Words for a failure to obtain or load it.
    pub fn explain(&self, error: &anyhow::Error) -> String {
        let remedy = match (self, error.downcast_ref()) {
            (Self::Ready(Origin::Pinned(..)), Some(LoadError::Mismatch)) => {
                "; delete the file, and the pinned version is downloaded again"
            }
            _ => "",
        };
        let file = self.path().map(|it| format!("{}: ", it.display())).unwrap_or_default();
        format!("{file}{error:#}{remedy}")
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Ready(origin) => origin.path(),
            Self::Signed(path, _) => Some(path),
            Self::Remote(_) => None,
        }
    }
}

pub fn signed(path: PathBuf, signer: &PublicKey) -> Result<Origin> {
    let digest = pegboard_registry::verify_file(&path, signer)?;
    Ok(Origin::Pinned(path, digest.0))
}
