//! Finds a tracker's files from the path that a user gave.

use std::path::{Path, PathBuf};

use crate::backlog_md::Layout;
use crate::{Error, files};

pub enum Source {
    /// A file of beads or Task Master; its content says which.
    Json(PathBuf),
    Backlog(Layout),
}

// Within one tracker the first match wins, so newer layouts come before older ones.
const BEADS_FILES: &[&str] =
    &[".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl", "beads.jsonl"];
const TASK_MASTER_FILES: &[&str] =
    &[".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"];

pub fn source(path: &Path) -> Result<Source, Error> {
    if path.is_dir() {
        in_folder(path)
    } else if files::has_extension(path, "md") {
        Ok(Source::Backlog(Layout::File(path.to_owned())))
    } else {
        Ok(Source::Json(path.to_owned()))
    }
}

fn in_folder(folder: &Path) -> Result<Source, Error> {
    let first_file =
        |names: &[&str]| names.iter().map(|name| folder.join(name)).find(|file| file.is_file());
    let mut found: Vec<_> = [BEADS_FILES, TASK_MASTER_FILES]
        .into_iter()
        .filter_map(first_file)
        .map(Source::Json)
        .collect();
    found.extend(Layout::project_at(folder)?.map(Source::Backlog));

    if found.len() > 1 {
        let paths: Vec<_> = found.iter().map(|source| source.path().to_string_lossy()).collect();
        let cause = format!("holds more than one tracker: {}", paths.join(", "));
        return Err(Error::new(folder, cause, "give the path of the one to import"));
    }
    if let Some(source) = found.pop() {
        return Ok(source);
    }
    if folder.ends_with(".beads") || folder.join(".beads").is_dir() {
        return Err(Error::new(
            folder,
            "this beads project has no issues.jsonl",
            "run `bd export -o issues.jsonl` in the project, then import that file",
        ));
    }
    Layout::loose_files_in(folder)?.map(Source::Backlog).ok_or_else(|| {
        Error::new(
            folder,
            "holds no files of beads, Task Master or Backlog.md",
            "give the path of an issues.jsonl, a tasks.json or a backlog folder",
        )
    })
}

impl Source {
    fn path(&self) -> &Path {
        match self {
            Self::Json(path)
            | Self::Backlog(Layout::Project(path) | Layout::Folder(path) | Layout::File(path)) => {
                path
            }
        }
    }
}
