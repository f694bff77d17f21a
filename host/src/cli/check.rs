//! `config check`, which is also a part of `doctor`. It starts no host and no server.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use pegboard::Kind;
use pegboard::access::patterns;
use pegboard::config::contact::Way;
use pegboard::config::secrets::Secrets;
use pegboard::config::server::ServerEntry;
use pegboard::config::terms::Terms;
use pegboard::config::{Auth, Config, EntryKey, Name, PluginEntry};
use pegboard::home::Home;
use pegboard::install::Supply;
use serde::Serialize;

use super::output::say;

#[derive(Serialize)]
pub struct Warning {
    pub area: Area,
    pub text: String,
}

impl Warning {
    pub fn new(area: Area, text: impl Into<String>) -> Self {
        Self { area, text: text.into() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    Home,
    Host,
    Config,
    Database,
    Plugins,
    Servers,
    Runtimes,
}

impl Area {
    pub const ALL: [Self; 7] = [
        Self::Home,
        Self::Host,
        Self::Config,
        Self::Database,
        Self::Plugins,
        Self::Servers,
        Self::Runtimes,
    ];
}

impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

pub fn run(home: &Home) -> Result<()> {
    let warnings = warnings(home, &Config::read(home)?, |_, _, _| Ok(()))?;
    warnings.iter().try_for_each(|warning| say(format!("warning: {}", warning.text)))?;
    say(format!("{} is valid", home.config().display()))
}

/// `examine` may look further into each plugin whose entry is in order.
pub fn warnings(
    home: &Home,
    config: &Config,
    mut examine: impl FnMut(&EntryKey, Supply, Terms) -> Result<()>,
) -> Result<Vec<Warning>> {
    let (mut secrets, mut warnings) = (Secrets::read(home), Vec::new());
    let mut note = |area, what: String, outcome: Result<()>| {
        warnings.extend(outcome.err().map(|why| Warning::new(area, format!("{what}: {why:#}"))))
    };
    for (key, entry) in config.plugins.iter().filter(|(_, entry)| entry.enabled) {
        let outcome = unshadowed(config.shadow_on_plugin(key))
            .and_then(|()| plugin(home, config, key, entry, &mut secrets))
            .and_then(|(supply, terms)| examine(key, supply, terms));
        note(Area::Plugins, name_of(Kind::Plugin, key, None), outcome);
    }
    for (id, entry) in config.all_servers().filter(|(_, entry)| entry.enabled) {
        let outcome = unshadowed(config.shadow_on_server(&id))
            .and_then(|()| server(home, config, entry, &mut secrets));
        note(Area::Servers, name_of(Kind::Server, &id.key, id.profile.as_ref()), outcome);
    }
    let dirs =
        config.lists.iter().filter_map(|(id, it)| Some((id, home.resolve(it.dir.as_ref()?))));
    for (id, dir) in dirs.filter(|(_, dir)| !dir.is_dir()) {
        let why = anyhow!("{} is not a folder; correct `dir`", dir.display());
        note(Area::Config, format!("list `{id}`"), Err(why));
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
        note(Area::Runtimes, format!("runtime `{name}`"), outcome);
    }
    let mut warn = |text| warnings.push(Warning::new(Area::Config, text));
    for file in config.tls.files(home).iter().flatten().filter(|file| !file.is_file()) {
        warn(format!("tls: {} is missing; correct its path", file.display()));
    }
    if config.auth == Auth::None && config.public_url.is_some() {
        warn("with auth = \"none\", whoever reaches `public_url` can call every tool; remove one of them".to_owned());
    }
    patterns::unmatched(home, config)?.into_iter().for_each(warn);
    Ok(warnings)
}

/// What a warning about a source starts with.
pub fn name_of(kind: Kind, key: &impl fmt::Display, profile: Option<&Name>) -> String {
    let owner = profile.map(|name| format!(" of profile `{name}`")).unwrap_or_default();
    format!("{kind} `{key}`{owner}")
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
) -> Result<(Supply, Terms)> {
    let supply = Supply::of(home, config, key, entry, &mut Vec::new())?;
    if let Some(path) = supply.path() {
        ensure!(path.is_file(), "{} is missing; correct `source`", path.display());
    }
    if let Supply::Signed(path, signer) = &supply {
        pegboard::install::signed(path.clone(), signer)?;
    }
    Ok((supply, Terms::of(home, config, entry, secrets)?))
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
