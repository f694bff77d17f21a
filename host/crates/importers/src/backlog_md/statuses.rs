//! What a project's own status names mean.

use std::path::Path;

use super::front_matter::Fields;
use super::layout::{Layout, Shelf};
use crate::builder::Draft;
use crate::notes::Notes;
use crate::{Error, Status, files, vocabulary};

/// Backlog.md starts a task in the default status and counts the last listed one as finished.
#[derive(Default)]
pub struct Statuses {
    initial: String,
    terminal: String,
}

impl Statuses {
    /// Backlog.md reads its config line by line and accepts what YAML does not,
    /// so a bad one is only noted.
    pub fn load(layout: &Layout, notes: &mut Notes) -> Self {
        let Some(path) = layout.config_file() else { return Self::default() };
        Self::read(&path).unwrap_or_else(|_| {
            notes.add("unreadable config files, skipped", path.display());
            Self::default()
        })
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let text = files::read_text(path)?;
        let mut config = Fields::parse(path, &text, 0, text.lines())?;
        let listed = config.take_list("statuses");
        let initial = config.take_list("default_status").pop().or(listed.first().cloned());
        Ok(Self {
            initial: initial.unwrap_or_default(),
            terminal: listed.last().cloned().unwrap_or_default(),
        })
    }

    pub fn apply(&self, word: &str, shelf: Shelf, draft: &mut Draft, notes: &mut Notes) {
        let known = vocabulary::status(word);
        let is_configured =
            |name: &str| known.is_none() && !word.is_empty() && word.eq_ignore_ascii_case(name);

        if shelf == Shelf::Completed && !matches!(known, Some(Status::Done | Status::Cancelled)) {
            draft.task.status = Status::Done;
            draft.description.fact("Status", word);
        } else if is_configured(&self.initial) {
            notes.add("the project's default status, imported as queued", word);
        } else if is_configured(&self.terminal) {
            notes.add("the project's last status, imported as done", word);
            draft.task.status = Status::Done;
        } else {
            draft.set_status(word, notes);
        }
        if shelf == Shelf::Drafts && draft.task.status == Status::Queued {
            draft.hold();
            draft.description.fact("Status", "Draft");
        }
    }
}
