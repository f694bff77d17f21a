//! `[servers.KEY]`: another MCP server.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::secrets::CALLER;
use super::values::Span;
use super::{Config, EntryKey, Name};
use crate::home::Home;

/// Searched after `path` and the host's own PATH, which a host started on demand does not have.
const USUAL_PATH: [&str; 7] = [
    "~/.local/bin",
    "~/.cargo/bin",
    "~/.bun/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
];

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [servers.KEY]")]
pub struct ServerEntry {
    pub enabled: bool,
    /// Accepted because clients' files have it. `command` and `url` already tell.
    #[serde(rename = "type")]
    transport: Option<Transport>,
    pub(super) command: Option<String>,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, String>,
    pub(super) cwd: Option<String>,
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) oauth: OAuth,
    isolate: Sharing,
    pub timeout: Span,
    pub start_timeout: Span,
    pub linger: Span,
}

impl Default for ServerEntry {
    fn default() -> Self {
        let (transport, command, args, env, cwd, url, headers, oauth) = Default::default();
        let [timeout, start_timeout, linger] =
            [300, 60, 600].map(|it| Span(Duration::from_secs(it)));
        Self {
            enabled: true,
            isolate: Sharing::Caller,
            transport,
            command,
            args,
            env,
            cwd,
            url,
            headers,
            oauth,
            timeout,
            start_timeout,
            linger,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Transport {
    Stdio,
    #[serde(alias = "streamable-http")]
    Http,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sharing {
    Caller,
    Shared,
}

/// For an authorization server that does not register clients by itself.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    pub callback_port: u16,
}

/// Where an entry stands in the file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ServerId {
    /// Set for a profile's own.
    pub profile: Option<Name>,
    pub key: EntryKey,
}

impl ServerId {
    /// No key has a dot, so no two servers share one.
    pub fn file_stem(&self) -> String {
        let key = &self.key;
        self.profile.as_ref().map_or(key.to_string(), |profile| format!("{key}.{profile}"))
    }

    /// As commands take it.
    pub fn as_arguments(&self) -> String {
        let key = &self.key;
        self.profile
            .as_ref()
            .map_or(key.to_string(), |profile| format!("{key} --profile {profile}"))
    }
}

impl ServerEntry {
    pub fn is_remote(&self) -> bool {
        self.url.is_some()
    }

    pub fn is_shared(&self) -> bool {
        self.isolate == Sharing::Shared
    }

    /// Whether each caller's process starts in that caller's folder.
    pub fn follows_folder(&self) -> bool {
        self.command.is_some() && self.cwd.is_none() && !self.is_shared()
    }

    /// Whether a secret's path holds `{caller}`.
    pub fn names_caller(&self) -> bool {
        self.texts().any(|text| text.split("${file:").skip(1).any(|path| path.contains(CALLER)))
    }

    /// Tells whether remembered lists are this entry's.
    pub fn fingerprint(&self) -> String {
        let Self { command, args, env, cwd, url, headers, .. } = self;
        let parts = serde_json::json!([command, args, env, cwd, url, headers]);
        blake3::hash(parts.to_string().as_bytes()).to_string()
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        let single = [&self.command, &self.cwd, &self.url].into_iter().flatten();
        single.chain(&self.args).chain(self.env.values()).chain(self.headers.values())
    }

    /// What is wrong whoever calls.
    pub fn check(&self) -> Result<()> {
        let for_program = !self.args.is_empty() || !self.env.is_empty() || self.cwd.is_some();
        match (&self.command, &self.url) {
            (Some(_), Some(_)) => bail!("it has both `command` and `url`; keep one"),
            (None, None) => bail!("it has neither `command` nor `url`; give it one"),
            (None, _) if for_program => {
                bail!("`args`, `env` and `cwd` are for a `command`; a `url` takes `headers`")
            }
            (_, None) if !self.headers.is_empty() => {
                bail!("`headers` are for a `url`; a `command` takes `env`")
            }
            _ if self.is_shared() && self.names_caller() => {
                bail!("a shared server cannot have a secret for each {CALLER}; remove `isolate`")
            }
            _ => Ok(()),
        }
    }
}

impl Config {
    pub fn all_servers(&self) -> impl Iterator<Item = (ServerId, &ServerEntry)> {
        let own = self.profiles.iter().map(|(name, profile)| (Some(name), &profile.servers));
        [(None, &self.servers)].into_iter().chain(own).flat_map(|(profile, servers)| {
            let id = move |key: &EntryKey| ServerId { profile: profile.cloned(), key: key.clone() };
            servers.iter().map(move |(key, entry)| (id(key), entry))
        })
    }

    /// PATH for servers.
    pub fn search_path(&self, home: &Home, inherited: Option<OsString>) -> OsString {
        let inherited =
            inherited.iter().flat_map(std::env::split_paths).filter(|it| it.is_absolute());
        let usual = USUAL_PATH.iter().map(|dir| home.resolve(Path::new(dir)));
        let dirs = self.path.iter().map(|dir| home.resolve(dir)).chain(inherited).chain(usual);
        dirs.map(PathBuf::into_os_string).collect::<Vec<_>>().join(":".as_ref())
    }
}
