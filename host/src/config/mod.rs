//! `pegboard.toml`: what it may hold, and how it is read.

pub mod contact;
mod diagnosis;
pub mod edit;
mod network;
mod precedence;
pub mod profile;
pub mod runs;
pub mod secrets;
pub mod server;
pub mod terms;
mod values;
pub mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use network::{Auth, Listen, PublicUrl};
use pegboard_sandbox::HostPattern;
use pegboard_store::ListId;
use profile::ProfileEntry;
use serde::Deserialize;
use server::ServerEntry;
pub use values::{EntryKey, Name, numbered, web_url};
use values::{Memory, Span};

use crate::home::{Home, read_text};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: Option<Listen>,
    pub auth: Auth,
    pub tls: network::Tls,
    pub public_url: Option<PublicUrl>,
    /// How long a host that was started on demand outlives its last client.
    pub idle_exit: Span,
    pub approval_timeout: Span,
    pub audit: bool,
    /// Folders that are searched first for servers' commands.
    pub path: Vec<PathBuf>,
    /// For every remote plugin that has no key of its own.
    pub verify: Verify,
    pub plugins: BTreeMap<EntryKey, PluginEntry>,
    pub servers: BTreeMap<EntryKey, ServerEntry>,
    pub profiles: BTreeMap<Name, ProfileEntry>,
    pub lists: BTreeMap<ListId, ListEntry>,
    pub runs: runs::Runs,
    pub runtimes: BTreeMap<Name, runs::RuntimeEntry>,
    pub notify: runs::Notify,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: None,
            auth: Auth::Key,
            idle_exit: Span(Duration::from_secs(300)),
            tls: network::Tls::default(),
            public_url: None,
            // Many clients give up on a call after a minute.
            approval_timeout: Span(Duration::from_secs(55)),
            audit: true,
            path: Vec::new(),
            verify: Verify::default(),
            plugins: BTreeMap::new(),
            servers: BTreeMap::new(),
            profiles: BTreeMap::new(),
            lists: BTreeMap::new(),
            runs: runs::Runs::default(),
            runtimes: BTreeMap::new(),
            notify: runs::Notify::default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [plugins.KEY]")]
pub struct PluginEntry {
    pub enabled: bool,
    pub source: Option<PathBuf>,
    pub verify: Verify,
    pub timeout: Span,
    pub memory: Memory,
    pub isolate: Isolate,
    pub config: toml::Table,
    allow: terms::Allow,
    /// For each host, headers and their values.
    credentials: BTreeMap<HostPattern, BTreeMap<String, String>>,
}

impl Default for PluginEntry {
    fn default() -> Self {
        Self {
            enabled: true,
            source: None,
            verify: Verify::default(),
            timeout: Span(Duration::from_secs(30)),
            memory: Memory(256 << 20),
            isolate: Isolate::Caller,
            config: toml::Table::new(),
            allow: terms::Allow::default(),
            credentials: BTreeMap::new(),
        }
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as verify.key = \"cosign.pub\"")]
pub struct Verify {
    pub key: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolate {
    Caller,
    Call,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as [lists.ID]")]
pub struct ListEntry {
    pub dir: Option<PathBuf>,
    pub profile: Option<Name>,
    pub run_hours: Option<runs::Hours>,
    #[serde(default)]
    pub worktree: bool,
}

impl Config {
    pub fn read(home: &Home) -> Result<Self> {
        Self::parse(home, &read_text(&home.config())?)
    }

    pub fn parse(home: &Home, text: &str) -> Result<Self> {
        let parsed =
            toml::Deserializer::parse(text).map_err(|error| diagnosis::explain(text, &error, ""));
        let config = parsed.and_then(|document| {
            serde_path_to_error::deserialize(document)
                .map_err(|error| diagnosis::explain(text, error.inner(), &error.path().to_string()))
        });
        let config = config.and_then(|mut config: Self| {
            config.profiles.entry(Name::default()).or_default();
            let checked = config
                .check_profile_names()
                .and(config.check_runtimes())
                .and(config.check_exposure(config.listen));
            checked.map(|()| config).map_err(|conflict| conflict.explain(text))
        });
        let mut config = config.map_err(|why| anyhow!("{}, {why}", home.config().display()))?;
        config.plugins.entry(EntryKey::on_by_default()).or_default();
        for key in EntryKey::off_by_default() {
            config
                .plugins
                .entry(key)
                .or_insert(PluginEntry { enabled: false, ..PluginEntry::default() });
        }
        Ok(config)
    }
}
