use std::fs;
use std::path::{Path, PathBuf};

use redb::{ReadableDatabase, ReadableTableMetadata, TableDefinition};

use super::{add, new_task};
use crate::tables::{FORMAT_KEY, META};
use crate::*;

fn file_with_tasks(folder: &Path) -> PathBuf {
    let path = folder.join("store.redb");
    let store = Store::open(&path, drop).unwrap();
    for number in 0..50 {
        add(&store, new_task(&format!("findable title {number}"))).unwrap();
    }
    path
}

#[test]
fn a_newer_format_is_refused_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = file_with_tasks(folder.path());
    let write = redb::Database::open(&path).unwrap();
    let transaction = write.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert(FORMAT_KEY, 99).unwrap();
    transaction.commit().unwrap();
    drop(write);

    assert!(matches!(Store::open(&path, drop), Err(OpenError::Newer(99))));

    let database = redb::Database::open(&path).unwrap();
    let heads =
        database.begin_read().unwrap().open_table(TableDefinition::<u64, &[u8]>::new("heads"));
    assert_eq!(heads.unwrap().len().unwrap(), 50);
}

#[test]
fn damage_of_any_kind_is_refused_and_the_file_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let path = file_with_tasks(folder.path());
    let whole = fs::read(&path).unwrap();
    let mut flipped = whole.clone();
    for at in (0..whole.len()).filter(|at| whole[*at..].starts_with(b"findable title 7")) {
        flipped[at] ^= 1;
    }
    let mut headless = whole.clone();
    headless[..512].fill(0);
    let cases = [
        ("flipped bit", flipped),
        ("no header", headless),
        ("cut short", whole[..whole.len() / 2].to_vec()),
        ("a few bytes", whole[..100].to_vec()),
        ("empty", Vec::new()),
    ];
    for (kind, damaged) in cases {
        fs::write(&path, &damaged).unwrap();

        let error = Store::open(&path, drop).err();

        assert!(matches!(error, Some(OpenError::Damaged(_))), "{kind}: {error:?}");
        assert!(fs::read(&path).unwrap() == damaged, "{kind}: the file changed");
    }
}

#[test]
fn a_file_of_format_1_opens_whole_and_its_tasks_can_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = file_with_tasks(folder.path());
    let store = Store::open(&path, drop).unwrap();
    let task = NewTask { queued: true, tags: vec!["agent".into()], ..new_task("waiting") };
    let task = add(&store, task).unwrap();
    drop(store);
    let database = redb::Database::open(&path).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert(FORMAT_KEY, 1).unwrap();
    let index = TableDefinition::<(&[u8], u64), u64>::new("index");
    transaction.open_table(index).unwrap().retain(|(facet, _), _| facet[0] != b'L').unwrap();
    for name in ["runs", "rushed", "schedules", "inbox"] {
        assert!(transaction.delete_table(TableDefinition::<(), ()>::new(name)).unwrap());
    }
    transaction.commit().unwrap();
    drop(database);

    let store = Store::open(&path, drop).unwrap();

    let launch = Launch { runtime: "r".into(), profile: "p".into(), is_open: true };
    assert!(store.read().unwrap().has_task_to_run(&[(ListId::inbox(), launch)].into()).unwrap());
    assert_eq!(store.read().unwrap().task(task.head.id), Ok(task));
    super::assert_indexes_agree(&store);
}
