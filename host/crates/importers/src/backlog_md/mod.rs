//! Reads a Backlog.md folder: one Markdown file with YAML front matter for each task.

mod body;
mod comments;
mod front_matter;
mod ids;
mod layout;
mod statuses;
mod task_file;
#[cfg(test)]
mod tests;

use crate::builder::Builder;
use crate::{Error, Format, Project};
pub use layout::Layout;
use layout::Shelf;
use statuses::Statuses;

pub fn read(layout: &Layout, progress: &mut dyn FnMut(usize)) -> Result<Project, Error> {
    let mut builder = Builder::default();
    let statuses = Statuses::load(layout, &mut builder.notes);
    let mut drafts = Vec::new();
    let mut archived = Vec::new();

    for (shelf, path) in layout.files(&mut builder.notes)? {
        // Archiving is how Backlog.md deletes: it hides the task and may give its id to another.
        if shelf == Shelf::Archive {
            archived.extend(ids::in_file_name(&path));
        } else if let Some(draft) = task_file::read(&path, shelf, &statuses, &mut builder.notes)? {
            drafts.push(draft);
            progress(drafts.len());
        } else if let Layout::File(_) = layout {
            return Err(task_file::not_a_task(&path));
        } else {
            builder.notes.add(layout::NOT_TASKS, path.file_name().unwrap_or_default().display());
        }
    }

    ids::respell_links(&mut drafts, &archived, &mut builder.notes);
    for draft in drafts {
        builder.add(draft);
    }
    for id in archived {
        builder.notes.add("archived tasks, skipped as deleted", &id);
        builder.add_deleted(id);
    }
    Ok(builder.finish(Format::BacklogMd))
}
