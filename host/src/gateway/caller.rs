use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use pegboard_sandbox::Tenant;
use pegboard_store::ListId;
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use crate::config::Name;

const BLOCK: usize = 16 << 10;
const MAX_BLOCKS: usize = 4096;

/// Who is calling: one stdio connection, one command, or one key.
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
    /// For its HTTP requests in flight, in blocks.
    room: Arc<Semaphore>,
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
            Via::Command => {
                Seat::numbered(number_in(blake3::hash(format!("{profile:?}{dirs:?}").as_bytes())))
            }
            _ => Seat::new(),
        };
        let identity = Arc::new(Identity { name: OnceLock::new(), via, profile });
        Ok(Self {
            id,
            identity,
            key_name: Name::default(),
            list,
            dirs,
            tenant,
            seat,
            room: Semaphore::new(MAX_BLOCKS).into(),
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
        Self {
            id: number_in(hash),
            identity: identity.into(),
            key_name: name,
            list,
            dirs: Vec::new(),
            tenant,
            seat: Seat::new(),
            room: Semaphore::new(MAX_BLOCKS).into(),
        }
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
