//! Finds profiles' patterns that match nothing, without a host.

use std::collections::BTreeMap;

use anyhow::Result;
use pegboard_agents::native;
use wildmatch::WildMatch;

use super::policy::{PROMPTS, RESOURCES, could_match_in};
use crate::config::server::ServerId;
use crate::config::{Config, EntryKey};
use crate::gateway::qualified;
use crate::home::Home;
use crate::install::Supply;
use crate::process;
use crate::sources::{builtin, upstream};

/// By key, the source's own names. `None` where they cannot be known, as for a server that never ran.
type Names = BTreeMap<EntryKey, Option<Vec<String>>>;

/// A warning for each. A source that is off counts, since its patterns wait for it.
pub fn unmatched(home: &Home, config: &Config) -> Result<Vec<String>> {
    let patterns = config.profiles.iter().flat_map(|(name, profile)| {
        let fields = [
            ("allowed_tools", profile.allowed_tools.as_deref().unwrap_or_default()),
            ("auto_approve", &profile.auto_approve),
            ("auto_deny", &profile.auto_deny),
        ];
        fields
            .into_iter()
            .flat_map(move |(field, patterns)| patterns.iter().map(move |it| (name, field, it)))
    });
    let is_wanted =
        |key: &EntryKey| patterns.clone().any(|(.., pattern)| could_match_in(pattern, key));
    let mut plugins = plugins_names(home, config, is_wanted)?;
    plugins.insert(EntryKey::builtin(), Some(builtin::tool_names()));
    let servers: Vec<(ServerId, _)> = config
        .all_servers()
        .filter(|(id, _)| config.shadow_on_server(id).is_none())
        .map(|(id, entry)| (id.clone(), upstream::remembered_names(home, &id, entry)))
        .collect();

    let warnings = patterns.clone().filter_map(|(profile, field, pattern)| {
        let own = servers.iter().filter(|(id, _)| id.profile.as_ref().is_none_or(|it| it == profile));
        let (mut sources, glob) = (own.map(|(id, names)| (&id.key, names)).chain(&plugins), WildMatch::new(pattern));
        let matches = sources.any(|(key, names)| match names {
            Some(names) => {
                let others = [RESOURCES, PROMPTS].into_iter().filter(|_| !key.is_reserved());
                names.iter().map(String::as_str).chain(others).any(|name| glob.matches(&qualified(key, name)))
            }
            None => could_match_in(pattern, key),
        });
        let is_runtimes = native::is_native(pattern) && config.profiles[profile].runtime.is_some();
        (!matches && !is_runtimes).then(|| format!(
            "profile `{profile}`: \"{pattern}\" in {field} matches no tool; names look like KEY__TOOL, and `pegboard tools` lists them"
        ))
    });
    Ok(warnings.collect())
}

/// Only the plugins that are wanted are loaded, which may mean compiling them.
fn plugins_names(
    home: &Home,
    config: &Config,
    is_wanted: impl Fn(&EntryKey) -> bool,
) -> Result<Names> {
    let wanted = config
        .plugins
        .iter()
        .filter(|(key, _)| is_wanted(key) && config.shadow_on_plugin(key).is_none());
    let wanted: Vec<_> = wanted.collect();
    if wanted.is_empty() {
        return Ok(Names::new());
    }
    let sandbox = process::sandbox(home)?;
    let runtime = process::runtime()?;
    let names_of = |key, entry: &crate::config::PluginEntry| {
        let supply = Supply::of(home, config, key, entry, &mut Vec::new()).ok();
        let Supply::Ready(origin) = supply.filter(|_| entry.enabled)? else { return None };
        let code = runtime.block_on(sandbox.load(&origin)).ok()?;
        Some(code.description().tools.iter().map(|tool| tool.name.clone()).collect())
    };
    Ok(wanted.into_iter().map(|(key, entry)| (key.clone(), names_of(key, entry))).collect())
}
