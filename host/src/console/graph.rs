//! What a task waits for and what waits for it, drawn from left to right.

use std::collections::{BTreeMap, VecDeque};

use maud::{Markup, html};
use pegboard_store::{Error, Reader, TaskHead, TaskId};

use super::widgets::shortened;

/// On each side.
const MAX_TASKS: usize = 20;
const WIDTH: usize = 196;
const HEIGHT: usize = 44;
const GAP: (usize, usize) = (40, 10);
const TITLE_LENGTH: usize = 25;

/// `None` for a task without links.
pub fn draw(reader: &Reader, task: &TaskHead) -> Result<Option<Markup>, Error> {
    let mut tasks = BTreeMap::from([(task.id, task.clone())]);
    let before = |it: &TaskHead| {
        Ok([it.depends_on.clone(), reader.subtasks(it.id, MAX_TASKS + 1)?].concat())
    };
    let after = |it: &TaskHead| {
        Ok(reader.dependents(it.id, MAX_TASKS + 1)?.into_iter().chain(it.parent).collect())
    };
    let is_whole =
        gather(reader, task.id, &mut tasks, before)? & gather(reader, task.id, &mut tasks, after)?;
    if tasks.len() == 1 {
        return Ok(None);
    }
    let links = tasks.values().flat_map(|it| {
        let dependencies = it.depends_on.iter().map(|dependency| (*dependency, it.id, false));
        dependencies.chain(it.parent.map(|parent| (it.id, parent, true)))
    });
    let links: Vec<_> =
        links.filter(|(from, to, _)| tasks.contains_key(from) && tasks.contains_key(to)).collect();
    let places = arrange(&tasks, &links);
    let (right, bottom) = places
        .values()
        .fold((0, 0), |(right, bottom), (x, y)| (right.max(x + WIDTH), bottom.max(y + HEIGHT)));
    Ok(Some(html! {
        .graph tabindex="0" role="group" aria-label="Dependencies; each arrow leads to a task that waits" {
            svg width=(right + 2) height=(bottom + 2) {
                defs { marker #arrow markerWidth="7" markerHeight="7" refX="6" refY="3.5" orient="auto" { path d="M0 0 7 3.5 0 7z" {} } }
                @for (from, to, is_subtask) in &links {
                    @let ((x1, y1), (x2, y2)) = (places[from], places[to]);
                    @let (x1, y1, y2) = (x1 + WIDTH, y1 + HEIGHT / 2, y2 + HEIGHT / 2);
                    @let middle = x1.midpoint(x2);
                    path.link.subtask[*is_subtask] marker-end="url(#arrow)" d=(format!("M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}")) {}
                }
                @for (id, head) in &tasks {
                    @let (x, y) = places[id];
                    a.node.current[*id == task.id] data-state=(head.status) href={ "/tasks/" (id) } {
                        title { (id) " (" (head.status) "): " (head.title) }
                        rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="6" {}
                        circle cx=(x + 14) cy=(y + 14) r="4" {}
                        text.faint x=(x + 24) y=(y + 18) { (id) " · " (head.status) }
                        // Wide letters are cut off at its edge.
                        svg x=(x + 10) y=(y + 22) width=(WIDTH - 16) height="18" { text y="13" { (shortened(&head.title, TITLE_LENGTH)) } }
                    }
                }
            }
        }
        p.hint {
            "An arrow leads to the task that waits."
            @if links.iter().any(|(.., is_subtask)| *is_subtask) { " A dashed one leads from a subtask." }
            @if !is_whole { " Only the nearest " (MAX_TASKS) " on each side are drawn." }
        }
    }))
}

/// Adds the nearest tasks on one side, and says whether that is all of them.
fn gather(
    reader: &Reader,
    start: TaskId,
    tasks: &mut BTreeMap<TaskId, TaskHead>,
    neighbours: impl Fn(&TaskHead) -> Result<Vec<TaskId>, Error>,
) -> Result<bool, Error> {
    let (mut queue, most) = (VecDeque::from([start]), tasks.len() + MAX_TASKS);
    while let Some(id) = queue.pop_front() {
        for next in neighbours(&tasks[&id])? {
            if tasks.contains_key(&next) {
                continue;
            }
            if tasks.len() == most {
                return Ok(false);
            }
            tasks.insert(next, reader.head(next)?);
            queue.push_back(next);
        }
    }
    Ok(true)
}

/// Each task stands one column to the right of the last one that it waits for.
fn arrange(
    tasks: &BTreeMap<TaskId, TaskHead>,
    links: &[(TaskId, TaskId, bool)],
) -> BTreeMap<TaskId, (usize, usize)> {
    let mut columns: BTreeMap<_, usize> = tasks.keys().map(|id| (*id, 0)).collect();
    for (from, to, _) in std::iter::repeat_n(links, tasks.len()).flatten() {
        columns.insert(*to, columns[to].max(columns[from] + 1));
    }
    // One that waits for nothing moves up to what waits for it, so that its arrow is short.
    for id in tasks.keys().filter(|id| links.iter().all(|(_, to, _)| to != *id)) {
        let next = links.iter().filter(|(from, ..)| from == id).map(|(_, to, _)| columns[to]).min();
        columns.insert(*id, next.unwrap_or(1).saturating_sub(1));
    }
    let height_of =
        |column| columns.values().filter(|it| **it == column).count() * (HEIGHT + GAP.1);
    let tallest = columns.values().map(|it| height_of(*it)).max().unwrap_or_default();
    let places = columns.iter().map(|(id, column)| {
        let above = columns.range(..id).filter(|(_, it)| *it == column).count();
        (
            *id,
            (
                1 + column * (WIDTH + GAP.0),
                1 + (tallest - height_of(*column)) / 2 + above * (HEIGHT + GAP.1),
            ),
        )
    });
    places.collect()
}
