//! Finds cycles among tasks. A task waits for its dependencies, and a parent for its subtasks.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::index::Facet;
use crate::tables::{Tables, Transaction};
use crate::{Error, TaskHead, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub waiter: TaskId,
    pub awaited: TaskId,
    /// `awaited` is a subtask, not a dependency.
    pub is_subtask: bool,
}

impl Edge {
    /// The edges that a task's own fields make.
    pub fn all_of(task: &TaskHead) -> impl Iterator<Item = Self> {
        let dependencies = task.depends_on.iter().map(|&awaited| Self {
            waiter: task.id,
            awaited,
            is_subtask: false,
        });
        dependencies.chain(task.parent.map(|waiter| Self {
            waiter,
            awaited: task.id,
            is_subtask: true,
        }))
    }
}

/// Each edge starts where the one before it ends.
pub struct Cycle(pub Vec<Edge>);

impl Cycle {
    /// Such as "T-1 → T-2 (subtask) → T-1".
    pub fn describe<N: fmt::Display>(&self, name: impl Fn(TaskId) -> N) -> String {
        const SHOWN: usize = 50;
        let mut path = self.0.first().map(|edge| name(edge.waiter).to_string()).unwrap_or_default();
        for (step, edge) in self.0.iter().enumerate() {
            if step < SHOWN || step + SHOWN >= self.0.len() {
                path += &format!(
                    " → {}{}",
                    name(edge.awaited),
                    if edge.is_subtask { " (subtask)" } else { "" }
                );
            } else if step == SHOWN {
                path += &format!(" → … {} more", self.0.len() - 2 * SHOWN);
            }
        }
        path
    }
}

/// The stored graph, as it would be with some edges added and others removed.
pub struct Proposal<'a, T: Transaction> {
    tables: &'a Tables<T>,
    /// For each direction, the added edges by the task that they are followed from.
    added: [HashMap<TaskId, Vec<Edge>>; 2],
    roots: Vec<TaskId>,
    pub removed: HashSet<Edge>,
    pub steps_taken: usize,
    /// For each direction, tasks from which no cycle can be reached.
    cleared: [HashSet<TaskId>; 2],
}

#[derive(Clone, Copy)]
enum Direction {
    ToAwaited,
    ToWaiters,
}

impl Direction {
    fn ends(self, edge: Edge) -> (TaskId, TaskId) {
        match self {
            Self::ToAwaited => (edge.waiter, edge.awaited),
            Self::ToWaiters => (edge.awaited, edge.waiter),
        }
    }
}

enum Search {
    Found(Cycle),
    Clear,
    OutOfSteps,
}

impl<'a, T: Transaction> Proposal<'a, T> {
    pub fn new(tables: &'a Tables<T>, edges: impl IntoIterator<Item = Edge>) -> Self {
        let (mut added, mut roots): ([HashMap<_, Vec<_>>; 2], _) = (Default::default(), Vec::new());
        for edge in edges {
            roots.push(edge.waiter);
            for direction in [Direction::ToAwaited, Direction::ToWaiters] {
                added[direction as usize].entry(direction.ends(edge).0).or_default().push(edge);
            }
        }
        roots.dedup();
        roots.reverse();
        Self {
            tables,
            added,
            roots,
            removed: HashSet::new(),
            steps_taken: 0,
            cleared: Default::default(),
        }
    }

    /// The next search starts here, since further cycles are often close by.
    pub fn cut(&mut self, edge: Edge) {
        self.removed.insert(edge);
        self.roots.extend([edge.awaited, edge.waiter]);
    }

    pub fn adds(&self, edge: Edge) -> bool {
        self.added[0].get(&edge.waiter).is_some_and(|edges| edges.contains(&edge))
    }

    /// A new cycle passes through an added edge, and can be found from there in either direction.
    /// One is often a long chain and the other empty, so they take turns with growing patience.
    pub fn find_cycle(&mut self) -> Result<Option<Cycle>, Error> {
        while let Some(&root) = self.roots.last() {
            let mut steps = 16;
            'root: while !self.cleared.iter().any(|cleared| cleared.contains(&root)) {
                for direction in [Direction::ToAwaited, Direction::ToWaiters] {
                    match self.search(root, direction, steps)? {
                        Search::Found(cycle) => return Ok(Some(cycle)),
                        Search::Clear => break 'root,
                        Search::OutOfSteps => {}
                    }
                }
                steps *= 4;
            }
            self.roots.pop();
        }
        Ok(None)
    }

    /// Depth first, on a stack of its own, since a chain can be a million tasks long.
    fn search(
        &mut self,
        root: TaskId,
        direction: Direction,
        mut steps: usize,
    ) -> Result<Search, Error> {
        let (mut path, mut depths) = (Vec::<Edge>::new(), HashMap::new());
        let mut unvisited: Vec<(TaskId, Vec<Edge>)> = Vec::new();
        let mut entering = Some(root);
        loop {
            if let Some(task) = entering.take() {
                let mut edges = self.edges(task, direction, steps)?;
                let Some(left) = steps.checked_sub(edges.len() + 1) else {
                    return Ok(Search::OutOfSteps);
                };
                (steps, self.steps_taken) = (left, self.steps_taken + steps - left);
                edges.retain(|edge| !self.removed.contains(edge));
                depths.insert(task, path.len());
                unvisited.push((task, edges));
            }
            let Some((task, edges)) = unvisited.last_mut() else { return Ok(Search::Clear) };
            let Some(edge) = edges.pop() else {
                self.cleared[direction as usize].insert(*task);
                depths.remove(task);
                unvisited.pop();
                path.pop();
                continue;
            };
            let next = direction.ends(edge).1;
            if let Some(&depth) = depths.get(&next) {
                let mut cycle = [&path[depth..], &[edge]].concat();
                if let Direction::ToWaiters = direction {
                    cycle.reverse();
                }
                return Ok(Search::Found(Cycle(cycle)));
            }
            if !self.cleared[direction as usize].contains(&next) {
                path.push(edge);
                entering = Some(next);
            }
        }
    }

    /// Reads no more than `limit` from the index, which is enough to tell that they are too many.
    fn edges(&self, task: TaskId, direction: Direction, limit: usize) -> Result<Vec<Edge>, Error> {
        let mut edges = self.added[direction as usize].get(&task).cloned().unwrap_or_default();
        let Some(head) = self.tables.find_head(task)? else { return Ok(edges) };
        edges.extend(Edge::all_of(&head).filter(|edge| direction.ends(*edge).0 == task));
        match direction {
            Direction::ToAwaited => {
                let children = self.tables.first_members(Facet::child_of(task), limit)?;
                edges.extend(children.into_iter().map(|awaited| Edge {
                    waiter: task,
                    awaited,
                    is_subtask: true,
                }));
            }
            Direction::ToWaiters => {
                let dependents = self.tables.first_members(Facet::dependent_of(task), limit)?;
                edges.extend(dependents.into_iter().map(|waiter| Edge {
                    waiter,
                    awaited: task,
                    is_subtask: false,
                }));
            }
        }
        Ok(edges)
    }
}
