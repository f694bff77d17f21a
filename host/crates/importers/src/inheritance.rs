//! In beads and Task Master, what blocks a task also blocks its subtasks. In pegboard it does not,
//! so that has to be spelled out, or a subtask would be handed out too early.

use crate::notes::Notes;
use crate::{Status, Task};

/// Parents may form a cycle.
const MAX_ANCESTORS: usize = 16;
const MAX_INHERITED: usize = 100;

pub fn hold_back_subtasks(tasks: &mut [Task], notes: &mut Notes) {
    let blockers = |task: &Task| {
        task.depends_on
            .iter()
            .copied()
            .filter(|it| tasks[*it].status != Status::Done)
            .take(MAX_INHERITED)
            .collect()
    };
    let blockers: Vec<Vec<usize>> = tasks.iter().map(blockers).collect();
    for position in 0..tasks.len() {
        let task = &tasks[position];
        // One that waits for an open sibling is held back through that.
        if task.status != Status::Queued
            || blockers[position]
                .iter()
                .any(|it| tasks[*it].parent == task.parent && tasks[*it].status == Status::Queued)
        {
            continue;
        }
        let ancestors: Vec<_> = std::iter::successors(task.parent, |it| tasks[*it].parent)
            .take(MAX_ANCESTORS)
            .collect();
        let is_inside = |it: usize| {
            it == position || tasks[it].parent.is_some_and(|parent| ancestors.contains(&parent))
        };
        let inherited = ancestors.iter().flat_map(|it| &blockers[*it]).copied();
        let mut inherited: Vec<_> =
            inherited.filter(|it| !is_inside(*it) && !task.depends_on.contains(it)).collect();
        inherited.sort_unstable();
        inherited.dedup();
        if ancestors.iter().any(|it| tasks[*it].status == Status::Cancelled) {
            notes.add("open subtasks of a cancelled task, imported as manual", &task.source_id);
            tasks[position].status = Status::Manual;
        } else if !inherited.is_empty() {
            notes.add(
                "subtasks that also got the open dependencies of their parent",
                &task.source_id,
            );
            tasks[position].depends_on.extend(inherited);
        }
    }
}
