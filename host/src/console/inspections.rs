//! What each plugin asks for. Finding out may take a compilation, which a page does not wait for.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::config::{Config, EntryKey};
use crate::gateway::Roster;
use crate::host::Host;
use crate::transport::control::PluginReport;

type Outcome = Arc<Result<PluginReport, String>>;

#[derive(Default)]
pub struct Inspections(Mutex<BTreeMap<EntryKey, Inspection>>);

#[derive(Default)]
struct Inspection {
    /// It is made again when either has been replaced.
    basis: (Weak<Roster>, Weak<Config>),
    is_under_way: bool,
    latest: Option<Outcome>,
}

/// The latest that is known. Pages are stirred when there is a newer one.
pub fn of(
    host: &Arc<Host>,
    roster: &Arc<Roster>,
    config: &Arc<Config>,
    key: &EntryKey,
) -> Option<Outcome> {
    let (mut all, basis) =
        (host.console.inspections.0.lock(), (Arc::downgrade(roster), Arc::downgrade(config)));
    let inspection = all.entry(key.clone()).or_default();
    let is_current = inspection.basis.0.ptr_eq(&basis.0) && inspection.basis.1.ptr_eq(&basis.1);
    if !is_current && !inspection.is_under_way {
        (inspection.basis, inspection.is_under_way) = (basis, true);
        let (host, key) = (host.clone(), key.clone());
        tokio::spawn(async move {
            let outcome = host.inspect(key.as_str()).await.map_err(|why| format!("{why:#}"));
            if let Some(inspection) = host.console.inspections.0.lock().get_mut(&key) {
                (inspection.latest, inspection.is_under_way) = (Some(outcome.into()), false);
            }
            host.console.stir();
        });
    }
    inspection.latest.clone()
}
