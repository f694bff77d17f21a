//! Loads and drops plugins as their entries and files change. Each fails alone.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use pegboard_sandbox::{LoadError, Origin};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use super::Host;
use crate::config::secrets::Secrets;
use crate::config::terms::Terms;
use crate::config::{Config, EntryKey, PluginEntry};
use crate::gateway::{self, Entry, State};
use crate::home::Home;
use crate::sources::plugin::PluginSource;
use crate::sources::shipped;

/// The pauses before further tries, when the machine was at fault.
const RETRY_SECONDS: [u64; 6] = [1, 4, 15, 60, 600, 3600];

#[derive(Default)]
pub struct Plugins(Mutex<BTreeMap<EntryKey, Slot>>);

struct Slot {
    wanted: Wanted,
    state: State,
    _loading: Option<AbortOnDropHandle<()>>,
    /// Kept from one version to the next while the grants stay the same. Dropping it revokes them.
    granted: DropGuard,
}

/// Everything that decides how a plugin runs. While this is equal, the plugin is left alone.
#[derive(PartialEq)]
enum Wanted {
    Off,
    Shadowed(String),
    Unusable(String),
    Running(Origin, Option<FileStamp>, Box<Terms>),
}

#[derive(PartialEq)]
struct FileStamp {
    identity: (u64, u64),
    size: u64,
    changed: (i64, i64),
}

impl Host {
    /// Returns the plugin files that are in use.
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
            let wanted = wanted(&self.home, config, key, entry, secrets)
                .unwrap_or_else(|why| Wanted::Unusable(format!("{why:#}")));
            if let Wanted::Running(Origin::File(path), ..) = &wanted {
                files.push(path.clone());
            }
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
            Wanted::Running(origin, _, terms) => {
                let load = self.clone().load(
                    key.clone(),
                    origin.clone(),
                    Terms::clone(terms),
                    granted.token().clone(),
                );
                (
                    serving.unwrap_or(State::Starting(Instant::now())),
                    Some(AbortOnDropHandle::new(tokio::spawn(load))),
                )
            }
        };
        Slot { wanted, state, _loading, granted }
    }

    async fn load(
        self: Arc<Self>,
        key: EntryKey,
        origin: Origin,
        terms: Terms,
        revoked: CancellationToken,
    ) {
        let file = if let Origin::File(path) = &origin {
            format!("{}: ", path.display())
        } else {
            String::new()
        };
        for pause in RETRY_SECONDS.map(Some).into_iter().chain([None]) {
            match PluginSource::load(
                &self,
                key.clone(),
                origin.clone(),
                terms.clone(),
                revoked.clone(),
            )
            .await
            {
                Ok(source) => {
                    tracing::info!("plugin `{key}` is ready");
                    return self.set_state(&key, State::Ready(Arc::new(source)));
                }
                Err(error) => {
                    self.set_state(&key, failed(&key, format!("{file}{error:#}")));
                    let Some(pause) =
                        pause.filter(|_| error.downcast_ref().is_some_and(LoadError::may_pass))
                    else {
                        return;
                    };
                    tokio::time::sleep(Duration::from_secs(pause)).await;
                }
            }
        }
    }

    fn set_state(&self, key: &EntryKey, state: State) {
        let mut slots = self.plugins.0.lock();
        if let Some(slot) = slots.get_mut(key) {
            slot.state = state;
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
) -> Result<Wanted> {
    if let Some(why) = config.shadow_on_plugin(key) {
        return Ok(Wanted::Shadowed(why));
    }
    if !entry.enabled {
        return Ok(Wanted::Off);
    }
    let origin = locate(home, key, entry)?;
    let stamp = match &origin {
        Origin::File(path) => path.metadata().ok(),
        Origin::Embedded { .. } => None,
    };
    let stamp = stamp.map(|it| FileStamp {
        identity: (it.dev(), it.ino()),
        size: it.len(),
        changed: (it.ctime(), it.ctime_nsec()),
    });
    Ok(Wanted::Running(origin, stamp, Box::new(Terms::of(home, config, entry, secrets)?)))
}

pub fn locate(home: &Home, key: &EntryKey, entry: &PluginEntry) -> Result<Origin> {
    let Some(source) = &entry.source else {
        return shipped::origin(key).with_context(|| {
            format!("it is not a shipped plugin; add source = \"FILE.wasm\" under [plugins.{key}]")
        });
    };
    anyhow::ensure!(
        !source.to_string_lossy().contains("://"),
        "`source` must be a path; download the file and name it there"
    );
    Ok(Origin::File(home.resolve(source)))
}

fn failed(key: &EntryKey, cause: String) -> State {
    tracing::warn!("plugin `{key}` failed: {cause}");
    State::Failed(cause)
}
