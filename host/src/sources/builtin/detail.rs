//! A task with its comments and history, whole or one part at a time.

use anyhow::{Context, Result, bail};
use pegboard_store::{Error, Event, Reader, Task};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::values::Id;
use super::views::{Budget, CommentView, TaskView, how_to_read_on, start_within, take_within};
use crate::tool::Outcome;

#[derive(Serialize)]
pub struct Whole<'a> {
    #[serde(flatten)]
    task: TaskView<'a>,
    comments: Vec<Box<RawValue>>,
    history: Vec<Box<RawValue>>,
}

/// Comments and history are the latest that fit, oldest first.
pub fn whole<'a>(reader: &Reader, task: &'a Task, budget: Budget) -> Result<Whole<'a>> {
    let (id, mut view) = (task.head.id, TaskView::new(task, budget));
    let mut latest = |part, taken: Taken| {
        view.truncated.extend(taken.has_more.then(|| how_to_read_on(id, part, 0)));
        taken.records.into_iter().rev().collect()
    };
    let comments = reader.comments(id, 0..=task.head.comment_count)?.rev();
    let comments = take(
        budget.comments,
        comments.map(|it| it.map(|it| (it.number, CommentView::new(id, it, budget.comments)))),
    )?;
    let history = take(budget.history, reader.history(id, 0..=u64::MAX)?.rev().map(numbered))?;
    Ok(Whole {
        comments: latest("comments", comments),
        history: latest("history", history),
        task: view,
    })
}

/// `offset` counts bytes of a text, or is the number of the last comment or version to skip.
pub fn part(
    reader: &Reader,
    task: &Task,
    part: &str,
    offset: u64,
    budget: Budget,
) -> Result<Outcome> {
    let (id, following) = (task.head.id, offset.saturating_add(1)..=u64::MAX);
    let of_records =
        |taken: Taken| (part, json!(taken.records), taken.last.filter(|_| taken.has_more));
    let of_text = |text: &str| {
        let rest = usize::try_from(offset).ok().and_then(|offset| text.get(offset..));
        let rest = rest
            .context("`offset` is past the end or inside a character; use a `nextOffset`, or 0")?;
        let start = start_within(rest, budget.part);
        anyhow::Ok((
            "text",
            json!(start),
            (start.len() < rest.len()).then_some(offset + start.len() as u64),
        ))
    };
    let (field, value, next) =
        match (part, part.strip_prefix("comment-").and_then(|it| it.parse().ok())) {
            ("description", _) => of_text(&task.description)?,
            ("result", _) => of_text(task.result.as_deref().unwrap_or_default())?,
            ("comments", _) => {
                let comments = reader.comments(id, following)?;
                of_records(take(
                    budget.part,
                    comments
                        .map(|it| it.map(|it| (it.number, CommentView::new(id, it, budget.part)))),
                )?)
            }
            ("history", _) => {
                of_records(take(budget.part, reader.history(id, following)?.map(numbered))?)
            }
            (_, Some(number)) => {
                let comment = reader.comments(id, number..=number)?.next();
                of_text(
                    &comment
                        .with_context(|| {
                            format!("{id} has no comment {number}; part comments lists them")
                        })??
                        .text,
                )?
            }
            _ => {
                bail!("`part` must be description, result, comments, history, or such as comment-3")
            }
        };
    Ok(Outcome::of(&json!({"id": Id(id), field: value, "nextOffset": next})))
}

struct Taken {
    records: Vec<Box<RawValue>>,
    last: Option<u64>,
    has_more: bool,
}

fn take(
    bytes: usize,
    records: impl Iterator<Item = Result<(u64, impl Serialize), Error>>,
) -> Result<Taken, Error> {
    let mut failure = Ok(());
    let (taken, has_more) = take_within(
        bytes,
        records.map_while(|record| record.map_err(|error| failure = Err(error)).ok()),
    );
    let last = taken.last().map(|(number, _)| *number);
    failure.map(|()| Taken {
        records: taken.into_iter().map(|(_, json)| json).collect(),
        last,
        has_more,
    })
}

fn numbered(event: Result<Event, Error>) -> Result<(u64, crate::interchange::Step), Error> {
    event.map(|event| (event.version, event.into()))
}
