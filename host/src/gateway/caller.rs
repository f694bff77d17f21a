use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use pegboard_sandbox::Tenant;
use pegboard_store::{ListId, Run, TaskId};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::Gateway;
use crate::config::Name;
use crate::sources::log::Censor;

const BLOCK: usize = 16 << 10;
const MAX_BLOCKS: usize = 4096;

/// Who is calling: one stdio connection, one command, one key, or one run.
pub struct Caller {
    pub id: u64,
    pub identity: Arc<Identity>,
    /// `default` unless it has an issued key. Unlike its name, a caller cannot choose this.
    pub key_name: Name,
    /// The list that it chose as its default.
    pub list: Option<ListId>,
    /// Its working directory, and from a linked worktree the same place in the main one.
    pub dirs: Vec<PathBuf>,
    pub tenant: Tenant,
    pub seat: Seat,
    pub run: Option<RunTie>,
    /// For its HTTP requests in flight, in blocks.
    room: Arc<Semaphore>,
}

/// What binds a caller to its run.
pub struct RunTie {
    pub task: TaskId,
    pub depth: u8,
    /// For its permission tool.
    pub gateway: Weak<Gateway>,
    /// Of the secrets that it was given.
    pub censor: OnceLock<Censor>,
    unanswered: OnceLock<String>,
}

impl RunTie {
    pub fn new(run: &Run, gateway: Weak<Gateway>) -> Self {
        Self {
            task: run.task,
            depth: run.depth,
            gateway,
            censor: OnceLock::new(),
            unanswered: OnceLock::new(),
        }
    }

    pub fn note_unanswered(&self, why: &str) {
        self.unanswered.get_or_init(|| why.to_owned());
    }

    /// About the first of its approvals that timed out.
    pub fn unanswered(&self) -> Option<&str> {
        self.unanswered.get().map(String::as_str)
    }
}

/// What the audit trail says of a caller.
pub struct Identity {
    name: OnceLock<String>,
    pub via: Via,
    /// `None` for the operator, whom no profile limits.
    pub profile: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Key,
    Stdio,
    Command,
    Console,
    Run,
}

impl std::fmt::Display for Via {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Whom other servers' processes belong to. Commands from one folder share a seat, so that one
/// command finds the browser that the last one opened.
#[derive(Clone)]
pub struct Seat {
    pub id: u64,
    /// The caller will not be back: its connection has closed, or its key is revoked.
    pub ended: CancellationToken,
    /// Its open connections and streams.
    pub present: watch::Sender<usize>,
}

/// Counts a caller as present until it is dropped.
pub struct Attendance(watch::Sender<usize>);

impl Seat {
    pub fn numbered(id: u64) -> Self {
        Self { id, ended: CancellationToken::new(), present: watch::Sender::new(0) }
    }

    fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self::numbered(NEXT.fetch_add(1, Relaxed))
    }

    pub fn attend(&self) -> Attendance {
        self.present.send_modify(|count| *count += 1);
        Attendance(self.present.clone())
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Caller {
    pub fn connection(
        tenant: Tenant,
        via: Via,
        profile: Option<Name>,
        list: Option<ListId>,
        dirs: Vec<PathBuf>,
    ) -> std::io::Result<Self> {
        let id = getrandom::u64().map_err(std::io::Error::other)?;
        let seat = match via {
            Via::Command | Via::Console => {
                Seat::numbered(number_in(blake3::hash(format!("{profile:?}{dirs:?}").as_bytes())))
            }
            _ => Seat::new(),
        };
        Ok(Self {
            dirs,
            seat,
            ..Self::new(tenant, id, Identity { name: OnceLock::new(), via, profile }, list)
        })
    }

    /// With the same `hash`, it is the same caller after a restart.
    pub fn key(
        tenant: Tenant,
        name: Name,
        profile: Name,
        list: Option<ListId>,
        hash: blake3::Hash,
    ) -> Self {
        let identity =
            Identity { name: name.to_string().into(), via: Via::Key, profile: Some(profile) };
        Self { key_name: name, ..Self::new(tenant, number_in(hash), identity, list) }
    }

    pub fn run(
        tenant: Tenant,
        run: &Run,
        tie: RunTie,
        profile: Name,
        list: ListId,
        dir: PathBuf,
    ) -> Self {
        let identity =
            Identity { name: Run::name(run.id).into(), via: Via::Run, profile: Some(profile) };
        Self {
            dirs: vec![dir],
            run: Some(tie),
            ..Self::new(tenant, run.caller, identity, Some(list))
        }
    }

    fn new(tenant: Tenant, id: u64, identity: Identity, list: Option<ListId>) -> Self {
        let (key_name, dirs, run) = Default::default();
        let (identity, room) = (Arc::new(identity), Arc::new(Semaphore::new(MAX_BLOCKS)));
        Self { id, identity, key_name, list, dirs, tenant, seat: Seat::new(), run, room }
    }

    /// `None` if it has too much in flight for a request of this size.
    pub fn take_room(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.room.clone().try_acquire_many_owned(bytes.div_ceil(BLOCK).try_into().ok()?).ok()
    }
}

impl Identity {
    pub fn name(&self) -> &str {
        self.name.get().map_or("stdio", String::as_str)
    }

    /// The first name that a caller is given stays.
    pub fn introduce(&self, name: &str) {
        if self.name.get().is_none() {
            let name: String = name.chars().filter(|it| !it.is_control()).take(64).collect();
            if !name.trim().is_empty() {
                let _ = self.name.set(name);
            }
        }
    }
}

fn number_in(hash: blake3::Hash) -> u64 {
    hash.as_bytes().first_chunk().copied().map_or(1, u64::from_le_bytes)
}
