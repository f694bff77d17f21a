//! A component that has been fetched and examined, and is not installed yet.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pegboard::config::EntryKey;
use pegboard::home::Home;
use pegboard::install::{self, Download, Examined, Examiner, Source, Supply, Wish};
use pegboard_registry::PublicKey;
use pegboard_sandbox::Origin;
use tokio::runtime::Runtime;

use super::progress;

pub struct Candidate {
    pub examined: Examined,
    pub download: Option<Download>,
}

pub struct Bench<'a> {
    home: &'a Home,
    examiner: Examiner,
    pub runtime: Runtime,
}

impl<'a> Bench<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        pegboard::http_client::choose_cryptography();
        let runtime = pegboard::process::runtime()?;
        Ok(Self { home, examiner: Examiner::new(home)?, runtime })
    }

    pub fn fetch(&self, source: &Source, signer: Option<PublicKey>) -> Result<Candidate> {
        let (origin, download, shown) = match (source.clone(), signer) {
            (Source::Remote(remote), signer) => {
                let (shown, wish) = (remote.to_string(), Wish { remote, pinned: None, signer });
                let download = self
                    .runtime
                    .block_on(wish.download(self.home, &progress::of_transfer("downloading")))?;
                (download.origin(), Some(download), shown)
            }
            (Source::File(path), signer) => {
                let shown = path.display().to_string();
                ensure!(
                    path.exists(),
                    "there is no file {shown}; correct the path, or for a registry or URL start it with oci:// or https://"
                );
                let origin = match signer {
                    Some(signer) => install::signed(path, &signer)?,
                    None => Origin::File(path),
                };
                (origin, None, shown)
            }
        };
        Ok(Candidate { examined: self.examine(&origin).context(shown)?, download })
    }

    /// Fetches and stores the pinned version.
    pub fn restore(&self, key: &EntryKey, wish: Wish) -> Result<Examined> {
        let (supply, sandbox) = (Supply::Remote(wish.into()), self.examiner.sandbox());
        let origin = progress::announced(
            "fetching the pinned version…",
            supply.obtain(self.home, key, sandbox),
        );
        self.examine(&self.runtime.block_on(origin)?)
    }

    pub fn examine_file(&self, path: &Path) -> Result<Examined> {
        Ok(self.fetch(&Source::File(path.to_owned()), None)?.examined)
    }

    pub fn examine(&self, origin: &Origin) -> Result<Examined> {
        let examination = self.examiner.examine(origin);
        self.runtime.block_on(progress::announced("compiling, once for each build…", examination))
    }
}

/// The plugin's own name. A plain component has only that of its file or repository.
pub fn name_of(examined: &Examined, source: &str) -> String {
    let own = &examined.code.description().name;
    let last = source.split(['?', '#', '@']).next().and_then(|it| it.rsplit('/').next());
    let stem = last.and_then(|it| it.split([':', '.']).next()).unwrap_or_default();
    if own.is_empty() { stem } else { own }.to_owned()
}

pub fn key_from(name: &str) -> Result<EntryKey> {
    let name = name.to_ascii_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    let name = name
        .strip_prefix("pegboard-")
        .unwrap_or(&name)
        .trim_start_matches(|it: char| !it.is_alphabetic());
    let key = format!("{name:.24}").trim_end_matches('-').parse().ok();
    key.context("its name makes no key; choose one with --key")
}
