//! A disk that fails, fills up or loses power at a random point.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use pollster::FutureExt;
use redb::{BackendError, StorageBackend};

use super::{actor, assert_indexes_agree, names, new_task};
use crate::database::{Database, initialize};
use crate::*;

const SECTOR: usize = 512;

#[derive(Clone, Debug, Default)]
pub struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug, Default)]
struct Platter {
    /// What reads see.
    bytes: Vec<u8>,
    /// For each write since the last sync, its offset and what it replaced.
    unsynced: Vec<(usize, Vec<u8>)>,
    /// Writes and syncs that will still succeed.
    healthy_for: Option<u32>,
}

impl Disk {
    pub fn formatted() -> Self {
        let disk = Self::default();
        initialize(&redb::Builder::new().create_with_backend(disk.clone()).unwrap()).unwrap();
        disk
    }

    fn open(&self) -> Store {
        let disk = self.clone();
        Store::start(Database::open(move || Ok(disk.clone())).unwrap(), drop).unwrap()
    }

    fn fail_after(&self, steps: Option<u32>) {
        self.0.lock().healthy_for = steps;
    }

    /// Each sector of an unsynced write may or may not have arrived.
    fn lose_power(&self, random: &mut fastrand::Rng) {
        let Platter { bytes, unsynced, healthy_for } = &mut *self.0.lock();
        for (offset, before) in unsynced.drain(..).rev() {
            for (index, sector) in before.chunks(SECTOR).enumerate().filter(|_| random.u8(..4) == 0)
            {
                let at = offset + index * SECTOR;
                bytes
                    .get_mut(at..at + sector.len())
                    .into_iter()
                    .for_each(|bytes| bytes.copy_from_slice(sector));
            }
        }
        *healthy_for = None;
    }

    fn change(&self, change: impl FnOnce(&mut Platter)) -> Result<(), BackendError> {
        let mut platter = self.0.lock();
        if let Some(left) = &mut platter.healthy_for {
            *left = left.checked_sub(1).ok_or(io::Error::from(io::ErrorKind::StorageFull))?;
        }
        change(&mut platter);
        Ok(())
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().bytes.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        out.copy_from_slice(&self.0.lock().bytes[offset as usize..][..out.len()]);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.change(|platter| platter.bytes.resize(length as usize, 0))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.change(|platter| platter.unsynced.clear())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change(|Platter { bytes, unsynced, .. }| {
            let target = &mut bytes[offset as usize..][..data.len()];
            unsynced.push((offset as usize, target.to_vec()));
            target.copy_from_slice(data);
        })
    }
}

/// Three linked tasks, so that half of a write would show.
fn plan(number: u32) -> Vec<NewTask> {
    let task = |name: &str| NewTask {
        reference: Some(name.into()),
        tags: names(&[name]),
        ..new_task(&format!("plan{number} {name}"))
    };
    let second = NewTask {
        depends_on: vec![Link("a".into())],
        description: "text ".repeat(number as usize % 2000),
        ..task("b")
    };
    vec![task("a"), second, NewTask { parent: Some(Link("b".into())), ..task("c") }]
}

/// Writes in small groups until one fails, and returns that error.
fn write_until_failure(
    store: &Store,
    random: &mut fastrand::Rng,
    acknowledged: &mut Vec<Task>,
) -> Error {
    loop {
        let pending: Vec<_> =
            (0..random.u8(1..4)).map(|_| store.add_tasks(actor(1), plan(random.u32(..)))).collect();
        let outcomes: Vec<_> = pending.into_iter().map(FutureExt::block_on).collect();
        acknowledged.extend(outcomes.iter().flatten().flatten().cloned());
        if let Some(error) = outcomes.into_iter().find_map(Result::err) {
            return error;
        }
    }
}

fn assert_whole(store: &Store, acknowledged: &[Task]) {
    let reader = store.read().unwrap();
    acknowledged.iter().for_each(|task| assert_eq!(&reader.task(task.head.id).unwrap(), task));
    let total = reader.page(&Filter::default(), None, 1).unwrap().total;
    assert_eq!((total % 3, total), (0, reader.last_id().unwrap().0));
    assert_indexes_agree(store);
}

#[test]
fn every_acknowledged_write_survives_a_loss_of_power_and_no_half_of_another() {
    for seed in 0..8 {
        let (mut random, disk, mut acknowledged) =
            (fastrand::Rng::with_seed(seed), Disk::formatted(), Vec::new());
        for _ in 0..8 {
            let store = disk.open();
            assert_whole(&store, &acknowledged);
            disk.fail_after(Some(random.u32(..120)));
            write_until_failure(&store, &mut random, &mut acknowledged);
            drop(store);
            disk.lose_power(&mut random);
        }
        assert_whole(&disk.open(), &acknowledged);
        assert!(!acknowledged.is_empty());
    }
}

#[test]
fn on_a_full_disk_reads_go_on_and_writes_resume_once_there_is_room() {
    let (mut random, disk, mut acknowledged) =
        (fastrand::Rng::with_seed(1), Disk::formatted(), Vec::new());
    let store = disk.open();
    for _ in 0..20 {
        disk.fail_after(Some(random.u32(..120)));
        let first = write_until_failure(&store, &mut random, &mut acknowledged);
        let second = store.add_tasks(actor(1), plan(0)).block_on().unwrap_err();

        assert!(
            matches!((&first, &second), (Error::OutcomeUnknown(_), Error::Unwritable(_))),
            "{first}; {second}"
        );
        assert_whole(&store, &acknowledged);

        disk.fail_after(None);
        acknowledged.extend(store.add_tasks(actor(1), plan(0)).block_on().unwrap());
    }
    disk.fail_after(Some(0));
    drop(store);
    assert_whole(&disk.open(), &acknowledged);
}
