mod model;
mod opening;
mod rules;

use pollster::FutureExt;

use crate::database::{Database, initialize};
use crate::*;

fn memory_store() -> Store {
    let database = Database::open(Box::new(|builder| {
        let database = builder.create_with_backend(redb::backends::InMemoryBackend::new())?;
        initialize(&database).unwrap();
        Ok(database)
    }));
    Store::start(database.unwrap()).unwrap()
}

fn new_task(title: &str) -> NewTask {
    NewTask {
        list: ListId::inbox(),
        title: title.to_owned(),
        created_by: "tester".to_owned(),
        description: String::new(),
        queued: false,
        tags: Vec::new(),
        commit_type: None,
        priority: Priority::default(),
    }
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

#[test]
fn a_refusal_does_not_fail_the_writes_around_it() {
    let store = memory_store();
    let pending: Vec<_> =
        (0..200).map(|n| store.add_task(new_task(if n % 2 == 0 { "ok" } else { " " }))).collect();

    let ids: Vec<_> =
        pending.into_iter().filter_map(|it| it.block_on().ok()).map(|it| it.head.id.0).collect();

    assert_eq!(ids, (1..=100).collect::<Vec<_>>());
}

#[test]
fn only_intersections_stop_counting_at_ten_thousand() {
    let store = memory_store();
    let tagged = || NewTask { tags: names(&["bulk"]), ..new_task("one of many") };
    let pending: Vec<_> = (0..10_001).map(|_| store.add_task(tagged())).collect();
    pending.into_iter().for_each(|it| drop(it.block_on().unwrap()));
    let total = |filter: &Filter| {
        store.tasks(filter, None, 1).map(|it| (it.total, it.total_capped)).unwrap()
    };
    let scope =
        Filter { list: Some(ListId::inbox()), status: Some(Status::Manual), ..Filter::default() };
    let intersection = Filter { tags: names(&["bulk"]), ..scope.clone() };

    assert_eq!(total(&scope), (10_001, false));
    assert_eq!(total(&intersection), (10_000, true));
    store.delete_task(TaskId(7)).block_on().unwrap();
    assert_eq!(total(&intersection), (10_000, false));
}
