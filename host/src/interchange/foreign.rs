//! Fits another tracker's tasks to pegboard's limits. What is too long moves, and is not lost.

use anyhow::{Context, Result};
use jiff::Timestamp;
use pegboard_importers::{self as source, Project};
use pegboard_store::{
    Comment, Item, ListId, MAX_LINKS, MAX_NAME, MAX_TAGS, MAX_TEXT, MAX_TITLE, Parcel, Status,
    Task, TaskHead, TaskId,
};

use super::Reading;

const EXAMPLES: usize = 5;

pub fn ship(
    project: Project,
    list: ListId,
    ship: &mut dyn FnMut(Item) -> Result<()>,
) -> Result<Reading> {
    let Project { format, tasks, deleted, mut notes } = project;
    let now = Timestamp::now();
    // Ready tasks are taken in order of id, which is meant to be their age.
    let mut order: Vec<_> = (0..tasks.len()).collect();
    order.sort_by_key(|position| tasks[*position].created_at.unwrap_or(now));
    let mut ids = vec![TaskId(0); tasks.len()];
    order.iter().zip(1..).for_each(|(position, id)| ids[*position] = TaskId(id));
    let names = tasks.iter().map(|task| task.source_id.clone()).collect();

    let mut fitter = Fitter { format: format.name(), list, now, ids, names, moved: Vec::new() };
    let mut tasks = tasks;
    for &position in &order {
        let parcel = fitter.parcel(position, std::mem::take(&mut tasks[position]));
        ship(
            Item::Task(Box::new(parcel))
                .checked()
                .with_context(|| format!("cannot import {}", fitter.names[position]))?,
        )?;
    }
    if !fitter.moved.is_empty() {
        let examples: Vec<_> =
            fitter.moved.iter().take(EXAMPLES).map(|position| &*fitter.names[*position]).collect();
        notes.push(format!(
            "{} past a limit, with the excess kept in comments: {}",
            fitter.moved.len(),
            examples.join(", ")
        ));
    }
    Ok(Reading {
        format: fitter.format,
        tasks: order.len() as u64,
        deleted,
        notes,
        list: Some(fitter.list),
    })
}

struct Fitter {
    format: &'static str,
    list: ListId,
    now: Timestamp,
    /// For each position.
    ids: Vec<TaskId>,
    names: Vec<String>,
    /// The positions of tasks that did not fit as they were.
    moved: Vec<usize>,
}

impl Fitter {
    fn parcel(&mut self, position: usize, mut task: source::Task) -> Parcel {
        let mut excess = Vec::new();
        let mut fit = |label: &str, mut text: String, limit| {
            if text.len() > limit {
                excess.push(format!(
                    "The rest of the {label}:\n{}",
                    text.split_off(text.floor_char_boundary(limit))
                ));
            }
            text
        };
        let title = fit("title", task.title.trim().to_owned(), MAX_TITLE);
        let description = fit("description", task.description, MAX_TEXT);
        let result = task.result.map(|result| fit("result", result, MAX_TEXT));
        let (mut tags, mut other_tags): (Vec<_>, Vec<_>) =
            task.tags.into_iter().partition(|tag| tag.len() <= MAX_NAME);
        other_tags.extend(tags.split_off(tags.len().min(MAX_TAGS)));
        let other_links = task.depends_on.split_off(task.depends_on.len().min(MAX_LINKS));
        let other_links: Vec<_> = other_links.iter().map(|it| self.names[*it].clone()).collect();
        for (label, values) in [("labels", other_tags), ("dependencies", other_links)] {
            excess.extend(
                (!values.is_empty()).then(|| format!("Further {label}: {}", values.join(", "))),
            );
        }

        let created_at = task.created_at.or(task.updated_at).unwrap_or(self.now);
        let head = TaskHead {
            status: match task.status {
                source::Status::Queued => Status::Queued,
                source::Status::Manual => Status::Manual,
                source::Status::Done => Status::Done,
                source::Status::Cancelled => Status::Cancelled,
            },
            tags,
            priority: task
                .priority
                .and_then(|it| u64::from(it).try_into().ok())
                .unwrap_or_default(),
            added_at: self.now,
            updated_at: task.updated_at.unwrap_or(created_at),
            depends_on: task.depends_on.iter().map(|it| self.ids[*it]).collect(),
            parent: task.parent.map(|it| self.ids[it]),
            found_in: task.found_in.map(|it| self.ids[it]),
            source: Some(format!("{}:{}", self.format, task.source_id)),
            ..TaskHead::new(
                self.ids[position],
                self.list.clone(),
                title,
                self.name(task.created_by),
                created_at,
            )
        };

        self.moved.extend(
            (!excess.is_empty() || task.comments.iter().any(|it| it.text.len() > MAX_TEXT))
                .then_some(position),
        );
        let excess =
            excess.into_iter().map(|text| source::Comment { author: None, text, at: None });
        let mut comments = Vec::new();
        for source::Comment { author, text, at } in excess.chain(task.comments) {
            let (author, at, mut rest) = (self.name(author), at.unwrap_or(created_at), &*text);
            while !rest.is_empty() {
                let piece;
                (piece, rest) = rest.split_at(rest.floor_char_boundary(MAX_TEXT));
                let number = comments.len() as u64 + 1;
                comments.extend((!piece.trim().is_empty()).then(|| Comment {
                    number,
                    author: author.clone(),
                    at,
                    text: piece.to_owned(),
                }));
            }
        }
        Parcel {
            task: Task { head, description, result, waiting_for: None, run: None },
            comments,
            history: Vec::new(),
        }
    }

    /// What has no author is the tracker's.
    fn name(&self, name: Option<String>) -> String {
        let name =
            name.as_deref().map(str::trim).filter(|it| !it.is_empty()).unwrap_or(self.format);
        name[..name.floor_char_boundary(MAX_NAME)].to_owned()
    }
}
