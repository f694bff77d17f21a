//! `config check`. It starts no host and no server.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use pegboard::access::patterns;
use pegboard::config::secrets::Secrets;
use pegboard::config::server::{ServerEntry, Way};
use pegboard::config::terms::Terms;
use pegboard::config::{Auth, Config, EntryKey, PluginEntry};
use pegboard::home::Home;
use pegboard::install::Supply;

use super::output::say;

pub fn run(home: &Home) -> Result<()> {
    let (config, mut secrets, mut warnings) =
        (Config::read(home)?, Secrets::read(home), Vec::new());
    let mut note = |what: String, outcome: Result<()>| {
        warnings.extend(outcome.err().map(|why| format!("{what}: {why:#}")))
    };
    for (key, entry) in config.plugins.iter().filter(|(_, entry)| entry.enabled) {
        let outcome = unshadowed(config.shadow_on_plugin(key))
            .and_then(|()| plugin(home, &config, key, entry, &mut secrets));
        note(format!("plugin `{key}`"), outcome);
    }
    for (id, entry) in config.all_servers().filter(|(_, entry)| entry.enabled) {
        let outcome = unshadowed(config.shadow_on_server(&id))
            .and_then(|()| server(home, &config, entry, &mut secrets));
        let owner = id.profile.map(|name| format!(" of profile `{name}`")).unwrap_or_default();
        note(format!("server `{}`{owner}", id.key), outcome);
    }
    for (id, dir) in
        config.lists.iter().filter_map(|(id, list)| Some((id, home.resolve(list.dir.as_ref()?))))
    {
        warnings.extend(
            (!dir.is_dir())
                .then(|| format!("list `{id}`: {} is not a folder; correct `dir`", dir.display())),
        );
    }
    for (name, runtime) in &config.runtimes {
        let path =
            runtime.env.get("PATH").map_or_else(|| config.search_path(home, None), Into::into);
        let command = runtime
            .program()
            .filter(|it| !it.contains("${"))
            .map(|it| if it.contains('/') { home.resolve(it.as_ref()) } else { it.into() });
        let secrets = runtime.env.values().try_for_each(|value| secrets.expand(value).map(drop));
        let outcome = secrets.and(command.map_or(Ok(()), |command| is_found(&command, &path)));
        warnings.extend(outcome.err().map(|why| format!("runtime `{name}`: {why:#}")));
    }
    for file in config.tls.files(home).iter().flatten().filter(|file| !file.is_file()) {
        warnings.push(format!("tls: {} is missing; correct its path", file.display()));
    }
    if config.auth == Auth::None && config.public_url.is_some() {
        warnings.push("with auth = \"none\", whoever reaches `public_url` can call every tool; remove one of them".to_owned());
    }
    warnings.extend(patterns::unmatched(home, &config)?);
    warnings.iter().try_for_each(|warning| say(format!("warning: {warning}")))?;
    say(format!("{} is valid", home.config().display()))
}

fn unshadowed(shadow: Option<String>) -> Result<()> {
    shadow.map_or(Ok(()), |why| bail!("it is shadowed: {why}"))
}

fn plugin(
    home: &Home,
    config: &Config,
    key: &EntryKey,
    entry: &PluginEntry,
    secrets: &mut Secrets,
) -> Result<()> {
    let supply = Supply::of(home, config, key, entry, &mut Vec::new())?;
    if let Some(path) = supply.path() {
        ensure!(path.is_file(), "{} is missing; correct `source`", path.display());
    }
    if let Supply::Signed(path, signer) = supply {
        pegboard::install::signed(path, &signer)?;
    }
    Terms::of(home, config, entry, secrets).map(drop)
}

fn server(home: &Home, config: &Config, entry: &ServerEntry, secrets: &mut Secrets) -> Result<()> {
    entry.check()?;
    if !entry.names_caller()
        && let Way::Program(program) =
            entry.contact(home, &config.search_path(home, None), secrets)?.way
    {
        is_found(&program.command, program.env.get("PATH").map_or("".as_ref(), |it| it))?;
    }
    Ok(())
}

fn is_found(command: &Path, path: &OsStr) -> Result<()> {
    ensure!(
        std::env::split_paths(path).any(|folder| folder.join(command).is_file()),
        "its command is not found; install it, give its full path, or add its folder to `path`"
    );
    Ok(())
}
