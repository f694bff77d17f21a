//! Starts and stops other servers as their entries change. Each fails alone.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Host;
use crate::config::Config;
use crate::config::secrets::Secrets;
use crate::config::server::{ServerEntry, ServerId};
use crate::gateway::{Entry, Origin, State};
use crate::sources::upstream::{Plan, Server};

#[derive(Default)]
pub struct Servers(Mutex<BTreeMap<ServerId, Slot>>);

struct Slot {
    wanted: Wanted,
    running: Option<(Arc<Server>, DropGuard)>,
}

#[derive(Clone, PartialEq)]
enum Wanted {
    Off,
    Shadowed(String),
    Unusable(String),
    Running(Box<Plan>),
}

impl Host {
    pub(super) fn configure_servers(self: &Arc<Self>, config: &Config, secrets: &mut Secrets) {
        let path = config.search_path(&self.home, std::env::var_os("PATH"));
        let mut slots = self.servers.0.lock();
        let (mut before, mut changed) = (std::mem::take(&mut *slots), false);
        for (id, entry) in config.all_servers() {
            let wanted = match config.shadow_on_server(&id) {
                Some(why) => Wanted::Shadowed(why),
                None if !entry.enabled => Wanted::Off,
                None => self
                    .plan(&id, entry, &path, secrets)
                    .map_or_else(|why| Wanted::Unusable(format!("{why:#}")), Wanted::Running),
            };
            let kept = before.remove(&id).filter(|slot| slot.wanted == wanted);
            changed |= kept.is_none();
            let slot = kept.unwrap_or_else(|| self.start_server(&id, wanted));
            slots.insert(id, slot);
        }
        if changed || !before.is_empty() {
            self.publish_servers(&slots);
        }
    }

    pub fn restart_server(self: &Arc<Self>, id: &ServerId) -> Result<()> {
        let mut slots = self.servers.0.lock();
        let slot = slots
            .get_mut(id)
            .context("no server has that key; `pegboard status` shows the keys")?;
        *slot = self.start_server(id, slot.wanted.clone());
        self.publish_servers(&slots);
        Ok(())
    }

    pub(super) fn stop_servers(&self) {
        let mut slots = self.servers.0.lock();
        slots.clear();
        self.publish_servers(&slots);
    }

    fn plan(
        &self,
        id: &ServerId,
        entry: &ServerEntry,
        path: &OsString,
        secrets: &mut Secrets,
    ) -> Result<Box<Plan>> {
        entry.check()?;
        let contact = (!entry.names_caller())
            .then(|| entry.contact(&self.home, path, secrets))
            .transpose()?;
        Ok(Box::new(Plan {
            id: id.clone(),
            entry: entry.clone(),
            path: if entry.is_remote() { OsString::new() } else { path.clone() },
            contact: contact.map(Arc::new),
        }))
    }

    fn start_server(self: &Arc<Self>, id: &ServerId, wanted: Wanted) -> Slot {
        if let Wanted::Unusable(why) = &wanted {
            tracing::warn!("server `{}` failed: {why}", id.key);
        }
        let Wanted::Running(plan) = &wanted else { return Slot { wanted, running: None } };
        let (host, stopped) = (Arc::downgrade(self), CancellationToken::new());
        let on_change = Box::new(move || {
            host.upgrade().inspect(|it| it.publish_servers(&it.servers.0.lock()));
        });
        let server = Server::start(
            Plan::clone(plan),
            self.home.clone(),
            self.children.clone(),
            stopped.clone(),
            on_change,
        );
        Slot { wanted, running: Some((server, stopped.drop_guard())) }
    }

    fn publish_servers(&self, slots: &BTreeMap<ServerId, Slot>) {
        let (mut servers, mut personal) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (ServerId { profile, key }, Slot { wanted, running }) in slots {
            let server = running.as_ref().map(|(server, _)| server);
            let entry = |state| Entry {
                key: key.clone(),
                origin: Origin::Server(profile.clone(), server.cloned()),
                state,
            };
            let (common, own) = match (server, wanted) {
                (Some(server), _) => server.states(),
                (_, Wanted::Shadowed(why)) => (State::Shadowed(why.clone()), Vec::new()),
                (_, Wanted::Unusable(why)) => (State::Failed(why.clone()), Vec::new()),
                _ => (State::Disabled, Vec::new()),
            };
            servers.push(entry(common));
            own.into_iter()
                .for_each(|(seat, state)| personal.entry(seat).or_default().push(entry(state)));
        }
        self.gateway.update(|parts| (parts.servers, parts.personal) = (servers, personal));
    }
}
