mod checkup;
mod crashes;
mod model;
mod opening;
mod rules;
mod search;

use pollster::FutureExt;

use crate::database::Database;
use crate::*;

fn memory_store() -> Store {
    let disk = crashes::Disk::formatted();
    Store::start(Database::open(move || Ok(disk.clone())).unwrap(), drop).unwrap()
}

fn actor(id: u64) -> Actor {
    Actor {
        name: format!("agent-{id}"),
        id,
        role: Role::Connection,
        reach: Default::default(),
        depth: 0,
    }
}

fn new_task(title: &str) -> NewTask {
    NewTask {
        list: ListId::inbox(),
        title: title.to_owned(),
        created_by: None,
        description: String::new(),
        queued: true,
        tags: Vec::new(),
        commit_type: None,
        priority: Priority::default(),
        depends_on: Vec::new(),
        parent: None,
        request_key: None,
        reference: None,
    }
}

fn add(store: &Store, new: NewTask) -> Result<Task, Error> {
    Ok(store.add_tasks(actor(1), vec![new]).block_on()?.remove(0))
}

fn edit(store: &Store, id: u64, edit: TaskEdit) -> Result<Task, Error> {
    store.edit_task(actor(1), TaskId(id), edit).block_on()
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

fn link(id: u64) -> Link {
    Link(id.to_string())
}

fn ids(page: &Page) -> Vec<u64> {
    page.rows.iter().map(|row| row.head.id.0).collect()
}

fn storage_cost(key: &[u8], value: &[u8]) -> u64 {
    (key.len() + value.len()) as u64
}

#[track_caller]
fn assert_indexes_agree(store: &Store) {
    assert_eq!(store.check(storage_cost).unwrap().faults, [""; 0]);
}

#[test]
fn a_refusal_does_not_fail_the_writes_around_it() {
    let store = memory_store();
    let pending: Vec<_> = (0..200)
        .map(|n| store.add_tasks(actor(1), vec![new_task(if n % 2 == 0 { "ok" } else { " " })]))
        .collect();

    let ids: Vec<_> =
        pending.into_iter().filter_map(|it| it.block_on().ok()).map(|it| it[0].head.id.0).collect();

    assert_eq!(ids, (1..=100).collect::<Vec<_>>());
}

#[test]
fn only_intersections_stop_counting_at_ten_thousand() {
    let store = memory_store();
    for size in [1000; 10].into_iter().chain([1]) {
        store
            .add_tasks(
                actor(1),
                vec![NewTask { tags: names(&["bulk"]), ..new_task("one of many") }; size],
            )
            .block_on()
            .unwrap();
    }
    let total = |filter: &Filter| {
        store.read().unwrap().page(filter, None, 1).map(|it| (it.total, it.total_capped)).unwrap()
    };
    let scope =
        Filter { list: Some(ListId::inbox()), status: Some(Status::Queued), ..Filter::default() };
    let intersection =
        Filter { tags: names(&["bulk"]), query: Some("man".into()), ..scope.clone() };

    assert_eq!([total(&scope), total(&intersection)], [(10_001, false), (10_000, true)]);
    store.delete_task(actor(1), TaskId(7)).block_on().unwrap();
    assert_eq!(total(&intersection), (10_000, false));
}

#[test]
fn a_cursor_over_ready_tasks_is_not_misled_by_changes_of_priority() {
    let store = memory_store();
    store.add_tasks(actor(1), vec![new_task("t"); 6]).block_on().unwrap();
    let page = |after| {
        store
            .read()
            .unwrap()
            .page(&Filter { ready: Some(true), ..Filter::default() }, after, 3)
            .unwrap()
    };
    let first = page(None);

    for (id, priority) in [(1, 4), (5, 0), (5, 1)] {
        edit(&store, id, TaskEdit { priority: Some(Priority(priority)), ..TaskEdit::default() })
            .unwrap();
    }

    let second = page(Some(first.rows[2].cursor.to_string().parse().unwrap()));
    assert_eq!((ids(&first), ids(&second), second.has_more), (vec![1, 2, 3], vec![4, 5, 6], false));
    assert_eq!(ids(&page(None)), [5, 2, 3]);
}

#[test]
fn a_cycle_through_a_very_long_chain_is_found_and_shown_in_short() {
    let store = memory_store();
    for first in (0..20_000).step_by(1000) {
        let step = |n: u64| NewTask {
            reference: Some(format!("r{n}")),
            depends_on: (n > 0)
                .then(|| if n == first { link(n) } else { Link(format!("r{}", n - 1)) })
                .into_iter()
                .collect(),
            ..new_task("t")
        };
        store.add_tasks(actor(1), (first..first + 1000).map(step).collect()).block_on().unwrap();
    }

    let refusal =
        edit(&store, 1, TaskEdit { depends_on: Some(vec![TaskId(20_000)]), ..TaskEdit::default() })
            .unwrap_err()
            .to_string();

    assert!(
        refusal.contains("T-1 → T-20000 → T-19999")
            && refusal.contains("T-2 → T-1;")
            && refusal.len() < 2000,
        "{refusal}"
    );
}

#[test]
fn history_keeps_its_latest_steps() {
    let store = memory_store();
    add(&store, new_task("0")).unwrap();
    (1..=250).for_each(|n| {
        drop(
            edit(&store, 1, TaskEdit { title: Some(n.to_string()), ..TaskEdit::default() })
                .unwrap(),
        )
    });

    let versions: Vec<_> = store
        .read()
        .unwrap()
        .history(TaskId(1), 0..=u64::MAX)
        .unwrap()
        .map(|it| it.unwrap().version)
        .collect();

    assert_eq!(versions, (52..=251).collect::<Vec<_>>());
}

#[test]
fn imported_and_restored_tasks_are_unvetted_until_someone_queues_them() {
    let (origin, store) = (memory_store(), memory_store());
    add(&origin, new_task("t")).unwrap();
    let shipment = tempfile::tempfile().unwrap();
    origin.read().unwrap().export(&shipment).unwrap();
    let is_unvetted = || store.read().unwrap().task(TaskId(1)).unwrap().head.unvetted;

    store
        .import(actor(1), Import { shipment, dry_run: false, progress: Box::new(drop) })
        .block_on()
        .unwrap();
    edit(&store, 1, TaskEdit { title: Some("u".into()), ..TaskEdit::default() }).unwrap();
    assert!(is_unvetted());
    edit(&store, 1, TaskEdit { status: Some(Status::Queued), ..TaskEdit::default() }).unwrap();
    assert!(!is_unvetted());
    store.mark_restored(actor(1), TaskId(9)).block_on().unwrap();
    assert!(is_unvetted());
    assert_eq!(add(&store, new_task("t")).unwrap().head.id, TaskId(10));
}
