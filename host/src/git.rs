//! Which repository a folder belongs to, read from the files described in gitrepository-layout(5).

use std::fs;
use std::path::{Path, PathBuf};

/// The working tree around a folder.
pub struct Checkout {
    root: PathBuf,
    /// Differs from `root` in a linked worktree.
    pub main_root: PathBuf,
}

impl Checkout {
    pub fn around(dir: &Path) -> Option<Self> {
        let root = dir.ancestors().find(|it| it.join(".git").exists())?;
        Some(Self {
            root: root.to_owned(),
            main_root: main_root(root).unwrap_or_else(|| root.to_owned()),
        })
    }

    /// The same place in the main working tree.
    pub fn in_main(&self, dir: &Path) -> Option<PathBuf> {
        Some(self.main_root.join(dir.strip_prefix(&self.root).ok()?))
    }
}

fn main_root(worktree: &Path) -> Option<PathBuf> {
    let link = fs::read_to_string(worktree.join(".git")).ok()?;
    let git_dir = worktree.join(link.strip_prefix("gitdir:")?.trim());
    let common = git_dir
        .join(fs::read_to_string(git_dir.join("commondir")).ok()?.trim())
        .canonicalize()
        .ok()?;
    // A bare repository has no main working tree, so its own folder stands in.
    Some(if common.ends_with(".git") { common.parent()?.to_owned() } else { common })
}
