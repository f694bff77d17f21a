//! `plugin add`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pegboard::config::{Config, EntryKey, terms};
use pegboard::home::Home;
use pegboard::install::{self, Examined, Source};
use toml_edit::Array;

use super::candidate::{self, Bench, Candidate};
use super::draft::Draft;
use super::say;
use super::{asking, summary};
use crate::cli::output::remark;

#[derive(clap::Args)]
pub struct Options {
    /// A path, https://… or oci://…
    source: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// A cosign public key, whose signature this and every later version must have
    #[arg(long, value_name = "FILE")]
    verify_key: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Choices {
    /// What its tools' names start with [default: the plugin's name]
    #[arg(long)]
    pub key: Option<EntryKey>,
    /// Grant what it asks for, without being asked
    #[arg(long, short)]
    pub yes: bool,
    /// A value for its `config`
    #[arg(long = "set", value_name = "NAME=VALUE")]
    pub settings: Vec<String>,
}

pub fn run(home: &Home, Options { source, choices, verify_key }: Options) -> Result<()> {
    let config = Config::read(home)?;
    choices.key.iter().try_for_each(|key| check_free(&config, key))?;
    let (source, written) = match Source::parse(&source)? {
        Source::Remote(remote) => (Source::Remote(remote.clone()), remote.to_string()),
        Source::File(path) => (Source::File(path.clone()), for_config(&path)?),
    };
    let verify_key = verify_key.as_deref().map(for_config).transpose()?;
    let key_file = source.key_file(&config, verify_key.as_deref().map(Path::new));
    let signer = key_file.map(|it| install::read_key(&home.resolve(it))).transpose()?;
    let is_signed = signer.is_some();
    let candidate = Bench::new(home)?.fetch(&source, signer)?;
    if is_signed {
        say("its signature is valid")?;
    }
    let is_local = candidate.download.is_none();
    install::prune(home)?;
    install(home, candidate, &written, verify_key, &choices)?;
    if is_local {
        say(format!("it runs from {written}, and follows changes to that file"))?;
    }
    Ok(())
}

/// Shows it, asks, and writes its entry.
pub fn install(
    home: &Home,
    candidate: Candidate,
    source: &str,
    verify_key: Option<String>,
    choices: &Choices,
) -> Result<EntryKey> {
    let examined = &candidate.examined;
    let named = || candidate::key_from(&candidate::name_of(examined, source));
    let key = choices.key.clone().map_or_else(named, Ok)?;
    check_free(&Config::read(home)?, &key)?;
    summary::show(examined, false)?;
    say("")?;
    summary::show_findings(&examined.findings(&key))?;
    asking::consent(&format!("Add it as `{key}`, and grant what it asks for?"), choices.yes)?;

    let mut draft = Draft::new(home, &key);
    draft.set(&["source"], source);
    verify_key.into_iter().for_each(|path| draft.set(&["verify", "key"], path));
    draft.ask_for_settings(examined, &choices.settings)?;
    grant(home, &mut draft, examined, !choices.yes && std::io::stdin().is_terminal())?;
    draft.ask_for_credentials(examined)?;
    let example =
        examined.tools.first().map(|it| format!(", with tools such as {key}__{}", it.name));
    let permissions = draft.commit(candidate, |config| check_free(config, &key))?;
    super::tell_host(home, &key)?;
    summary::show_ungranted(&key, &permissions)?;
    say(summary::visible(&format!("added `{key}`{}", example.unwrap_or_default())))?;
    Ok(key)
}

/// A host that is started elsewhere must find it too.
pub fn for_config(path: &Path) -> Result<String> {
    let path = std::path::absolute(path)?;
    // With `..` in it, the path would depend on a folder that may go.
    let has_dots = path.components().any(|it| it == std::path::Component::ParentDir);
    let folder = path.parent().filter(|_| has_dots).and_then(|it| it.canonicalize().ok());
    let direct = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
    let path = direct.unwrap_or(path).into_os_string().into_string().ok();
    path.context("the path is not UTF-8, which pegboard.toml cannot hold; rename it")
}

fn check_free(config: &Config, key: &EntryKey) -> Result<()> {
    let holder = if key.is_reserved() {
        "the built-in server".to_owned()
    } else if key.is_shipped() {
        "a shipped plugin".to_owned()
    } else if config.plugins.contains_key(key) {
        format!("another plugin, which `pegboard plugin update {key}` or `remove` changes")
    } else if config.all_servers().any(|(id, _)| id.key == *key) {
        "a server".to_owned()
    } else {
        return Ok(());
    };
    bail!("the key `{key}` is taken by {holder}; choose another with --key")
}

fn grant(home: &Home, draft: &mut Draft, examined: &Examined, may_ask: bool) -> Result<()> {
    let needs = draft.permissions(examined)?.needs;
    if needs.are_undeclared {
        return Ok(());
    }
    let folders = |asked: &[PathBuf], verb: &str| {
        let mut granted = Vec::new();
        for path in asked {
            let path = match path.parent() {
                Some(_) => path.clone(),
                None if !may_ask => continue,
                None => match asking::line(&format!("A folder that it may {verb}, or none: "))? {
                    Some(typed) if typed.starts_with('~') => home.resolve(typed.as_ref()),
                    Some(typed) if !typed.is_empty() => typed.into(),
                    _ => continue,
                },
            };
            match terms::folder(home, &path) {
                Ok(_) => granted.push(for_config(&path)?),
                Err(why) => remark(summary::visible(&format!("warning: {why:#}"))),
            }
        }
        anyhow::Ok(granted)
    };
    let grants = [
        ("hosts", needs.hosts.iter().map(ToString::to_string).collect()),
        ("read", folders(&needs.read, "read")?),
        ("write", folders(&needs.write, "change")?),
        ("tools", needs.tools.clone()),
    ];
    for (capability, granted) in grants.into_iter().filter(|(_, it)| !it.is_empty()) {
        draft.set(&["allow", capability], Array::from_iter(granted));
    }
    Ok(())
}
