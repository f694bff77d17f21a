//! Random operations, with every index checked against a plain scan of a map.

use std::collections::BTreeMap;

use pollster::FutureExt;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

use super::{memory_store, names, new_task};
use crate::*;

#[derive(Clone, Debug)]
enum Operation {
    Add(NewTask),
    Edit(TaskId, TaskEdit),
    Delete(TaskId),
}

fn list() -> impl Strategy<Value = ListId> {
    select(&["inbox", "other"]).prop_map(|id| id.parse().unwrap())
}

fn tags() -> impl Strategy<Value = Vec<String>> {
    subsequence(names(&["a", "A", "b", "c"]), 0..3)
}

fn creator() -> impl Strategy<Value = String> {
    select(names(&["ann", "bob"]))
}

fn operation() -> impl Strategy<Value = Operation> {
    let id = || (1..200u64).prop_map(TaskId);
    let add =
        (list(), tags(), creator(), any::<bool>()).prop_map(|(list, tags, created_by, queued)| {
            Operation::Add(NewTask { list, tags, created_by, queued, ..new_task("t") })
        });
    let edit = (id(), option::of(list()), option::of(tags()), option::of(select(&Status::ALL)));
    let edit = edit.prop_map(|(id, list, tags, status)| {
        Operation::Edit(id, TaskEdit { list, tags, status, ..TaskEdit::default() })
    });
    prop_oneof![3 => add, 3 => edit, 1 => id().prop_map(Operation::Delete)]
}

fn filter() -> impl Strategy<Value = Filter> {
    (option::of(list()), option::of(select(&Status::ALL)), tags(), option::of(creator()))
        .prop_map(|(list, status, tags, created_by)| Filter { list, status, tags, created_by })
}

fn matches(filter: &Filter, task: &TaskHead) -> bool {
    filter.list.as_ref().is_none_or(|list| *list == task.list)
        && filter.status.is_none_or(|status| status == task.status)
        && filter.created_by.as_ref().is_none_or(|name| *name == task.created_by)
        && filter.tags.iter().all(|tag| task.tags.iter().any(|own| own.eq_ignore_ascii_case(tag)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pages_agree_with_a_scan(
        operations in collection::vec(operation(), 200..500),
        filters in collection::vec((filter(), 1..70usize), 40),
    ) {
        let store = memory_store();
        store.add_list(TaskList::named_as("other".parse().unwrap())).block_on().unwrap();
        let mut model = BTreeMap::new();
        for operation in operations {
            let written = match operation {
                Operation::Add(new) => store.add_task(new).block_on(),
                Operation::Edit(id, edit) => store.edit_task(id, edit).block_on(),
                Operation::Delete(id) => {
                    prop_assert_eq!(store.delete_task(id).block_on().is_ok(), model.remove(&id).is_some());
                    continue;
                }
            };
            model.extend(written.map(|task| (task.head.id, task.head)));
        }

        for (filter, limit) in filters {
            let expected: Vec<_> = model.values().filter(|task| matches(&filter, task)).cloned().collect();
            let mut listed: Vec<TaskHead> = Vec::new();
            loop {
                let page = store.tasks(&filter, listed.last().map(|task| task.id), limit).unwrap();
                prop_assert_eq!(page.total, expected.len() as u64);
                listed.extend(page.tasks);
                if !page.has_more {
                    break;
                }
            }
            prop_assert_eq!(listed, expected);
        }
    }
}
