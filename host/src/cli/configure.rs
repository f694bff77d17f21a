//! The commands that edit the operator's files. None of them starts a host.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pegboard::Kind;
use pegboard::config::edit::{self, Editor, Switch};
use pegboard::config::{EntryKey, ListEntry, secrets};
use pegboard::control::Request;
use pegboard::git::Checkout;
use pegboard::home::Home;
use pegboard_store::ListId;

use super::client::{self, Found};
use super::output::{remark, say};
use super::status;

pub fn switch_plugin(home: &Home, key: &EntryKey, enabled: bool) -> Result<()> {
    edit::switch(home, &Switch::Plugin(key.clone()), enabled)?;
    if let Found::Host(connection) = client::find(home, &Request::Status, &[])? {
        let source = status::of(*connection)?
            .sources
            .into_iter()
            .find(|source| source.key == key.as_str() && source.kind == Kind::Plugin);
        source.and_then(|source| source.error).inspect(|error| remark(format!("warning: {error}")));
    }
    say(format!("plugin `{key}` is {}", if enabled { "enabled" } else { "disabled" }))
}

pub fn init(home: &Home, id: Option<ListId>) -> Result<()> {
    let here = std::env::current_dir().context("cannot tell the current folder")?;
    let root = Checkout::around(&here).map_or(here, |checkout| checkout.main_root);
    let dir = root
        .to_str()
        .context("the folder's path is not UTF-8, which pegboard.toml cannot hold; rename it")?;
    let mut editor = Editor::open(home)?;
    let lists = &editor.config.lists;
    let is_here = |list: &ListEntry| {
        list.dir
            .as_ref()
            .is_some_and(|dir| home.resolve(dir).canonicalize().is_ok_and(|it| it == root))
    };
    if let Some((existing, _)) = lists.iter().find(|(_, list)| is_here(list)) {
        return say(format!("{dir} already has the list `{existing}`"));
    }
    let is_free =
        |id: &ListId| *id != ListId::inbox() && lists.get(id).is_none_or(|list| list.dir.is_none());
    let id = match id {
        Some(id) => Some(id).filter(is_free),
        None => names_for(&root).find(is_free),
    };
    let id = id.context("that list is in use elsewhere; choose another id")?;
    editor.set("lists", id.as_str(), "dir", dir)?;
    editor.save()?;
    client::find(home, &Request::Refresh, &[])?;
    say(format!("agents working in {dir} now use the list `{id}`"))
}

fn names_for(dir: &Path) -> impl Iterator<Item = ListId> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> = name
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let mut slug = if words.is_empty() { "project".to_owned() } else { words.join("-") };
    slug.truncate(slug.floor_char_boundary(48));
    pegboard::config::numbered(&slug, '-').filter_map(|it| it.parse().ok())
}

pub fn set_secret(home: &Home, name: &str) -> Result<()> {
    secrets::check_name(name)?;
    let value = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("{name}: "))
    } else {
        io::read_to_string(io::stdin())
    };
    let value = value.context("cannot read the secret as text")?;
    let value = value.trim_end_matches(['\r', '\n']);
    ensure!(!value.is_empty(), "the secret is empty; type it at the prompt or pipe it in");
    secrets::set(home, name, value)?;
    client::find(home, &Request::Refresh, &[])?;
    say(format!("stored; write ${{{name}}} in pegboard.toml to use it"))
}
