//! Where Backlog.md keeps its task files.

use std::path::{Path, PathBuf};

use super::ids;
use crate::notes::Notes;
use crate::{Error, files};

pub const NOT_TASKS: &str = "files and folders that are not tasks, skipped";

pub enum Layout {
    /// The folder that holds `tasks`, `completed`, `drafts` and `archive`.
    Project(PathBuf),
    /// Task files that stand directly in a folder of any other name.
    Folder(PathBuf),
    File(PathBuf),
}

/// The folder that a file stands in, which outranks the status that it states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Tasks,
    Completed,
    Drafts,
    Archive,
}

const SHELVES: [(Shelf, &str); 5] = [
    (Shelf::Tasks, "tasks"),
    (Shelf::Completed, "completed"),
    (Shelf::Drafts, "drafts"),
    (Shelf::Archive, "archive/tasks"),
    (Shelf::Archive, "archive/drafts"),
];

impl Layout {
    /// Looks for a project in, at or just above `folder`. Giving `tasks` means
    /// the whole project, because its tasks depend on completed ones.
    pub fn project_at(folder: &Path) -> Result<Option<Self>, Error> {
        let mut roots = vec![folder.join("backlog"), folder.join(".backlog"), folder.to_owned()];
        let real = folder.canonicalize().map_err(|cause| Error::unreadable(folder, cause))?;
        if real.ends_with("tasks") {
            roots.extend(real.parent().map(Path::to_owned));
        }
        for root in roots {
            if is_project(&root)? {
                return Ok(Some(Self::Project(root)));
            }
        }
        Ok(None)
    }

    pub fn loose_files_in(folder: &Path) -> Result<Option<Self>, Error> {
        Ok(holds_tasks(folder)?.then(|| Self::Folder(folder.to_owned())))
    }

    /// The Markdown files, shelf by shelf and in the order of their ids.
    pub(super) fn files(&self, notes: &mut Notes) -> Result<Vec<(Shelf, PathBuf)>, Error> {
        let folders = match self {
            Self::Project(root) => SHELVES.map(|(shelf, name)| (shelf, root.join(name))).to_vec(),
            Self::Folder(folder) => vec![(Shelf::Tasks, folder.clone())],
            Self::File(file) => return Ok(vec![(Shelf::Tasks, file.clone())]),
        };
        let mut found = Vec::new();
        for (shelf, folder) in folders {
            let mut paths = files::list(&folder)?;
            paths.sort_by_cached_key(|path| {
                (ids::in_file_name(path).map(|id| ids::numbers(&id)), path.clone())
            });
            for path in paths {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                // Backlog.md and git put these in every folder.
                if name.starts_with('.') || name.eq_ignore_ascii_case("readme.md") {
                    continue;
                }
                if files::has_extension(&path, "md") && path.is_file() {
                    found.push((shelf, path));
                } else {
                    notes.add(NOT_TASKS, name);
                }
            }
        }
        Ok(found)
    }

    pub(super) fn config_file(&self) -> Option<PathBuf> {
        let Self::Project(root) = self else { return None };
        ["config.yml", "config.yaml", "../backlog.config.yml"]
            .iter()
            .map(|name| root.join(name))
            .find(|file| file.is_file())
    }
}

fn is_project(root: &Path) -> Result<bool, Error> {
    for (_, name) in SHELVES {
        if holds_tasks(&root.join(name))? {
            return Ok(true);
        }
    }
    // A project can be empty, but `tasks` alone is too common a name to tell.
    Ok(root.join("tasks").is_dir() && (root.ends_with("backlog") || root.ends_with(".backlog")))
}

fn holds_tasks(folder: &Path) -> Result<bool, Error> {
    Ok(files::list(folder)?.iter().any(|path| ids::in_file_name(path).is_some()))
}
