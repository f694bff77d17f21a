//! An entry's settings, grants and credentials, as the sandbox takes them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pegboard_sandbox::{Credential, Folder, Grants, HostPattern, Settings};
use serde::Deserialize;

use super::secrets::Secrets;
use super::{Config, Isolate, PluginEntry};
use crate::home::Home;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of hosts, read, write and tools")]
pub struct Allow {
    hosts: Vec<HostPattern>,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    tools: Vec<String>,
}

/// What the operator has decided for a plugin.
#[derive(Clone, PartialEq)]
pub struct Terms {
    pub settings: Settings,
    pub grants: Grants,
    /// The secret values in either.
    pub secrets: Vec<String>,
}

impl Terms {
    pub fn of(
        home: &Home,
        config: &Config,
        entry: &PluginEntry,
        secrets: &mut Secrets,
    ) -> Result<Self> {
        secrets.revealed.clear();
        let (Allow { hosts, read, write, tools }, earlier_files) =
            (&entry.allow, secrets.files.len());
        let settings = Settings {
            timeout: entry.timeout.0,
            memory: entry.memory.0,
            keep_warm: entry.isolate == Isolate::Caller,
            config: secrets.fill(&entry.config)?.to_string().into(),
        };
        let mut credentials = Vec::new();
        for (host, headers) in &entry.credentials {
            for (header, value) in headers {
                let credential = Credential::new(host.clone(), header, &secrets.expand(value)?);
                credentials.push(
                    credential.map_err(|why| anyhow!("credentials.\"{host}\".{header}: {why}"))?,
                );
            }
        }
        let granted = |path: &PathBuf| {
            let folder = folder(home, &home.resolve(path))?;
            check_links(home, config, &folder)?;
            secrets.files[earlier_files..]
                .iter()
                .try_for_each(|file| check_apart(&folder, file))?;
            Ok(folder)
        };
        let read = read.iter().map(granted).collect::<Result<_>>().context("allow.read")?;
        let write = write.iter().map(granted).collect::<Result<_>>().context("allow.write")?;
        let grants =
            Grants { hosts: hosts.clone(), read, write, tools: tools.clone(), credentials };
        Ok(Self { settings, grants, secrets: secrets.revealed.clone() })
    }
}

/// Refuses a folder through which a plugin could reach the host's state, or raise its own grants.
pub fn folder(home: &Home, path: &Path) -> Result<Folder> {
    let shown = path.display();
    let folder = Folder::at(path)
        .with_context(|| format!("{shown} is not a folder; create it, or correct the path"))?;
    // Any of these may be a symlink to somewhere else.
    let private = [
        home.dir().to_owned(),
        home.config(),
        home.lock_file(),
        home.secrets(),
        home.key(),
        home.data_dir(),
        home.cache_dir(),
        home.database(),
        "/proc".into(),
        "/dev".into(),
    ];
    for private in private.iter().filter_map(|path| path.canonicalize().ok()) {
        ensure!(
            !private.starts_with(&folder.real) && !folder.real.starts_with(&private),
            "{shown} cannot be granted, because it would expose {}, and with it pegboard's home or secrets; grant a folder apart from that",
            private.display()
        );
    }
    Ok(folder)
}

/// A plugin may have made any symlink in a folder that it can write.
fn check_links(home: &Home, config: &Config, Folder { real, written }: &Folder) -> Result<()> {
    let writable = config.plugins.values().flat_map(|entry| &entry.allow.write);
    let writable: Vec<_> =
        writable.filter_map(|path| home.resolve(path).canonicalize().ok()).collect();
    for parent in written.ancestors().skip(1) {
        let resolved = parent.canonicalize()?;
        ensure!(
            !writable.iter().any(|it| resolved.starts_with(it))
                || resolved.join(written.strip_prefix(parent)?) == *real,
            "{} leads through a symlink in a folder that a plugin can write; grant the real folder, if you mean it",
            written.display()
        );
    }
    Ok(())
}

fn check_apart(folder: &Folder, secret: &Path) -> Result<()> {
    let mut places = secret.ancestors().filter_map(|path| path.canonicalize().ok());
    ensure!(
        !places.any(|place| place.starts_with(&folder.real)),
        "{} holds the secret file {}; move that file elsewhere",
        folder.written.display(),
        secret.display()
    );
    Ok(())
}
