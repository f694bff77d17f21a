//! Owns the redb handle: creating, checking, reopening and closing the file.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use redb::backends::FileBackend;
use redb::{ReadableDatabase, ReadableTable, StorageBackend};

use crate::image::Images;
use crate::overlay::Overlay;
use crate::records::FORMAT;
use crate::runs::RunnerLists;
use crate::tables::{FORMAT_KEY, META, Snapshot, Tables, Writing};
use crate::writes::Operation;
use crate::{Actor, Error, OpenError, Reader};

const CACHE_BYTES: usize = 64 << 20;
const READERS_GRACE: Duration = Duration::from_secs(2);

pub struct Database {
    reopen: Box<dyn Fn() -> Result<Handle, OpenError> + Send + Sync>,
    state: Mutex<State>,
    /// Each reader holds a share.
    readers: Arc<RwLock<()>>,
    pub runner: RunnerLists,
    pub images: Images,
}

enum State {
    Open(Handle),
    /// redb refuses all work after an I/O error, until it is reopened.
    Failed,
    Closed,
}

struct Handle {
    /// Shared by readers until the next commit.
    snapshot: Option<Arc<Snapshot>>,
    database: redb::Database,
    /// Why the file could be opened only for reading.
    unwritable: Option<String>,
}

impl Database {
    pub fn open_file(path: &Path) -> Result<Self, OpenError> {
        if !path.try_exists()? {
            create_file(path)?;
        }
        let path = path.to_owned();
        Self::open(move || {
            Ok(FileBackend::new(File::options().read(true).write(true).open(&path)?))
        })
    }

    pub fn open<B: StorageBackend>(
        backend: impl Fn() -> io::Result<B> + Send + Sync + 'static,
    ) -> Result<Self, OpenError> {
        let images = Images::default();
        let watching = images.clone();
        let backend = move || backend().map(|file| watching.watch(file));
        let reopen = move || match open_checked(backend()?) {
            Err(OpenError::Io(cause)) => Ok(Handle {
                snapshot: None,
                database: open_checked(Overlay::new(backend()?)?)?,
                unwritable: Some(cause.to_string()),
            }),
            opened => Ok(Handle { snapshot: None, database: opened?, unwritable: None }),
        };
        Ok(Self {
            state: Mutex::new(State::Open(reopen()?)),
            reopen: Box::new(reopen),
            readers: Arc::default(),
            runner: RunnerLists::default(),
            images,
        })
    }

    pub fn read(&self) -> Result<Reader, Error> {
        let mut state = self.state.lock();
        let Handle { snapshot, database, .. } = self.handle(&mut state)?;
        let snapshot = match snapshot {
            Some(snapshot) => snapshot,
            None => snapshot
                .insert(Arc::new(Tables::open(&database.begin_read()?, self.runner.clone())?)),
        };
        Ok(Reader(snapshot.clone(), self.readers.read_arc(), None))
    }

    /// Runs `work` in a transaction, and commits it durably if `work` reports a change.
    pub fn write(
        &self,
        work: impl FnOnce(&mut Writing) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let transaction = {
            let mut state = self.state.lock();
            if matches!(&*state, State::Open(handle) if handle.unwritable.is_some()) {
                self.give_up(&mut state);
            }
            match self.handle(&mut state)? {
                Handle { unwritable: Some(cause), .. } => {
                    return Err(Error::Unwritable(cause.clone()));
                }
                handle => handle.database.begin_write()?,
            }
        };
        commit(transaction, self.runner.clone(), work)?;
        if let State::Open(handle) = &mut *self.state.lock() {
            handle.snapshot = None;
        }
        Ok(())
    }

    /// After an error. If this fails too, the next operation tries again.
    pub fn reopen(&self) {
        let mut state = self.state.lock();
        self.give_up(&mut state);
        let _ = self.handle(&mut state);
    }

    pub fn close(&self) {
        *self.state.lock() = State::Closed;
    }

    /// Closing the file fails the reads under way, so all but a long export get to finish.
    fn give_up(&self, state: &mut State) {
        let _alone = self.readers.try_write_for(READERS_GRACE);
        *state = State::Failed;
    }

    fn handle<'a>(&self, state: &'a mut State) -> Result<&'a mut Handle, Error> {
        if let State::Failed = state {
            *state = State::Open((self.reopen)()?);
        }
        match state {
            State::Open(handle) => Ok(handle),
            _ => Err(Error::Storage("the host is stopping".to_owned())),
        }
    }
}

pub fn open_checked(backend: impl StorageBackend) -> Result<redb::Database, OpenError> {
    if backend.len().map_err(io::Error::other)? == 0 {
        return Err(OpenError::Damaged("it is empty".to_owned()));
    }
    // Without the check, redb trusts a damaged file and may panic on it later.
    let database = redb::Builder::new()
        .set_cache_size(CACHE_BYTES)
        .set_check_integrity_on_open(true)
        .create_with_backend(backend)?;
    match stored_format(&database) {
        Ok(Some(FORMAT)) => Ok(database),
        Ok(Some(1)) => {
            let transaction = database.begin_write().map_err(io::Error::other)?;
            commit(transaction, RunnerLists::default(), |tables| tables.migrate().map(|()| true))
                .map_err(io::Error::other)?;
            Ok(database)
        }
        Ok(Some(format)) if format > FORMAT => Err(OpenError::Newer(format)),
        _ => Err(OpenError::Damaged("it holds no pegboard format version".to_owned())),
    }
}

fn stored_format(database: &redb::Database) -> Result<Option<u64>, Error> {
    Ok(database.begin_read()?.open_table(META)?.get(FORMAT_KEY)?.map(|format| format.value()))
}

/// The file appears complete or not at all, so an empty or partial one is always damage.
fn create_file(path: &Path) -> Result<(), OpenError> {
    let draft = path.with_extension("new");
    File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    initialize(&redb::Database::create(&draft)?).map_err(io::Error::other)?;
    fs::rename(&draft, path)?;
    // The folder may be as new as the file.
    for folder in std::path::absolute(path)?.ancestors().skip(1).take(2) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

pub fn initialize(database: &redb::Database) -> Result<(), Error> {
    let nobody = Actor::operator("");
    commit(database.begin_write()?, RunnerLists::default(), |tables| {
        Operation::new(tables, &nobody, Timestamp::UNIX_EPOCH).initialize().map(|()| true)
    })
}

fn commit(
    mut transaction: redb::WriteTransaction,
    runner: RunnerLists,
    work: impl FnOnce(&mut Writing) -> Result<bool, Error>,
) -> Result<(), Error> {
    let changed = work(&mut Tables::open(&&transaction, runner)?)?;
    if changed {
        // With one phase, damage to the last commit looks like a crash in the middle of it, and
        // redb would silently roll back writes that were acknowledged.
        transaction.set_two_phase_commit(true);
        transaction.commit()?;
    }
    Ok(())
}
