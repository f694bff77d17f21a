//! `[servers.KEY]`: another MCP server, and how it is reached.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};

use super::secrets::{CALLER, Secrets};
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
/// A shorter value is more likely a word in a log line than a secret.
const MIN_SECRET: usize = 6;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as [servers.KEY]")]
pub struct ServerEntry {
    pub enabled: bool,
    /// Accepted because clients' files have it. `command` and `url` already tell.
    #[serde(rename = "type")]
    transport: Option<Transport>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    oauth: OAuth,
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

/// An entry with its secrets filled in.
#[derive(Clone, PartialEq)]
pub struct Contact {
    pub way: Way,
    /// The values to keep out of logs.
    pub secrets: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Way {
    Program(Program),
    Remote(Box<Endpoint>),
}

#[derive(Clone, PartialEq)]
pub struct Program {
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, OsString>,
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    pub oauth: OAuth,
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

    pub fn contact(&self, home: &Home, path: &OsString, secrets: &mut Secrets) -> Result<Contact> {
        self.check()?;
        secrets.revealed.clear();
        let (way, literals) = match &self.url {
            Some(url) => self.endpoint(url, secrets)?,
            None => self.program(home, path, secrets)?,
        };
        // A token is as often pasted into the file as it is kept in a secret.
        let literals = literals.iter().flat_map(|text| [text.as_str(), last_part(text)]);
        let literals = literals
            .filter(|it| it.len() >= MIN_SECRET && !it.starts_with(['/', '.', '~', '-', '@']));
        Ok(Contact {
            way,
            secrets: literals.map(str::to_owned).chain(secrets.revealed.clone()).collect(),
        })
    }

    fn endpoint(&self, url: &str, secrets: &mut Secrets) -> Result<(Way, Vec<String>)> {
        let url = super::values::web_url(&secrets.expand(url)?)
            .context("`url` must be such as \"https://example.com/mcp\"")?;
        let mut literals: Vec<_> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let text = secrets.expand(value)?;
            let header = name.parse::<HeaderName>().ok().zip(HeaderValue::from_str(&text).ok());
            let (name, mut value) = header.with_context(|| {
                format!("headers.{name} must be a header's name and one line of text")
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
            literals.push(text);
        }
        let mut oauth = self.oauth.clone();
        for text in [&mut oauth.client_id, &mut oauth.client_secret].into_iter().flatten() {
            *text = secrets.expand(text)?;
        }
        Ok((Way::Remote(Box::new(Endpoint { url, headers, oauth })), literals))
    }

    fn program(
        &self,
        home: &Home,
        path: &OsString,
        secrets: &mut Secrets,
    ) -> Result<(Way, Vec<String>)> {
        let cwd = self.cwd.as_ref().map(|cwd| secrets.expand(cwd)).transpose()?;
        let cwd = cwd.map(|cwd| home.resolve(cwd.as_ref()));
        if let Some(cwd) = &cwd {
            ensure!(
                cwd.is_dir(),
                "`cwd` {} is not a folder; create it, or correct the path",
                cwd.display()
            );
        }
        // Never from the caller's folder, which may be a stranger's repository.
        let command = match (secrets.expand(self.command.as_deref().unwrap_or_default())?, &cwd) {
            (name, _) if !name.contains('/') => name.into(),
            (path, Some(cwd)) if !path.starts_with('~') => cwd.join(path),
            (path, _) => home.resolve(path.as_ref()),
        };
        let args: Vec<_> =
            self.args.iter().map(|arg| secrets.expand(arg)).collect::<Result<_>>()?;
        let (mut env, mut literals) =
            (BTreeMap::from([("PATH".to_owned(), path.clone())]), tokens_among(&args));
        for (name, value) in &self.env {
            let value = secrets.expand(value)?;
            env.insert(name.clone(), value.clone().into());
            literals.push(value);
        }
        Ok((Way::Program(Program { command, args, env, cwd }), literals))
    }
}

/// Other arguments name the files and modules that an error is about.
fn tokens_among(args: &[String]) -> Vec<String> {
    let is_telling = |text: &str| {
        ["token", "key", "secret", "pass", "auth"]
            .iter()
            .any(|word| text.to_lowercase().contains(word))
    };
    let is_token = |(flag, arg): &(&str, &String)| {
        (flag.starts_with('-') && is_telling(flag))
            || arg.split_once(['=', ' ']).is_some_and(|(name, _)| is_telling(name))
            || (arg.contains("://") && arg.contains('@'))
            || last_part(arg).contains(|it: char| it.is_ascii_digit())
    };
    let flags = [""].into_iter().chain(args.iter().map(String::as_str));
    flags.zip(args).filter(is_token).map(|(_, arg)| arg.clone()).collect()
}

/// Of `--token=VALUE` or `Bearer VALUE`.
fn last_part(text: &str) -> &str {
    text.split_once(['=', ' ']).map_or(text, |(_, value)| value)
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
