use pollster::FutureExt;
use redb::StorageBackend;

use super::{actor, add, link, memory_store, new_task, storage_cost};
use crate::records::encode;
use crate::tables::{Detail, LAST_TASK_KEY, Writing};
use crate::*;

fn filled_store() -> Store {
    let store = memory_store();
    store.add_tasks(actor(1), vec![new_task("filed"); 130]).block_on().unwrap();
    add(&store, NewTask { depends_on: vec![link(1)], ..new_task("fresh") }).unwrap();
    store.add_comment(actor(1), TaskId(2), "filed again".into()).block_on().unwrap();
    let writes = [(b"key".to_vec(), Some(b"value".to_vec()))].into();
    store.write_storage("p/p".into(), writes, 8).block_on().unwrap();
    store
}

#[test]
fn each_kind_of_fault_is_named() {
    const JUNK: &[u8] = &[9];
    type Damage = fn(&mut Writing) -> Result<(), redb::StorageError>;
    let cases: [(&str, Damage); 20] = [
        ("T-3 is unreadable", |it| it.heads.insert(3, JUNK).map(drop)),
        ("T-2 is unreadable", |it| {
            it.details.insert(Detail::Comment.key(TaskId(2), 1), JUNK).map(drop)
        }),
        ("the history of T-3", |it| {
            it.details.insert(Detail::Event.key(TaskId(3), 1), JUNK).map(drop)
        }),
        ("T-2 has lost", |it| it.details.remove(Detail::Comment.key(TaskId(2), 1)).map(drop)),
        ("T-131 is invalid", |it| it.heads.remove(1).map(drop)),
        ("only parts of T-3", |it| it.heads.remove(3).map(drop)),
        ("T-1 is in a list that is gone", |it| it.lists.remove("inbox").map(drop)),
        ("T-131 has an id", |it| it.meta.insert(LAST_TASK_KEY, 130).map(drop)),
        ("the tag \"t\"", |it| it.tags.insert("t", JUNK).map(drop)),
        ("the run 1", |it| it.runs.insert(1, JUNK).map(drop)),
        ("the schedule \"s\"", |it| it.schedules.insert("s", JUNK).map(drop)),
        ("the note 1", |it| it.inbox.insert(1, JUNK).map(drop)),
        ("the index is wrong about T-131", |it| it.index.retain(|(set, _), _| set[0] != b'D')),
        ("wrong totals", |it| it.index.retain(|(_, block), _| block != u64::MAX)),
        ("the index is wrong about T-4", |it| it.leases.insert((i64::MAX >> 20, 4), ()).map(drop)),
        ("the index is wrong about T-5", |it| it.rushed.insert(1, 5).map(drop)),
        ("the search index is wrong about T-131", |it| it.unmerged.remove(131).map(drop)),
        ("the search index is wrong about T-1;", |it| it.words.retain(|_, _| false)),
        ("out of order", |it| {
            it.words.insert(&b"a\0\0\0\0\0\0\0\0\x01"[..], &*encode(&vec![2u64]).unwrap()).map(drop)
        }),
        ("stores 8 bytes but is charged 9", |it| it.storage_used.insert("p/p", 9).map(drop)),
    ];
    assert_eq!(filled_store().check(storage_cost).unwrap().faults, [""; 0]);
    for (expected, damage) in cases {
        let store = filled_store();
        store.database.write(|tables| Ok(damage(tables).map(|()| true)?)).unwrap();

        let faults = store.check(storage_cost).unwrap().faults;

        assert!(faults.iter().any(|it| it.contains(expected)), "{expected}: {faults:?}");
    }
}

#[test]
fn an_image_stays_as_it_was_while_the_file_changes() {
    let images = image::Images::default();
    let file = images.watch(redb::backends::InMemoryBackend::new());
    let before: Vec<u8> = (0..20_000).map(|at| (at % 251) as u8).collect();
    file.set_len(20_000).unwrap();
    file.write(0, &before).unwrap();
    let image = images.take().unwrap();

    file.write(4090, &[0; 10]).unwrap();
    file.set_len(13_000).unwrap();
    file.set_len(30_000).unwrap();
    file.write(19_000, &[1; 5000]).unwrap();

    let mut seen = vec![0; 19_999];
    image.read(1, &mut seen).unwrap();
    assert!(seen == before[1..] && image.len().unwrap() == 20_000);
}

#[test]
fn checks_during_writes_find_nothing() {
    let store = filled_store();
    std::thread::scope(|scope| {
        let writing = scope.spawn(|| {
            for id in 3..60 {
                add(&store, new_task("more")).unwrap();
                store.delete_task(actor(1), TaskId(id)).block_on().unwrap();
            }
        });
        while {
            super::assert_indexes_agree(&store);
            !writing.is_finished()
        } {}
    });
}
