//! Remote components, on their way into the home's folder `plugins`.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pegboard_registry::{Fetch, Pin, Progress, PublicKey, Remote};
use pegboard_sandbox::{MAX_COMPONENT, Origin};
use tempfile::NamedTempFile;

use super::{Lock, Locked, Source};
use crate::config::{Config, EntryKey};
use crate::home::{Home, create_private_dir};

const DRAFT_PREFIX: &str = ".download-";
/// By then, the command that made a draft was killed.
const DRAFT_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, PartialEq)]
pub struct Wish {
    pub remote: Remote,
    pub pinned: Option<Pin>,
    pub signer: Option<PublicKey>,
}

/// Whole and checked. It is deleted unless it is kept.
pub struct Download {
    file: NamedTempFile,
    pub locked: Locked,
}

impl Wish {
    pub async fn download(&self, home: &Home, progress: Progress<'_>) -> Result<Download> {
        crate::http_client::choose_cryptography();
        // Beside its final place, since a rename cannot cross file systems.
        let dir = home.plugins_dir();
        let file = create_private_dir(&dir)
            .and_then(|()| NamedTempFile::with_prefix_in(DRAFT_PREFIX, &dir));
        let file = file.with_context(|| format!("cannot write in {}", dir.display()))?;
        let options = Fetch {
            pinned: self.pinned,
            key: self.signer.as_ref(),
            max_bytes: MAX_COMPONENT,
            progress,
        };
        let Pin { digest, manifest } =
            pegboard_registry::fetch(&self.remote, options, file.reopen()?).await?;
        let signer = self.signer.as_ref().map(PublicKey::fingerprint);
        Ok(Download {
            file,
            locked: Locked { source: self.remote.to_string(), digest, manifest, signer },
        })
    }
}

impl Download {
    pub fn origin(&self) -> Origin {
        Origin::Pinned(self.file.path().to_owned(), self.locked.digest.0)
    }

    /// Stores and pins it. The caller holds the home's lock for edits.
    pub fn keep(self, home: &Home, key: &EntryKey) -> Result<Origin> {
        let (mut lock, digest) = (Lock::read(home)?, self.locked.digest);
        let path = home.stored_plugin(&digest.hex());
        let store = || {
            self.file.as_file().sync_all()?;
            self.file.persist(&path)?;
            File::open(home.plugins_dir())?.sync_all()
        };
        store().with_context(|| format!("cannot write {}", path.display()))?;
        if lock.plugins.insert(key.clone(), self.locked.clone()) != Some(self.locked) {
            lock.save(home)?;
        }
        Ok(Origin::Pinned(path, digest.0))
    }

    /// For the host, which must not undo what a command did during the download.
    pub(super) fn keep_if_still_wanted(self, home: &Home, key: &EntryKey) -> Result<Origin> {
        let _editing = home.lock_for_edit()?;
        let (config, lock) = (Config::read(home)?, Lock::read(home)?);
        let source = config.plugins.get(key).map(Source::of).transpose()?.flatten();
        let is_wanted = matches!(&source, Some(Source::Remote(remote))
            if remote.to_string() == self.locked.source
                && lock.of(key, remote).is_none_or(|it| it.digest == self.locked.digest));
        ensure!(is_wanted, "its entry changed during the download");
        self.keep(home, key)
    }
}

/// Deletes the stored components that nothing pins or names.
pub fn prune(home: &Home) -> Result<()> {
    let _editing = home.lock_for_edit()?;
    let (config, lock) = (Config::read(home)?, Lock::read(home)?);
    let pinned = lock.plugins.values().map(|it| home.stored_plugin(&it.digest.hex()));
    let named = config.plugins.values().filter_map(|it| Some(home.resolve(it.source.as_ref()?)));
    let wanted: Vec<_> = pinned.chain(named).collect();
    for entry in fs::read_dir(home.plugins_dir()).into_iter().flatten().flatten() {
        // The operator may keep files of their own here.
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_stored = (name.strip_suffix(".wasm"))
            .is_some_and(|it| it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit()));
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        let is_abandoned = name.starts_with(DRAFT_PREFIX) && age > Some(DRAFT_LIFETIME);
        if is_abandoned || (is_stored && !wanted.contains(&entry.path())) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}
