//! Reads a beads export: one JSON object a line.

mod record;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use serde::de::IgnoredAny;

use crate::builder::Builder;
use crate::{Error, Format, Project, files, json};
use record::Record;

pub fn recognises(path: &Path, text: &str) -> bool {
    if files::has_extension(path, "jsonl") || files::has_extension(path, "ndjson") {
        return true;
    }
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    serde_json::from_str::<HashMap<String, IgnoredAny>>(first_line).is_ok_and(|fields| {
        ["id", "_type", "_schema"].iter().any(|name| fields.contains_key(*name))
    })
}

pub fn read(path: &Path, text: &str, progress: &mut dyn FnMut(usize)) -> Result<Project, Error> {
    let mut builder = Builder::default();
    // Boxed, so that each record's memory is free for the tasks that follow it.
    let mut issues: Vec<(String, Box<Record>)> = Vec::new();
    let mut positions = HashMap::<String, usize>::new();
    let mut live = 0;

    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let mut record: Box<Record> = json::parse(path, text, line)?;
        if record.is_header() {
            continue;
        }
        if let Some(name) = record.name_if_not_an_issue() {
            builder.notes.add("records that are not issues, skipped", name);
            continue;
        }
        let id = record.take_id().map_err(|missing| {
            Error::at_line(
                path,
                json::line_of(text, line),
                format_args!("the record has no `{missing}`, so it is not a beads issue"),
                "correct that line, or write the file again with `bd export`",
            )
        })?;
        match positions.get(&id).map(|&position| &mut issues[position].1) {
            // A union merge in git leaves both versions of an edited issue.
            Some(earlier) if record.is_version_of(earlier) => {
                builder.notes.add("older versions of a repeated issue, skipped", &id);
                if !record.is_older_than(earlier) {
                    *earlier = record;
                }
            }
            _ => {
                if !record.is_deleted() {
                    live += 1;
                    progress(live);
                }
                positions.entry(id.clone()).or_insert(issues.len());
                issues.push((id, record));
            }
        }
    }

    drop(positions);
    builder.reserve(live);
    for (id, record) in issues {
        if record.is_deleted() {
            builder.add_deleted(id);
        } else {
            let draft = record.into_draft(id, &mut builder.notes);
            builder.add(draft);
        }
    }
    Ok(builder.finish(Format::Beads))
}
