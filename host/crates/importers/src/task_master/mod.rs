//! Reads Task Master's `tasks.json`, which is tagged (`{"TAG": {"tasks": […]}}`)
//! or flat (`{"tasks": […]}`).

mod item;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::builder::Builder;
use crate::json::{self, Extra, Id};
use crate::notes::Notes;
use crate::{Error, Format, Project};
use item::Item;

const DEFAULT_TAG: &str = "master";
const OUTSIDE_TASKS: &str = "fields outside any task, skipped";

pub fn read(path: &Path, text: &str, progress: &mut dyn FnMut(usize)) -> Result<Project, Error> {
    let mut builder = Builder::default();
    let mut has_task_list = false;
    let Entries(entries) = json::parse(path, text, text.trim_end())?;

    for (Id(key), value) in entries {
        let value = value.get();
        let (tag, items) = if value.starts_with('{') {
            let tag: Tag = json::parse(path, text, value)?;
            let Some(items) = tag.tasks else {
                builder.notes.add(OUTSIDE_TASKS, key);
                continue;
            };
            note_tag_fields(&key, tag.extra, &mut builder.notes);
            (key.as_str(), items)
        } else if key == "tasks" {
            (DEFAULT_TAG, json::parse(path, text, value)?)
        } else {
            builder.notes.add(OUTSIDE_TASKS, key);
            continue;
        };
        has_task_list = true;
        for item in items {
            item.add_to(&mut builder, tag, None, progress);
        }
    }

    if !has_task_list {
        return Err(Error::at_line(
            path,
            json::line_of(text, text.trim_start()),
            "found neither a Task Master `tasks` list nor a beads issue",
            "give the path of a tasks.json, an issues.jsonl or a backlog folder",
        ));
    }
    Ok(builder.finish(Format::TaskMaster))
}

#[derive(Deserialize)]
struct Tag {
    tasks: Option<Vec<Item>>,
    #[serde(flatten)]
    extra: Extra,
}

/// Of a tag's metadata, only a description that somebody wrote is worth a note.
fn note_tag_fields(tag: &str, extra: Extra, notes: &mut Notes) {
    for (name, value) in extra {
        if name != "metadata" {
            notes.add(OUTSIDE_TASKS, format_args!("{tag}.{name}"));
        } else if let Some(description) = value["description"].as_str()
            && !description.is_empty()
            && description != format!("Tasks for {tag} context")
            && !description.starts_with("Tag created on ")
        {
            notes.add("tag descriptions, skipped", format_args!("{tag}: {description}"));
        }
    }
}

/// The top-level object in file order, unparsed, because only a value's shape tells the layout.
struct Entries<'a>(Vec<(Id, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Task Master's object of tags or tasks, or one beads issue a line")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
