//! Changes to a plugin's entry. They are gathered and tried first, and then written all together,
//! so a refusal at any question leaves the operator's files as they were.

use std::{fs, io};

use anyhow::{Context, Result, ensure};
use pegboard::config::edit::Editor;
use pegboard::config::secrets::{self, Secrets};
use pegboard::config::terms::Terms;
use pegboard::config::{Config, EntryKey};
use pegboard::home::{Home, replace_file};
use pegboard::install::{self, Examined, Setting};
use pegboard_sandbox::{CredentialNeed, Needs, Permissions};
use toml_edit::Value;

use super::candidate::Candidate;
use super::{asking, summary};
use crate::cli::output::remark;

/// A setting whose name ends so is asked for unseen, and stored as a secret.
const SECRET_NAMES: [&str; 4] = ["key", "password", "secret", "token"];

pub struct Draft<'a> {
    home: &'a Home,
    key: &'a EntryKey,
    fields: Vec<(Vec<String>, Value)>,
    secrets: Vec<(String, String)>,
}

impl<'a> Draft<'a> {
    pub fn new(home: &'a Home, key: &'a EntryKey) -> Self {
        Self { home, key, fields: Vec::new(), secrets: Vec::new() }
    }

    pub fn set(&mut self, path: &[&str], value: impl Into<Value>) {
        self.fields.push((path.iter().map(|it| (*it).to_owned()).collect(), value.into()));
    }

    /// Takes each `NAME=VALUE`, and asks for the required settings that are left.
    pub fn ask_for_settings(&mut self, examined: &Examined, given: &[String]) -> Result<()> {
        for pair in given {
            let (name, text) = pair.split_once('=').context("--set takes NAME=VALUE")?;
            let known = examined.settings.iter().find(|it| it.name == name);
            if known.is_none() && !examined.settings.is_empty() {
                remark(format!("warning: the plugin declares no setting `{name}`"));
            }
            self.set_setting(name, known, text)?;
        }
        let (config, _) = self.tried()?;
        let present = &config.plugins[self.key].config;
        for setting in
            examined.settings.iter().filter(|it| it.is_required && !present.contains_key(&it.name))
        {
            let (name, prompt) =
                (&setting.name, format!("Setting {}: ", summary::setting(setting)));
            let ask = if is_secret(name, Some(setting)) { asking::hidden } else { asking::line };
            let text = ask(&prompt)?.filter(|it| !it.is_empty()).with_context(|| {
                format!("the setting `{name}` is required, so nothing has changed; type it, or pass --set {name}=VALUE")
            })?;
            self.set_setting(name, Some(setting), &text)?;
        }
        Ok(())
    }

    pub fn ask_for_credentials(&mut self, examined: &Examined) -> Result<()> {
        for CredentialNeed { host, header, help } in
            self.permissions(examined)?.missing_credentials()
        {
            let help = summary::brief(help);
            let value = asking::hidden(&format!(
                "The whole value of the header {header} for {host} ({help}): "
            ))?;
            let value = value.filter(|it| !it.is_empty()).with_context(|| {
                format!("the credential {header} for {host} is required, so nothing has changed; type it, or pipe it in")
            })?;
            let reference = self.keep_secret(header, &value)?;
            self.set(&["credentials", &host.to_string(), header], reference);
        }
        Ok(())
    }

    /// As they would be with the changes so far.
    pub fn permissions(&self, examined: &Examined) -> Result<Permissions> {
        let (_, terms) = self.tried()?;
        Ok(Permissions::new(Needs::of(&examined.code, &terms.settings.config)?, terms.grants))
    }

    /// `precondition` sees the files as they are, while no other command can change them.
    pub fn commit(
        self,
        Candidate { examined, download }: Candidate,
        precondition: impl FnOnce(&Config) -> Result<()>,
    ) -> Result<Permissions> {
        let mut editor = Editor::open(self.home)?;
        precondition(&editor.config)?;
        let (_, terms) = self.apply(&mut editor)?;
        let permissions = examined.admit(self.key, terms).context("nothing has changed")?;
        let earlier = [self.home.secrets(), self.home.lock_file()]
            .map(|path| (fs::read_to_string(&path), path));
        let write = || {
            secrets::set_while_editing(self.home, &self.secrets)?;
            download.map(|it| it.keep(self.home, self.key)).transpose()?;
            if self.fields.is_empty() { Ok(()) } else { editor.save() }
        };
        let Err(why) = write() else { return Ok(permissions) };
        for (text, path) in earlier {
            match text {
                Ok(text) => drop(replace_file(&path, &text)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    drop(fs::remove_file(path))
                }
                Err(_) => {}
            }
        }
        drop(editor);
        let _ = install::prune(self.home);
        Err(why)
    }

    fn tried(&self) -> Result<(Config, Terms)> {
        self.apply(&mut Editor::open(self.home)?)
    }

    fn apply(&self, editor: &mut Editor) -> Result<(Config, Terms)> {
        for (path, value) in &self.fields {
            editor.set_within("plugins", self.key.as_str(), path, value.clone())?;
        }
        let config = editor.check()?;
        let entry = config.plugins.get(self.key).context("its entry was removed meanwhile")?;
        let terms = Terms::of(
            self.home,
            &config,
            entry,
            &mut Secrets::read(self.home).with(&self.secrets),
        )?;
        Ok((config, terms))
    }

    fn set_setting(&mut self, name: &str, known: Option<&Setting>, text: &str) -> Result<()> {
        ensure!(!name.is_empty(), "--set takes NAME=VALUE");
        let is_typed = known.is_some_and(|it| it.kind().is_some_and(|it| it != "string"));
        let value = match text.parse::<Value>() {
            Ok(value) if is_typed => value,
            _ if is_secret(name, known) => self.keep_secret(name, text)?.into(),
            _ => text.into(),
        };
        self.set(&["config", name], value);
        Ok(())
    }

    /// Gives what to write in the entry. The name is always a new one: the plugin has a say in it,
    /// and must not be able to choose a secret that exists.
    fn keep_secret(&mut self, label: &str, value: &str) -> Result<String> {
        if value.contains("${") && value.ends_with('}') {
            let is_known = Secrets::read(self.home).names_secrets(value);
            ensure!(
                is_known,
                "the answer names a secret that is not set; run `pegboard secret set NAME` first"
            );
            return Ok(value.to_owned());
        }
        let stem = format!("{}_{label}", self.key).to_ascii_uppercase();
        let stem = stem.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let stored = Secrets::read(self.home).with(&self.secrets);
        let written = fs::read_to_string(self.home.config()).unwrap_or_default();
        let mut names = pegboard::config::numbered(&stem, '_');
        let name =
            names.find(|it| stored.stored(it).is_none() && !written.contains(&format!("${{{it}")));
        let name = name.unwrap_or(stem);
        self.secrets.push((name.clone(), value.to_owned()));
        Ok(format!("${{{name}}}"))
    }
}

fn is_secret(name: &str, known: Option<&Setting>) -> bool {
    SECRET_NAMES.iter().any(|it| name.to_lowercase().ends_with(it))
        || known
            .is_some_and(|it| it.schema["writeOnly"] == true || it.schema["format"] == "password")
}
