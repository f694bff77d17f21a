//! `server import`: adds a client's servers to `pegboard.toml`, and replaces nothing.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pegboard::config::edit::Editor;
use pegboard::config::secrets::{self, Secrets};
use pegboard::config::server::ServerEntry;
use pegboard::config::{Config, EntryKey, numbered};
use pegboard::control::Request;
use pegboard::home::Home;
use pegboard::terminal::inert_line;
use pegboard_importers::server_lists::{self, Server, ServerList, numbered_key};

use super::client;
use super::output::say;

pub fn run(home: &Home, file: &Path, dry_run: bool) -> Result<()> {
    let ServerList { servers, skipped } = server_lists::read(file)?;
    let (mut editor, stored) = (Editor::open(home)?, Secrets::read(home));
    let mut taken: Vec<_> = servers.iter().map(|server| server.key.clone()).collect();
    let (mut lines, mut new_secrets, mut added) = (Vec::new(), Vec::new(), 0);
    let mut claimed = servers.iter().flat_map(|server| server.secrets.clone()).collect();
    for mut server in servers {
        keep_secrets_apart(&mut server, &stored, &mut claimed)?;
        let (name, entry) = (server.name.clone(), server.entry.clone().try_into::<ServerEntry>());
        let entry =
            entry.with_context(|| format!("the entry for `{name}` cannot be carried over"))?;
        let own = |key: &EntryKey| {
            *key.as_str() == server.key
                || (2..10).any(|it| *key.as_str() == numbered_key(&server.key, it))
        };
        if let Some((key, _)) =
            editor.config.servers.iter().find(|(key, other)| own(key) && **other == entry)
        {
            lines.push(format!("skipped `{name}`: it is there already, as `{key}`"));
            continue;
        }
        let mut renaming = (server.key != name).then(|| match name.parse::<EntryKey>() {
            Ok(key) if key.is_reserved() => "`tasks` is the built-in server's key".to_owned(),
            Ok(_) => "the file has that name twice".to_owned(),
            Err(_) => "its name is not a valid key".to_owned(),
        });
        if is_in_use(&editor.config, &server.key) {
            let keys = (2..).map(|number| numbered_key(&server.key, number));
            let key = keys
                .into_iter()
                .find(|it| !taken.contains(it) && !is_in_use(&editor.config, it))
                .unwrap_or_default();
            renaming = Some(format!("the key `{}` is in use", server.key));
            rename(&mut server, key);
            taken.push(server.key.clone());
        }
        if let Some(folder) = folder_to_search(home, &editor.config, &server) {
            editor.add_to_path(&folder)?;
            server.notes.push(format!("Its command is in {folder}, which is added to `path`."));
        }
        for (field, value) in &server.entry {
            editor.set(
                "servers",
                &server.key,
                field,
                value.to_string().parse::<toml_edit::Value>()?,
            )?;
        }
        let verb = if dry_run { "would add" } else { "added" };
        lines.push(match renaming {
            Some(why) => format!("{verb} `{name}` as `{}`, because {why}", server.key),
            None => format!("{verb} `{name}`"),
        });
        lines.extend(
            server
                .secrets
                .iter()
                .map(|(name, _)| format!("  Its secret {name} goes into secrets.env.")),
        );
        lines.extend(server.notes.iter().map(|note| format!("  {note}")));
        new_secrets.extend(server.secrets);
        added += 1;
    }
    lines.extend(skipped.iter().map(|(name, why)| format!("skipped `{name}`: {why}")));
    editor.check()?;
    if added > 0 && !dry_run {
        // Secrets first, so that no server starts without its own.
        secrets::set_while_editing(home, &new_secrets)?;
        editor.save()?;
        client::find(home, &Request::Refresh, &[])?;
        lines.push(
            "`pegboard status` shows whether they start; then remove them from the client"
                .to_owned(),
        );
    }
    if lines.is_empty() {
        lines.push(format!("{} lists no servers", file.display()));
    }
    say(lines.iter().map(|line| inert_line(line)).collect::<Vec<_>>().join("\n"))
}

/// A shipped plugin that is off does not need its key.
fn is_in_use(config: &Config, key: &str) -> bool {
    let is_plugin = config
        .plugins
        .iter()
        .any(|(other, it)| other.as_str() == key && (it.enabled || it.source.is_some()));
    is_plugin || config.all_servers().any(|(id, _)| id.key.as_str() == key)
}

fn rename(server: &mut Server, key: String) {
    for note in &mut server.notes {
        *note = note
            .replace(&format!("\"{}__", server.key), &format!("\"{key}__"))
            .replace(&format!("login {}", server.key), &format!("login {key}"));
    }
    server.key = key;
}

/// Renames each secret whose name stands for another value already. `claimed` holds the secrets of
/// the whole import.
fn keep_secrets_apart(
    server: &mut Server,
    stored: &Secrets,
    claimed: &mut HashMap<String, String>,
) -> Result<()> {
    for (name, value) in &mut server.secrets {
        let is_free = |name: &String| {
            stored.stored(name).is_none_or(|other| other == value)
                && claimed.get(name).is_none_or(|other| other == value)
        };
        let free = numbered(name, '_').find(is_free).unwrap_or_default();
        claimed.insert(free.clone(), value.clone());
        server.entry = server
            .entry
            .to_string()
            .replace(&format!("${{{name}}}"), &format!("${{{free}}}"))
            .parse()?;
        *name = free;
    }
    Ok(())
}

/// Where this shell finds the command, if a host that was started on demand would not.
fn folder_to_search(home: &Home, config: &Config, server: &Server) -> Option<String> {
    let command = server.entry.get("command")?.as_str().filter(|it| !it.contains('/'))?;
    let find = |path| {
        std::env::split_paths(&path)
            .find(|dir: &PathBuf| dir.is_absolute() && dir.join(command).is_file())
    };
    let folder = find(std::env::var_os("PATH")?)
        .filter(|_| find(config.search_path(home, None)).is_none())?;
    folder.to_str().map(str::to_owned)
}
