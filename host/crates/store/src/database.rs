//! Owns the redb handle: creating, checking, reopening and closing the file.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use redb::{ReadableDatabase, ReadableTable};

use crate::records::FORMAT;
use crate::tables::{FORMAT_KEY, META, Snapshot, Tables, Writing};
use crate::{Error, OpenError};

const CACHE_BYTES: usize = 64 << 20;

type Opener =
    Box<dyn Fn(&redb::Builder) -> Result<redb::Database, redb::DatabaseError> + Send + Sync>;

pub struct Database {
    opener: Opener,
    state: Mutex<State>,
}

enum State {
    /// Readers share one snapshot until the next commit.
    Open(redb::Database, Option<Arc<Snapshot>>),
    /// redb refuses all work after an I/O error, until it is reopened.
    Failed,
    Closed,
}

impl Database {
    pub fn open_file(path: &Path) -> Result<Self, OpenError> {
        if !path.try_exists()? {
            create_file(path)?;
        }
        let path = path.to_owned();
        Self::open(Box::new(move |builder| builder.open(&path)))
    }

    pub fn open(opener: Opener) -> Result<Self, OpenError> {
        let state = Mutex::new(State::Open(open_checked(&opener)?, None));
        Ok(Self { opener, state })
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>, Error> {
        self.with_open(|database, shared| match shared {
            Some(snapshot) => Ok(snapshot.clone()),
            None => Ok(shared.insert(Arc::new(Tables::open(&database.begin_read()?)?)).clone()),
        })
    }

    /// Runs `work` in a transaction, and commits it durably if `work` reports a change.
    pub fn write(
        &self,
        work: impl FnOnce(&mut Writing) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let transaction = self.with_open(|database, _| Ok(database.begin_write()?))?;
        commit(transaction, work)?;
        if let State::Open(_, snapshot) = &mut *self.state.lock() {
            *snapshot = None;
        }
        Ok(())
    }

    /// Drops the handle after an error. The next operation reopens the file.
    pub fn reset(&self) {
        *self.state.lock() = State::Failed;
    }

    pub fn close(&self) {
        *self.state.lock() = State::Closed;
    }

    fn with_open<T>(
        &self,
        work: impl FnOnce(&redb::Database, &mut Option<Arc<Snapshot>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut state = self.state.lock();
        if let State::Failed = *state {
            *state = State::Open(open_checked(&self.opener)?, None);
        }
        match &mut *state {
            State::Open(database, snapshot) => work(database, snapshot),
            _ => Err(Error::Storage("the host is stopping".to_owned())),
        }
    }
}

fn open_checked(opener: &Opener) -> Result<redb::Database, OpenError> {
    // Without the check, redb trusts a damaged file and may panic on it later.
    let database =
        opener(redb::Builder::new().set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true))?;
    match stored_format(&database) {
        Ok(Some(FORMAT)) => Ok(database),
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
    initialize(&redb::Database::create(&draft)?).map_err(std::io::Error::other)?;
    fs::rename(&draft, path)?;
    // The folder may be as new as the file.
    for folder in std::path::absolute(path)?.ancestors().skip(1).take(2) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

pub fn initialize(database: &redb::Database) -> Result<(), Error> {
    commit(database.begin_write()?, |tables| tables.initialize().map(|()| true))
}

fn commit(
    mut transaction: redb::WriteTransaction,
    work: impl FnOnce(&mut Writing) -> Result<bool, Error>,
) -> Result<(), Error> {
    let changed = work(&mut Tables::open(&&transaction)?)?;
    if changed {
        // With one phase, damage to the last commit looks like a crash in the middle of it, and
        // redb would silently roll back writes that were acknowledged.
        transaction.set_two_phase_commit(true);
        transaction.commit()?;
    }
    Ok(())
}
