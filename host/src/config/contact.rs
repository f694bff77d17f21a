//! How a server is reached, once its entry's secrets are filled in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::secrets::Secrets;
use super::server::{OAuth, ServerEntry};
use crate::home::Home;

/// A shorter value is more likely a word in a log line than a secret.
const MIN_SECRET: usize = 6;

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
