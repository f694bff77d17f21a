//! Reads the files of beads, Task Master and Backlog.md into one neutral form.
//!
//! Invariant: nothing that a source says about a task is dropped in silence.
//! It lands in a field of [`Task`], in the task's description, or in
//! [`Project::notes`]. Cycles and size limits are the caller's to check.
//!
//! [`server_lists`] reads the lists of MCP servers that clients keep.

mod backlog_md;
mod beads;
mod builder;
mod dates;
mod description;
mod error;
mod files;
mod inheritance;
mod json;
mod locate;
mod notes;
mod project;
pub mod server_lists;
mod task_master;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::path::Path;

pub use error::Error;
use locate::Source;
pub use project::{Comment, Format, Project, Status, Task};

/// Reads the project at `path`: a tracker's file, its folder, or a project
/// root that holds one tracker. `progress` gets the number of tasks read so far.
pub fn read(path: &Path, progress: &mut dyn FnMut(usize)) -> Result<Project, Error> {
    match locate::source(path)? {
        Source::Backlog(layout) => backlog_md::read(&layout, progress),
        Source::Json(file) => {
            let text = files::read_text(&file)?;
            if text.trim().is_empty() {
                return Err(Error::new(&file, "the file is empty", "export the tasks again"));
            }
            if beads::recognises(&file, &text) {
                beads::read(&file, &text, progress)
            } else {
                task_master::read(&file, &text, progress)
            }
        }
    }
}
