//! Random operations on the store and on a plain map, which must agree on what is refused, on
//! every task, and on every listing.

use std::collections::{BTreeMap, BTreeSet};

use pollster::FutureExt;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use proptest::{collection, option};

use super::{actor, add, assert_indexes_agree, edit, link, memory_store, names, new_task};
use crate::*;

#[derive(Clone, Debug, PartialEq)]
struct Plain {
    list: ListId,
    title: String,
    status: Status,
    priority: Priority,
    tags: Vec<String>,
    depends_on: Vec<u64>,
    parent: Option<u64>,
}

#[derive(Default)]
struct Model {
    tasks: BTreeMap<u64, Plain>,
    comments: BTreeMap<u64, String>,
    last: u64,
}

#[derive(Clone, Debug)]
enum Operation {
    Add(Fields),
    Replace(Index, Fields),
    SetStatus(Index, Status),
    Comment(Index, String),
    Delete(Index),
    Claim(Option<ListId>, Vec<String>),
    Finish(Index, Status),
    Cancel(Index),
}

type Fields = (ListId, String, Priority, Vec<String>, Vec<Index>, Option<Index>);

fn list() -> impl Strategy<Value = ListId> {
    select(&["inbox", "other"]).prop_map(|id| id.parse().unwrap())
}

fn tags() -> impl Strategy<Value = Vec<String>> {
    subsequence(names(&["a", "b", "c"]), 0..3)
}

fn words() -> impl Strategy<Value = String> {
    subsequence(names(&["ant", "anthem", "bee", "beetle", "cat", "dog"]), 1..3)
        .prop_map(|words| words.join(" "))
}

fn operation() -> impl Strategy<Value = Operation> {
    let (id, status) = (any::<Index>, || select(&Status::ALL));
    let fields = || {
        (
            list(),
            words(),
            select(&Priority::ALL),
            tags(),
            collection::vec(id(), 0..3),
            option::weighted(0.3, id()),
        )
    };
    prop_oneof![
        5 => fields().prop_map(Operation::Add),
        3 => (id(), fields()).prop_map(|(id, fields)| Operation::Replace(id, fields)),
        3 => (id(), status()).prop_map(|(id, status)| Operation::SetStatus(id, status)),
        2 => (id(), words()).prop_map(|(id, text)| Operation::Comment(id, text)),
        1 => id().prop_map(Operation::Delete),
        1 => (option::of(list()), tags()).prop_map(|(list, tags)| Operation::Claim(list, tags)),
        2 => (id(), status()).prop_map(|(id, status)| Operation::Finish(id, status)),
        1 => id().prop_map(Operation::Cancel),
    ]
}

fn filter() -> impl Strategy<Value = (Filter, Option<Index>)> {
    let query = option::weighted(0.4, select(names(&["an", "anthem", "bee cat", "d", "zebra"])));
    let parts = (
        option::of(list()),
        option::weighted(0.3, select(&Status::ALL)),
        tags(),
        query,
        option::of(any::<bool>()),
    );
    let filter = parts.prop_map(|(list, status, tags, query, ready)| Filter {
        list,
        status,
        tags,
        query,
        ready,
        ..Filter::default()
    });
    (filter, option::weighted(0.1, any::<Index>()))
}

impl Model {
    /// It may have been deleted, or be the next to come.
    fn pick(&self, index: Index) -> u64 {
        index.index(self.last as usize + 1) as u64 + 1
    }

    fn plain(
        &self,
        (list, title, priority, tags, depends_on, parent): Fields,
        status: Status,
    ) -> Plain {
        let depends_on = depends_on
            .into_iter()
            .map(|it| self.pick(it))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        Plain {
            list,
            title,
            status,
            priority,
            tags,
            depends_on,
            parent: parent.map(|it| self.pick(it)),
        }
    }

    fn children(&self, id: u64) -> impl Iterator<Item = u64> {
        self.tasks.iter().filter(move |(_, task)| task.parent == Some(id)).map(|(id, _)| *id)
    }

    fn is_ready(&self, id: u64) -> bool {
        self.tasks[&id].status == Status::Queued
            && self.tasks[&id].depends_on.iter().all(|it| self.tasks[it].status == Status::Done)
            && self.children(id).all(|it| {
                matches!(self.tasks[&it].status, Status::Done | Status::Failed | Status::Cancelled)
            })
    }

    /// Unless a link leads nowhere or in a circle.
    fn try_put(&mut self, id: u64, task: Plain) -> bool {
        if !task.depends_on.iter().chain(&task.parent).all(|it| self.tasks.contains_key(it)) {
            return false;
        }
        let before = self.tasks.insert(id, task);
        let (mut reached, mut frontier) = (BTreeSet::new(), vec![id]);
        while let Some(from) = frontier.pop() {
            frontier.extend(
                self.tasks[&from]
                    .depends_on
                    .iter()
                    .copied()
                    .chain(self.children(from))
                    .filter(|it| reached.insert(*it)),
            );
        }
        if reached.contains(&id) {
            self.tasks.remove(&id);
            self.tasks.extend(before.map(|task| (id, task)));
        }
        !reached.contains(&id)
    }

    fn set_status_if(&mut self, id: u64, status: Status, allowed: impl Fn(Status) -> bool) -> bool {
        self.tasks
            .get_mut(&id)
            .filter(|task| allowed(task.status))
            .map(|task| task.status = status)
            .is_some()
    }

    fn is_idle(&self, id: u64) -> bool {
        self.tasks.get(&id).is_some_and(|task| task.status != Status::Running)
    }

    fn list(&self, filter: &Filter) -> Vec<u64> {
        let matches = self.tasks.iter().filter(|(id, task)| {
            let text =
                format!(" {}{}", task.title, self.comments.get(id).map_or("", String::as_str));
            filter.list.as_ref().is_none_or(|list| *list == task.list)
                && filter.status.is_none_or(|status| status == task.status)
                && filter.parent.is_none_or(|parent| Some(parent.0) == task.parent)
                && filter.ready.is_none_or(|ready| ready == self.is_ready(**id))
                && filter.tags.iter().all(|tag| task.tags.contains(tag))
                && filter
                    .query
                    .iter()
                    .flat_map(|it| it.split(' '))
                    .all(|word| text.contains(&format!(" {word}")))
        });
        let mut ids: Vec<_> = matches.map(|(id, _)| *id).collect();
        ids.sort_by_key(|id| (filter.ready == Some(true)).then_some(self.tasks[id].priority));
        ids
    }

    /// Whether the store and the model accepted it.
    fn apply(&mut self, store: &Store, operation: Operation) -> (bool, bool) {
        match operation {
            Operation::Add(fields) => {
                let task = self.plain(fields, Status::Queued);
                let Plain { list, title, priority, tags, depends_on, parent, .. } = task.clone();
                let (depends_on, parent) =
                    (depends_on.into_iter().map(link).collect(), parent.map(link));
                let added = self.try_put(self.last + 1, task);
                self.last += u64::from(added);
                (
                    add(
                        store,
                        NewTask { list, priority, tags, depends_on, parent, ..new_task(&title) },
                    )
                    .is_ok(),
                    added,
                )
            }
            Operation::Replace(id, fields) => {
                let id = self.pick(id);
                let task = self
                    .plain(fields, self.tasks.get(&id).map_or(Status::Manual, |task| task.status));
                let change = TaskEdit {
                    list: Some(task.list.clone()),
                    title: Some(task.title.clone()),
                    priority: Some(task.priority),
                    tags: Some(task.tags.clone()),
                    depends_on: Some(task.depends_on.iter().copied().map(TaskId).collect()),
                    parent: Some(task.parent.map(TaskId)),
                    ..TaskEdit::default()
                };
                (edit(store, id, change).is_ok(), self.is_idle(id) && self.try_put(id, task))
            }
            Operation::SetStatus(id, status) => {
                let (id, change) =
                    (self.pick(id), TaskEdit { status: Some(status), ..TaskEdit::default() });
                (
                    edit(store, id, change).is_ok(),
                    self.set_status_if(id, status, |was| {
                        was != Status::Running && status != Status::Running
                    }),
                )
            }
            Operation::Comment(id, text) => {
                let id = self.pick(id);
                if self.tasks.contains_key(&id) {
                    *self.comments.entry(id).or_default() += &format!(" {text}");
                }
                (
                    store.add_comment(actor(1), TaskId(id), text).block_on().is_ok(),
                    self.tasks.contains_key(&id),
                )
            }
            Operation::Delete(id) => {
                let id = self.pick(id);
                let allowed = self.is_idle(id) && self.children(id).next().is_none();
                if allowed {
                    self.tasks.remove(&id);
                    self.tasks.values_mut().for_each(|task| task.depends_on.retain(|it| *it != id));
                }
                (store.delete_task(actor(1), TaskId(id)).block_on().is_ok(), allowed)
            }
            Operation::Claim(list, tags) => {
                let first = self
                    .list(&Filter {
                        list: list.clone(),
                        tags: tags.clone(),
                        ready: Some(true),
                        ..Filter::default()
                    })
                    .first()
                    .copied();
                let request = ClaimRequest {
                    wanted: Wanted::Next { list, tags },
                    lease_seconds: None,
                    secret: 1,
                };
                let outcome = store.claim_task(actor(1), request).block_on().unwrap();
                (
                    matches!(outcome, ClaimOutcome::Claimed(_)),
                    first.is_some_and(|id| self.set_status_if(id, Status::Running, |_| true)),
                )
            }
            Operation::Finish(id, status) => {
                let (id, finish) = (self.pick(id), Finish { claim: None, status, result: None });
                let is_final = matches!(status, Status::Done | Status::Failed | Status::Queued);
                (
                    store.finish_task(Actor::operator("o"), TaskId(id), finish).block_on().is_ok(),
                    self.set_status_if(id, status, |_| is_final),
                )
            }
            Operation::Cancel(id) => {
                let id = self.pick(id);
                (
                    store.cancel_task(actor(1), TaskId(id)).block_on().is_ok(),
                    self.set_status_if(id, Status::Cancelled, |was| was != Status::Done),
                )
            }
        }
    }
}

fn all_pages(store: &Store, filter: &Filter, limit: usize) -> Vec<TaskHead> {
    let (mut heads, mut cursor) = (Vec::new(), None);
    loop {
        let page = store.read().unwrap().page(filter, cursor, limit).unwrap();
        cursor = page.rows.last().map(|row| row.cursor);
        heads.extend(page.rows.into_iter().map(|row| row.head));
        if !page.has_more {
            assert_eq!(page.total, heads.len() as u64);
            return heads;
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_store_agrees_with_a_plain_model(
        operations in collection::vec(operation(), 300..700),
        filters in collection::vec((filter(), 1..70usize), 60),
    ) {
        let (store, mut model) = (memory_store(), Model::default());
        store.add_list(actor(1), TaskList::named_as("other".parse().unwrap())).block_on().unwrap();
        for operation in operations {
            let (by_store, by_model) = model.apply(&store, operation.clone());
            prop_assert_eq!(by_store, by_model, "{:?}", operation);
        }

        let stored = all_pages(&store, &Filter::default(), 500).into_iter().map(|head| {
            let TaskHead { id, list, title, status, priority, tags, depends_on, parent, .. } = head;
            let (depends_on, parent) = (depends_on.iter().map(|id| id.0).collect(), parent.map(|id| id.0));
            (id.0, Plain { list, title, status, priority, tags, depends_on, parent })
        });
        prop_assert_eq!(&stored.collect::<BTreeMap<_, _>>(), &model.tasks);
        for ((mut filter, parent), limit) in filters {
            filter.parent = parent.map(|it| model.pick(it)).filter(|id| model.tasks.contains_key(id)).map(TaskId);
            let listed: Vec<_> = all_pages(&store, &filter, limit).iter().map(|head| head.id.0).collect();
            prop_assert_eq!(listed, model.list(&filter), "{:?}", filter);
        }
        assert_indexes_agree(&store);
    }
}
