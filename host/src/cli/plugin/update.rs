//! `plugin update`. It never touches `allow`.

use anyhow::{Context, Result, bail, ensure};
use pegboard::config::{Config, EntryKey};
use pegboard::home::Home;
use pegboard::install::{self, Lock, Source, Wish};
use pegboard_registry::Remote;
use pegboard_sandbox::Origin;

use super::candidate::Bench;
use super::draft::Draft;
use super::say;
use super::{asking, summary};
use crate::cli::output::remark;

#[derive(clap::Args)]
pub struct Options {
    /// [default: every remote plugin]
    key: Option<EntryKey>,
    /// Another URL or tag to follow from now on
    source: Option<Remote>,
    /// Apply it without being asked
    #[arg(long, short)]
    yes: bool,
    /// A value for its `config`
    #[arg(long = "set", value_name = "NAME=VALUE", requires = "key")]
    settings: Vec<String>,
}

pub fn run(home: &Home, options: Options) -> Result<()> {
    let bench = Bench::new(home)?;
    if let Some(key) = &options.key {
        return update(home, &bench, key, &options);
    }
    let mut plugins = Config::read(home)?.plugins;
    plugins.retain(|_, entry| !matches!(Source::of(entry), Ok(None | Some(Source::File(_)))));
    if plugins.is_empty() {
        return say("no plugin has a remote source");
    }
    let mut failed = Vec::new();
    for key in plugins.keys() {
        if let Err(why) = update(home, &bench, key, &options) {
            remark(format!("`{key}`: {why:#}"));
            failed.push(key.as_str());
        }
    }
    ensure!(failed.is_empty(), "not updated: {}", failed.join(", "));
    Ok(())
}

fn update(home: &Home, bench: &Bench, key: &EntryKey, options: &Options) -> Result<()> {
    let config = Config::read(home)?;
    let entry = config.plugins.get(key);
    let entry = entry.with_context(|| {
        format!("there is no plugin `{key}`; `pegboard plugin list` shows the keys")
    })?;
    let remote = match (options.source.clone(), Source::of(entry)) {
        (_, Ok(None)) => bail!("`{key}` is shipped with pegboard, and is updated with it"),
        (Some(remote), _) | (None, Ok(Some(Source::Remote(remote)))) => remote,
        (None, Ok(Some(Source::File(path)))) => {
            ensure!(
                options.settings.is_empty(),
                "`{key}` is a local file, with nothing to update; edit its `config` in pegboard.toml"
            );
            return say(format!(
                "`{key}` runs from {}, and follows changes to that file",
                path.display()
            ));
        }
        (None, Err(why)) => return Err(why),
    };
    let (written, source) = (remote.to_string(), Source::Remote(remote.clone()));
    let is_moved = entry.source.as_deref() != Some(written.as_ref());
    let key_file = source.key_file(&config, entry.verify.key.as_deref());
    let signer = key_file.map(|it| install::read_key(&home.resolve(it))).transpose()?;
    let locked = Lock::read(home)?.plugins.remove(key);
    let running = match (Source::of(entry), &locked) {
        (Ok(Some(Source::File(path))), _) => Some(Origin::File(home.resolve(&path))),
        (_, locked) => locked
            .as_ref()
            .map(|it| Origin::Pinned(home.stored_plugin(&it.digest.hex()), it.digest.0)),
    };
    let old = running.and_then(|origin| bench.examine(&origin).ok()).or_else(|| {
        let pinned = locked.as_ref().filter(|it| it.source == written)?;
        let wish = Wish { remote: remote.clone(), pinned: Some(pinned.pin()), signer: signer.clone() };
        let lost = |why: &anyhow::Error| remark(format!("warning: the pinned version cannot be had, so what follows may be other bytes: {why:#}"));
        bench.restore(key, wish).inspect_err(lost).ok()
    });
    let is_sound = !is_moved && old.is_some() && options.settings.is_empty();
    let current = locked
        .as_ref()
        .filter(|it| is_sound && it.source == written && it.is_signed_by(signer.as_ref()));
    let up_to_date = || say(format!("`{key}` is up to date"));
    if let Some(current) = current
        && bench.runtime.block_on(pegboard_registry::peek(&remote))? == Some(current.pin())
    {
        return up_to_date();
    }

    let candidate = bench.fetch(&source, signer)?;
    let new = &candidate.examined;
    let is_unchanged = |now: &Config| {
        let is_same = now
            .plugins
            .get(key)
            .is_some_and(|it| it.source == entry.source && it.verify == entry.verify)
            && now.verify == config.verify
            && Lock::read(home)?
                .plugins
                .get(key)
                .is_none_or(|now| locked.as_ref().is_none_or(|it| it.digest == now.digest));
        ensure!(is_same, "`{key}` was changed meanwhile; run the command again");
        Ok(())
    };
    if current.is_some_and(|it| it.digest.0 == new.code.digest()) {
        // The same component may have been pushed again, under a new manifest.
        return Draft::new(home, key).commit(candidate, is_unchanged).and_then(|_| up_to_date());
    }
    match &old {
        Some(old) => summary::show_changes(old, new)?,
        None => summary::show(new, false)?,
    }
    say("")?;
    summary::show_findings(&new.findings(key))?;
    asking::consent(&format!("Update `{key}`? Its grants stay as they are."), options.yes)?;
    let (mut draft, heading) = (Draft::new(home, key), summary::heading(new));
    if is_moved {
        draft.set(&["source"], written);
    }
    draft.ask_for_settings(new, &options.settings)?;
    draft.ask_for_credentials(new)?;
    let permissions = draft.commit(candidate, is_unchanged)?;
    super::tell_host(home, key)?;
    install::prune(home)?;
    summary::show_ungranted(key, &permissions)?;
    say(format!("`{key}` is now {heading}"))
}
