//! `pegboard.lock`: the bytes that each remote plugin's `source` stands for.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use pegboard_registry::{Digest, Pin, PublicKey, Remote};
use serde::{Deserialize, Serialize};

use crate::config::EntryKey;
use crate::home::{Home, read_text, replace_file};

const VERSION: u32 = 1;
const HEADER: &str = "# Written by pegboard. `pegboard plugin update` changes a pin.\n";

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    version: u32,
    pub plugins: BTreeMap<EntryKey, Locked>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Locked {
    pub source: String,
    /// Of the component.
    pub digest: Digest,
    /// Of its OCI manifest, which is what a signature covers.
    pub manifest: Option<Digest>,
    /// The fingerprint of the key whose signature was checked.
    pub signer: Option<Digest>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, plugins: BTreeMap::new() }
    }
}

impl Lock {
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.lock_file();
        let lock: Self = toml::from_str(&read_text(&path)?).with_context(|| {
            format!("{} is damaged; mend it, or delete it to pin every plugin anew", path.display())
        })?;
        ensure!(
            lock.version <= VERSION,
            "{} is from a newer pegboard; upgrade this one",
            path.display()
        );
        Ok(lock)
    }

    /// A pin lapses when the operator writes another `source`.
    pub fn of(&self, key: &EntryKey, remote: &Remote) -> Option<&Locked> {
        self.plugins.get(key).filter(|it| it.source == remote.to_string())
    }

    /// The caller holds the home's lock for edits.
    pub fn save(&self, home: &Home) -> Result<()> {
        replace_file(&home.lock_file(), &format!("{HEADER}{}", toml::to_string(self)?))
    }
}

impl Locked {
    pub fn pin(&self) -> Pin {
        Pin { digest: self.digest, manifest: self.manifest }
    }

    /// True where no signature is wanted.
    pub fn is_signed_by(&self, key: Option<&PublicKey>) -> bool {
        key.is_none_or(|key| self.signer == Some(key.fingerprint()))
    }
}
