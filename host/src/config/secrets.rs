//! `${NAME}` and `${file:PATH}`. No value from here may reach an error message or a log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::Name;
use crate::home::{Home, read_text, replace_file};

/// In the path of a server's secret file, the name of the caller's key.
pub const CALLER: &str = "{caller}";
const MAX_FILE: u64 = 1 << 20;

pub struct Secrets<'a> {
    home: &'a Home,
    stored: Result<BTreeMap<String, String>>,
    pub caller: Option<Name>,
    /// Every file that was consulted, whether or not it was there.
    pub files: Vec<PathBuf>,
    /// Every value that was filled in, so that logs can leave it out.
    pub(crate) revealed: Vec<String>,
}

impl<'a> Secrets<'a> {
    pub fn read(home: &'a Home) -> Self {
        Self {
            home,
            stored: read_text(&home.secrets()).map(|text| parse(&text)),
            caller: None,
            files: vec![home.secrets()],
            revealed: Vec::new(),
        }
    }

    /// As if these were stored too.
    pub fn with(mut self, more: &[(String, String)]) -> Self {
        self.stored.iter_mut().for_each(|stored| stored.extend(more.iter().cloned()));
        self
    }

    /// Whether the text refers to secrets, all of which are set.
    pub fn names_secrets(mut self, text: &str) -> bool {
        self.expand(text).is_ok() && !self.revealed.is_empty()
    }

    pub fn stored(&self, name: &str) -> Option<&String> {
        self.stored.as_ref().ok()?.get(name)
    }

    /// The table as JSON, with the secrets in its strings filled in.
    pub fn fill(&mut self, table: &toml::Table) -> Result<Value> {
        table.iter().map(|(name, value)| Ok((name.clone(), self.fill_value(value)?))).collect()
    }

    fn fill_value(&mut self, value: &toml::Value) -> Result<Value> {
        Ok(match value {
            toml::Value::String(text) => self.expand(text)?.into(),
            toml::Value::Array(items) => {
                items.iter().map(|item| self.fill_value(item)).collect::<Result<_>>()?
            }
            toml::Value::Table(table) => self.fill(table)?,
            toml::Value::Datetime(time) => time.to_string().into(),
            plain => serde_json::to_value(plain)?,
        })
    }

    pub fn expand(&mut self, mut text: &str) -> Result<String> {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once("${") {
            expanded += before;
            text = after;
            if before.ends_with('$') {
                expanded.push('{');
                continue;
            }
            let mut ends = after.match_indices('}').map(|(at, _)| at);
            let end = ends
                .find(|end| !after[..=*end].ends_with(CALLER))
                .context("a `${` is never closed; write `$${` for a literal one")?;
            let reference = &after[..end];
            let (reference, fallback) = match reference.split_once(":-") {
                Some((name, fallback)) if check_name(name).is_ok() => (name, Some(fallback)),
                _ => (reference, None),
            };
            match (self.lookup(reference), fallback) {
                (Err(_), Some(fallback)) if self.stored.is_ok() => expanded += fallback,
                (secret, _) => {
                    let secret = secret?;
                    expanded += &secret;
                    self.revealed.push(secret);
                }
            }
            text = &after[end + 1..];
        }
        Ok(expanded + text)
    }

    fn lookup(&mut self, reference: &str) -> Result<String> {
        if let Some(path) = reference.strip_prefix("file:") {
            ensure!(
                self.caller.is_some() || !path.contains(CALLER),
                "only a server's secret can name the {CALLER}"
            );
            let path = path.replace(CALLER, self.caller.as_ref().map_or("", Name::as_str));
            let path = self.home.resolve(path.as_ref());
            self.files.push(path.clone());
            let usable = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_FILE);
            ensure!(
                usable,
                "the secret file {} is missing or larger than 1 MiB; put the secret there",
                path.display()
            );
            return Ok(read_text(&path)?.trim_end_matches(['\r', '\n']).to_owned());
        }
        check_name(reference)?;
        let stored = self.stored.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let value = stored.get(reference).cloned().or_else(|| std::env::var(reference).ok());
        value.with_context(|| {
            let text = read_text(&self.home.secrets()).unwrap_or_default();
            let state = match text.lines().position(|line| name_on(line) == Some(reference)) {
                Some(index) => format!(
                    "on line {} of secrets.env cannot be read; put its value in single quotes, or",
                    index + 1
                ),
                None => "is not set;".to_owned(),
            };
            format!("the secret {reference} {state} run `pegboard secret set {reference}`")
        })
    }
}

pub fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(allowed) {
        return Ok(());
    }
    bail!("a secret's name has only letters, digits and _, and does not start with a digit")
}

pub fn set(home: &Home, name: &str, value: &str) -> Result<()> {
    let _lock = home.lock_for_edit()?;
    set_while_editing(home, &[(name.to_owned(), value.to_owned())])
}

/// For a command that holds the lock already.
pub fn set_while_editing(home: &Home, secrets: &[(String, String)]) -> Result<()> {
    if secrets.is_empty() {
        return Ok(());
    }
    let old = read_text(&home.secrets())?;
    let is_replaced = |line: &str| secrets.iter().any(|(name, _)| name_on(line) == Some(name));
    let kept = old.lines().filter(|line| !is_replaced(line)).map(str::to_owned);
    let added = secrets.iter().map(|(name, value)| {
        let quoted = value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('$', "\\$")
            .replace('\n', "\\n");
        format!("{name}=\"{quoted}\"")
    });
    replace_file(&home.secrets(), &kept.chain(added).map(|line| line + "\n").collect::<String>())
}

fn name_on(line: &str) -> Option<&str> {
    line.split_once('=').map(|(left, _)| left.trim().trim_start_matches("export "))
}

/// Each line is read alone, so a bad one loses only its own secret.
fn parse(text: &str) -> BTreeMap<String, String> {
    text.lines().flat_map(|line| dotenvy::from_read_iter(line.as_bytes())).flatten().collect()
}
