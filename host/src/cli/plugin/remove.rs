//! `plugin remove`.

use anyhow::{Result, ensure};
use pegboard::config::EntryKey;
use pegboard::config::edit::Editor;
use pegboard::control::{Answer, Order};
use pegboard::home::Home;
use pegboard::install::{self, Lock};

use super::say;
use crate::cli::client;

pub fn run(home: &Home, key: &EntryKey, purge: bool) -> Result<()> {
    let (mut editor, mut lock) = (Editor::open(home)?, Lock::read(home)?);
    let (had_entry, had_pin) =
        (editor.remove("plugins", key.as_str()), lock.plugins.remove(key).is_some());
    // Without its entry, a shipped plugin goes back to its default.
    ensure!(
        editor.check()?.plugins.get(key).is_none_or(|it| !it.enabled),
        "`{key}` is shipped, and on without an entry; run `pegboard plugin disable {key}`"
    );
    ensure!(
        had_entry || had_pin || purge,
        "there is no entry [plugins.{key}]; `pegboard plugin list` shows the keys"
    );
    if had_entry {
        editor.save()?;
    }
    if had_pin {
        lock.save(home)?;
    }
    drop(editor);
    super::tell_host(home, key)?;
    install::prune(home)?;
    if !purge {
        return say(format!(
            "removed `{key}`; its storage stays until `pegboard plugin remove {key} --purge`"
        ));
    }
    let had_storage =
        matches!(client::order(home, Order::Purge(key.clone()))?, Answer::Purged(true));
    ensure!(
        had_entry || had_pin || had_storage,
        "no plugin or storage has the key `{key}`; check its spelling"
    );
    say(format!(
        "removed `{key}`{}",
        if had_storage { " and its storage" } else { ", which had stored nothing" }
    ))
}
