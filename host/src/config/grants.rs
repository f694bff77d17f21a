//! An entry's `allow` and `credentials`, as the sandbox takes them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use pegboard_sandbox::{Credential, Folder, Grants, HostPattern};
use serde::Deserialize;

use super::PluginEntry;
use super::secrets::Secrets;
use crate::home::Home;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of hosts, read, write and tools")]
pub struct Allow {
    hosts: Vec<HostPattern>,
    read: Vec<PathBuf>,
    write: Vec<PathBuf>,
    tools: Vec<String>,
}

pub fn resolve(home: &Home, entry: &PluginEntry, secrets: &mut Secrets) -> Result<Grants> {
    let Allow { hosts, read, write, tools } = &entry.allow;
    let folders = |name: &str, paths: &[PathBuf]| {
        let folders = paths.iter().map(|path| folder(home, &home.resolve(path)));
        folders.collect::<Result<Vec<_>>>().with_context(|| format!("allow.{name}"))
    };
    let mut credentials = Vec::new();
    for (host, headers) in &entry.credentials {
        for (header, value) in headers {
            let credential = Credential::new(host.clone(), header, &secrets.expand(value)?);
            credentials
                .push(credential.map_err(|why| anyhow!("credentials.\"{host}\".{header}: {why}"))?);
        }
    }
    Ok(Grants {
        hosts: hosts.clone(),
        read: folders("read", read)?,
        write: folders("write", write)?,
        tools: tools.clone(),
        credentials,
    })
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
        home.secrets(),
        home.key(),
        home.data_dir(),
        home.cache_dir(),
        home.database(),
        "/proc".into(),
        "/dev".into(),
    ];
    for private in private.iter().filter_map(|path| path.canonicalize().ok()) {
        if private.starts_with(&folder.real) || folder.real.starts_with(&private) {
            bail!(
                "{shown} cannot be granted, because it would expose {}, and with it pegboard's home or secrets; grant a folder apart from that",
                private.display()
            );
        }
    }
    Ok(folder)
}
