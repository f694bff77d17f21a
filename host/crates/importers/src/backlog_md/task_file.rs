//! One Backlog.md task file, and how its fields map to a task.

use std::path::Path;

use super::body::Body;
use super::layout::Shelf;
use super::statuses::Statuses;
use super::{front_matter, ids};
use crate::builder::{Draft, Link, non_blank};
use crate::notes::Notes;
use crate::{Error, dates, files};

/// Kept in the description without a note.
const FACTS: &[&str] = &[
    "assignee",
    "documentation",
    "due_date",
    "milestone",
    "modified_files",
    "onStatusChange",
    "project",
    "references",
    "type",
];

const LINKS: [(&str, Link); 3] = [
    ("dependencies", Link::DependsOn),
    ("parent_task_id", Link::Parent),
    ("subtasks", Link::Subtask),
];

/// `None` if neither the file's name nor its front matter has an id.
pub fn read(
    path: &Path,
    shelf: Shelf,
    statuses: &Statuses,
    notes: &mut Notes,
) -> Result<Option<Draft>, Error> {
    let text = files::read_text(path)?;
    let id_in_name = ids::in_file_name(path);
    let Some((mut fields, lines)) = front_matter::split(path, &text)? else {
        return if id_in_name.is_some() { Err(not_a_task(path)) } else { Ok(None) };
    };
    let Some(id) = non_blank(&ids::source_id(&fields.take("id"))).or(id_in_name) else {
        return Ok(None);
    };

    let body = Body::parse(&lines);
    let mut draft = Draft::new(id, &fields.take("title"), body.text);
    statuses.apply(&fields.take("status"), shelf, &mut draft, notes);
    draft.set_result("Final Summary", &body.final_summary);
    draft.set_priority(&fields.take("priority"), notes);
    draft.add_tags(fields.take_list("labels"));
    draft.task.created_by = non_blank(&fields.take("reporter"));
    draft.task.created_at =
        draft.date("Created date", &fields.take("created_date"), dates::parse_or_day_first, notes);
    draft.task.updated_at =
        draft.date("Updated date", &fields.take("updated_date"), dates::parse_or_day_first, notes);
    for (name, link) in LINKS {
        draft.links.extend(fields.take_list(name).into_iter().map(|target| (link, target)));
    }
    for comment in body.comments {
        draft.add_comment(comment.author, &comment.lines.join("\n"), comment.created, notes);
    }

    for (name, values) in fields.into_rest() {
        match name.as_str() {
            // A card's place on Backlog.md's board.
            "ordinal" => {}
            "type" if values == ["task"] => {}
            name if FACTS.contains(&name) => draft.description.field(name, &values),
            name => draft.unknown_field(name, &values, notes),
        }
    }
    Ok(Some(draft))
}

pub fn not_a_task(path: &Path) -> Error {
    Error::at_line(
        path,
        1,
        "the file does not start with a task's front matter",
        "start it with `id`, `title` and `status` between two `---` lines, \
         or leave it out of the import",
    )
}
