//! `${NAME}` and `${file:PATH}`. No value from here may reach an error message or a log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use crate::home::{Home, read_text, replace_file};

const MAX_FILE: u64 = 1 << 20;

pub struct Secrets<'a> {
    home: &'a Home,
    stored: Result<BTreeMap<String, String>>,
    /// Every file that was consulted, whether or not it was there.
    pub files: Vec<PathBuf>,
    /// Every value that was filled in, so that logs can leave it out.
    pub(super) revealed: Vec<String>,
}

impl<'a> Secrets<'a> {
    pub fn read(home: &'a Home) -> Self {
        Self {
            home,
            stored: read_text(&home.secrets()).map(|text| parse(&text)),
            files: vec![home.secrets()],
            revealed: Vec::new(),
        }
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
            let (reference, rest) = after
                .split_once('}')
                .context("a `${` is never closed; write `$${` for a literal one")?;
            let secret = self.lookup(reference)?;
            expanded += &secret;
            self.revealed.push(secret);
            text = rest;
        }
        Ok(expanded + text)
    }

    fn lookup(&mut self, reference: &str) -> Result<String> {
        if let Some(path) = reference.strip_prefix("file:") {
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
            format!("the secret {reference} is not set; run `pegboard secret set {reference}`")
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
    let old = read_text(&home.secrets())?;
    let sets_name = |line: &str| {
        line.split_once('=')
            .is_some_and(|(left, _)| left.trim().trim_start_matches("export ") == name)
    };
    let quoted =
        value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$").replace('\n', "\\n");
    let kept: String =
        old.lines().filter(|line| !sets_name(line)).flat_map(|line| [line, "\n"]).collect();
    replace_file(&home.secrets(), &format!("{kept}{name}=\"{quoted}\"\n"))
}

/// Each line is read alone, so a bad one loses only its own secret, which then counts as not set.
fn parse(text: &str) -> BTreeMap<String, String> {
    text.lines().flat_map(|line| dotenvy::from_read_iter(line.as_bytes())).flatten().collect()
}
