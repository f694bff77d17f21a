//! Loads and drops plugins as their entries and files change. Each fails alone.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use pegboard_sandbox::LoadError;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::Host;
use crate::config::secrets::Secrets;
use crate::config::terms::Terms;
use crate::config::{Config, EntryKey, PluginEntry};
use crate::gateway::{self, Entry, State};
use crate::home::Home;
use crate::install::Supply;
use crate::sources::plugin::{PluginSource, storage_prefix};

/// The pauses before further tries, when the machine or the network was at fault.
const RETRY_SECONDS: [u64; 6] = [1, 4, 15, 60, 600, 3600];
/// Less than a command waits for an answer.
const LONGEST_AWAIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Plugins(Mutex<BTreeMap<EntryKey, Slot>>);

struct Slot {
    wanted: Wanted,
    state: State,
    _loading: Option<AbortOnDropHandle<()>>,
    /// Until the first try at loading has ended.
    pending: Option<DropGuard>,
    /// Why the version that serves is not the one that is wanted.
    setback: Option<String>,
    /// Kept from one version to the next while the grants stay the same. Dropping it revokes them.
    granted: DropGuard,
}

/// Everything that decides how a plugin runs. While this is equal, the plugin is left alone.
#[derive(PartialEq)]
enum Wanted {
    Off,
    Shadowed(String),
    Unusable(String),
    Running(Box<Supply>, Vec<Option<FileStamp>>, Box<Terms>),
}

#[derive(PartialEq)]
struct FileStamp {
    identity: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Host {
    /// Returns the files that the plugins depend on.
    pub(super) fn configure_plugins(
        self: &Arc<Self>,
        config: &Config,
        secrets: &mut Secrets,
    ) -> Vec<PathBuf> {
        let (entries, mut slots) = (&config.plugins, self.plugins.0.lock());
        let before = slots.len();
        slots.retain(|key, _| entries.contains_key(key));
        let (mut changed, mut files) = (slots.len() != before, Vec::new());
        for (key, entry) in entries {
            let wanted = wanted(&self.home, config, key, entry, secrets, &mut files)
                .unwrap_or_else(|why| Wanted::Unusable(format!("{why:#}")));
            if slots.get(key).is_none_or(|slot| slot.wanted != wanted) {
                let slot = self.start(key, wanted, slots.remove(key));
                slots.insert(key.clone(), slot);
                changed = true;
            }
        }
        if changed {
            self.publish(&slots);
        }
        files
    }

    fn start(self: &Arc<Self>, key: &EntryKey, wanted: Wanted, previous: Option<Slot>) -> Slot {
        let (mut granted, mut serving) = (CancellationToken::new().drop_guard(), None);
        if let Wanted::Running(.., terms) = &wanted
            && let Some(Slot { wanted: Wanted::Running(.., before), state, granted: kept, .. }) =
                previous
            && before.grants == terms.grants
        {
            granted = kept;
            // The old version serves until the new one is ready, but never on terms that are gone.
            serving =
                Some(state).filter(|state| before == *terms && matches!(state, State::Ready(_)));
        }
        let (state, _loading) = match &wanted {
            Wanted::Off => (State::Disabled, None),
            Wanted::Shadowed(why) => (State::Shadowed(why.clone()), None),
            Wanted::Unusable(why) => (failed(key, why.clone()), None),
            Wanted::Running(supply, _, terms) => {
                let load = self.clone().load(
                    key.clone(),
                    Supply::clone(supply),
                    Terms::clone(terms),
                    granted.token().clone(),
                );
                (
                    serving.unwrap_or(State::Starting(Instant::now())),
                    Some(AbortOnDropHandle::new(tokio::spawn(load))),
                )
            }
        };
        let pending = _loading.as_ref().map(|_| CancellationToken::new().drop_guard());
        Slot { wanted, state, _loading, pending, setback: None, granted }
    }

    async fn load(
        self: Arc<Self>,
        key: EntryKey,
        supply: Supply,
        terms: Terms,
        revoked: CancellationToken,
    ) {
        for pause in RETRY_SECONDS.map(Some).into_iter().chain([None]) {
            let loaded = async {
                let origin = supply.obtain(&self.home, &key, &self.sandbox).await?;
                PluginSource::load(&self, key.clone(), origin, terms.clone(), revoked.clone()).await
            };
            let error = match loaded.await {
                Ok(source) => {
                    tracing::info!("plugin `{key}` is ready");
                    return self.set_state(&key, State::Ready(Arc::new(source)));
                }
                Err(error) => error,
            };
            let cause = supply.explain(&error);
            if !(supply.spares_predecessor(&self.home, &key) && self.carry_on(&key, &cause)) {
                self.set_state(&key, failed(&key, cause));
            }
            let may_pass = error.downcast_ref().is_some_and(LoadError::may_pass)
                || error.downcast_ref().is_some_and(pegboard_registry::Error::may_pass);
            let Some(pause) = pause.filter(|_| may_pass) else { return };
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
    }

    /// False if no earlier version serves.
    fn carry_on(&self, key: &EntryKey, cause: &str) -> bool {
        let mut slots = self.plugins.0.lock();
        let Some(slot) = slots.get_mut(key).filter(|it| matches!(it.state, State::Ready(_))) else {
            return false;
        };
        let setback = format!("plugin `{key}` still runs its earlier version: {cause}");
        tracing::warn!("{setback}");
        (slot.pending, slot.setback) = (None, Some(setback));
        true
    }

    pub(super) fn plugin_setbacks(&self) -> Vec<String> {
        self.plugins.0.lock().values().filter_map(|slot| slot.setback.clone()).collect()
    }

    pub(super) async fn await_plugin(&self, key: &EntryKey) {
        let pending = || Some(self.plugins.0.lock().get(key)?.pending.as_ref()?.token().clone());
        let settled = async {
            while let Some(pending) = pending() {
                pending.cancelled().await;
            }
        };
        let _ = tokio::time::timeout(LONGEST_AWAIT, settled).await;
    }

    pub(super) async fn purge_plugin(&self, key: &EntryKey) -> Result<bool> {
        let is_off = self.plugins.0.lock().get(key).is_none_or(|it| it.wanted == Wanted::Off);
        ensure!(
            is_off,
            "plugin `{key}` is still in force, so its storage stays; see `pegboard status`"
        );
        let prefix = storage_prefix(key);
        let _held = self.sandbox.hold_storage(&prefix).await;
        Ok(self.operations.store().purge_storage(prefix).await?)
    }

    fn set_state(&self, key: &EntryKey, state: State) {
        let mut slots = self.plugins.0.lock();
        if let Some(slot) = slots.get_mut(key) {
            (slot.state, slot.pending, slot.setback) = (state, None, None);
        }
        self.publish(&slots);
    }

    fn publish(&self, slots: &BTreeMap<EntryKey, Slot>) {
        let entries = slots.iter().map(|(key, slot)| Entry {
            key: key.clone(),
            origin: gateway::Origin::Plugin,
            state: slot.state.clone(),
        });
        self.gateway.update(|parts| parts.plugins = entries.collect());
    }
}

fn wanted(
    home: &Home,
    config: &Config,
    key: &EntryKey,
    entry: &PluginEntry,
    secrets: &mut Secrets,
    files: &mut Vec<PathBuf>,
) -> Result<Wanted> {
    if let Some(why) = config.shadow_on_plugin(key) {
        return Ok(Wanted::Shadowed(why));
    }
    if !entry.enabled {
        return Ok(Wanted::Off);
    }
    let earlier = files.len();
    let supply = Supply::of(home, config, key, entry, files)?;
    // The lock file changes with other plugins' pins, and this one's is part of `supply`.
    let stamps = files[earlier..].iter().filter(|it| **it != home.lock_file()).map(|path| {
        path.metadata().ok().map(|it| FileStamp {
            identity: (it.dev(), it.ino()),
            size: it.len(),
            changed: (it.ctime(), it.ctime_nsec()),
        })
    });
    Ok(Wanted::Running(
        supply.into(),
        stamps.collect(),
        Terms::of(home, config, entry, secrets)?.into(),
    ))
}

fn failed(key: &EntryKey, cause: String) -> State {
    tracing::warn!("plugin `{key}` failed: {cause}");
    State::Failed(cause)
}
