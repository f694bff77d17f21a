//! Turns each format's records into a [`Project`].
//!
//! Invariant: source ids are unique, titles are not blank, and a link either
//! becomes the position of another task or is kept as text and noted.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use crate::description::{Description, trim_block};
use crate::notes::Notes;
use crate::{Comment, Format, Project, Status, Task, dates, vocabulary};

#[derive(Default)]
pub struct Builder {
    pub notes: Notes,
    drafts: Vec<Draft>,
    positions: HashMap<String, usize>,
    repeats: HashMap<String, usize>,
    deleted_ids: HashSet<String>,
    deleted: usize,
}

/// A task whose links still name source ids.
pub struct Draft {
    pub task: Task,
    pub description: Description,
    pub links: Vec<(Link, String)>,
}

#[derive(Clone, Copy)]
pub enum Link {
    DependsOn,
    Parent,
    Subtask,
    FoundIn,
}

const MAX_BORROWED_TITLE_CHARS: usize = 80;

impl Builder {
    pub fn reserve(&mut self, tasks: usize) {
        self.drafts.reserve(tasks);
        self.positions.reserve(tasks);
    }

    /// Returns the task's source id, which gains `#2`, `#3`… if it is taken.
    pub fn add(&mut self, mut draft: Draft) -> &str {
        let id = &mut draft.task.source_id;
        if self.positions.contains_key(id) {
            let repeats = self.repeats.entry(id.clone()).or_insert(1);
            *id = loop {
                *repeats += 1;
                let renamed = format!("{id}#{repeats}");
                if !self.positions.contains_key(&renamed) {
                    break renamed;
                }
            };
            self.notes.add("tasks that repeat an id, renamed; links go to the first", &id);
        }
        if draft.task.title.is_empty() {
            self.notes.add("tasks without a title, named after their text or id", &id);
            let line = draft.description.first_line().unwrap_or(id);
            draft.task.title = line.trim().chars().take(MAX_BORROWED_TITLE_CHARS).collect();
        }
        let position = self.drafts.len();
        self.positions.insert(id.clone(), position);
        self.drafts.push(draft);
        &self.drafts[position].task.source_id
    }

    pub fn add_deleted(&mut self, source_id: String) {
        self.deleted += 1;
        self.deleted_ids.insert(source_id);
    }

    pub fn task_count(&self) -> usize {
        self.drafts.len()
    }

    pub fn finish(mut self, format: Format) -> Project {
        for from in 0..self.drafts.len() {
            for (link, target) in std::mem::take(&mut self.drafts[from].links) {
                if let Err(kind) = self.connect(from, link, &target) {
                    self.drafts[from].unmapped_link(kind, link.label(), &target, &mut self.notes);
                }
            }
        }
        let mut tasks: Vec<_> = self.drafts.into_iter().map(Draft::into_task).collect();
        if format != Format::BacklogMd {
            crate::inheritance::hold_back_subtasks(&mut tasks, &mut self.notes);
        }
        Project { format, tasks, deleted: self.deleted, notes: self.notes.into_lines() }
    }

    /// The error is the kind of note to make.
    fn connect(&mut self, from: usize, link: Link, target: &str) -> Result<(), &'static str> {
        let to = match self.positions.get(target) {
            Some(&to) if to == from => return Err("links from a task to itself, kept as text"),
            Some(&to) => to,
            None if self.deleted_ids.contains(target) => {
                return Err("links to deleted tasks, kept as text");
            }
            None => return Err("links to absent tasks, kept as text"),
        };
        let (slot, value) = match link {
            Link::DependsOn => {
                self.drafts[from].task.depends_on.push(to);
                return Ok(());
            }
            Link::Parent => (&mut self.drafts[from].task.parent, to),
            Link::Subtask => (&mut self.drafts[to].task.parent, from),
            Link::FoundIn => (&mut self.drafts[from].task.found_in, to),
        };
        if *slot.get_or_insert(value) == value {
            Ok(())
        } else {
            Err("second parents or origins, kept as text")
        }
    }
}

impl Draft {
    pub fn new(source_id: String, title: &str, text: String) -> Self {
        let title = title.trim().lines().collect::<Vec<_>>().join(" ");
        Self {
            task: Task { source_id, title, ..Task::default() },
            description: Description::new(text),
            links: Vec::new(),
        }
    }

    /// No status means open work.
    pub fn set_status(&mut self, word: &str, notes: &mut Notes) {
        if word.trim().is_empty() {
            return;
        }
        self.task.status = vocabulary::status(word).unwrap_or_else(|| {
            notes.add("unknown statuses, imported as manual", word);
            Status::Manual
        });
        // Manual stands for many source statuses, so say which one it was.
        if self.task.status == Status::Manual {
            self.description.fact("Status", word);
        }
    }

    /// Keeps open work that the source would not hand out away from the queue.
    pub fn hold(&mut self) {
        if self.task.status == Status::Queued {
            self.task.status = Status::Manual;
        }
    }

    pub fn set_priority(&mut self, word: &str, notes: &mut Notes) {
        self.task.priority = vocabulary::priority(word);
        if self.task.priority.is_none() && !word.is_empty() {
            notes.add("unknown priorities, kept as text", word);
            self.description.fact("Priority", word);
        }
    }

    /// Call after the status is set: unfinished work has no result, so its text becomes a section.
    pub fn set_result(&mut self, heading: &str, text: &str) {
        match self.task.status {
            Status::Done | Status::Cancelled => self.task.result = non_blank(text),
            Status::Queued | Status::Manual => self.description.section(heading, text),
        }
    }

    pub fn add_tags(&mut self, labels: impl IntoIterator<Item = String>) {
        self.task.tags.extend(labels.into_iter().filter_map(|label| non_blank(&label)));
    }

    pub fn add_comment(&mut self, author: &str, text: &str, date: &str, notes: &mut Notes) {
        let text = trim_block(text).to_owned();
        if text.is_empty() {
            return notes.add("empty comments, skipped", &self.task.source_id);
        }
        let at = self.date("Comment date", date, dates::parse, notes);
        self.task.comments.push(Comment { author: non_blank(author), text, at });
    }

    pub fn date(
        &mut self,
        label: &str,
        text: &str,
        parse: fn(&str) -> Option<Timestamp>,
        notes: &mut Notes,
    ) -> Option<Timestamp> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        let at = parse(text);
        if at.is_none() {
            notes.add(
                "unreadable dates, kept as text",
                format_args!("{text} in {}", self.task.source_id),
            );
            self.description.fact(label, text);
        }
        at.filter(|&at| !dates::is_placeholder(at))
    }

    pub fn unknown_field(&mut self, name: &str, values: &[String], notes: &mut Notes) {
        if !values.is_empty() {
            notes.add("unknown fields, kept as text", name);
            self.description.field(name, values);
        }
    }

    pub fn unmapped_link(
        &mut self,
        kind: &'static str,
        label: &str,
        target: &str,
        notes: &mut Notes,
    ) {
        notes.add(kind, format_args!("{} {label} {target}", self.task.source_id));
        self.description.fact("Link", &format!("{label} {target}"));
    }

    fn into_task(self) -> Task {
        let mut task = Task { description: self.description.into_markdown(), ..self.task };
        drop_repeats(&mut task.tags);
        drop_repeats(&mut task.depends_on);
        task
    }
}

impl Link {
    fn label(self) -> &'static str {
        match self {
            Self::DependsOn => "depends on",
            Self::Parent => "has parent",
            Self::Subtask => "has subtask",
            Self::FoundIn => "was found in",
        }
    }
}

pub fn non_blank(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn drop_repeats<T: Clone + Eq + std::hash::Hash>(items: &mut Vec<T>) {
    if items.len() > 1 {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
    }
}
