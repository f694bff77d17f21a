//! Finds the files under a folder that git would not ignore.
//!
//! `ignore`'s own walker canonicalizes paths to find the parents' rules, which a sandbox cannot
//! rely on, so only its matchers are used.

use std::fs::{self, DirEntry};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::overrides::Override;

/// The `.gitignore` files that apply in a folder, outermost first.
type Rules = Rc<Vec<Rc<Gitignore>>>;

/// Gives regular files in order of name, and an error for each folder that cannot be read.
pub struct Walk {
    glob: Override,
    pending: Vec<Pending>,
}

enum Pending {
    File(PathBuf),
    Folder(PathBuf, Rules),
}

impl Walk {
    pub fn new(root: &Path, glob: Override) -> io::Result<Self> {
        let mut walk = Self { glob, pending: Vec::new() };
        if fs::metadata(root)?.is_dir() {
            let parents: Vec<_> = root.ancestors().skip(1).collect();
            let rules = parents.into_iter().rfold(Rules::default(), rules_in);
            walk.enter(root, rules)?;
        } else {
            walk.pending.push(Pending::File(root.to_owned()));
        }
        Ok(walk)
    }

    fn enter(&mut self, folder: &Path, outer: Rules) -> io::Result<()> {
        let rules = rules_in(outer, folder);
        for entry in sorted_entries(folder)?.into_iter().rev() {
            let Ok(kind) = entry.file_type() else { continue };
            let (path, is_folder) = (entry.path(), kind.is_dir());
            let mut verdicts = rules.iter().rev().map(|it| it.matched(&path, is_folder));
            if entry.file_name() == ".git"
                || verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
                || self.glob.matched(&path, is_folder).is_ignore()
            {
                continue;
            }
            if is_folder {
                self.pending.push(Pending::Folder(path, rules.clone()));
            } else if kind.is_file() {
                self.pending.push(Pending::File(path));
            }
        }
        Ok(())
    }
}

impl Iterator for Walk {
    type Item = io::Result<PathBuf>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.pending.pop()? {
                Pending::File(path) => return Some(Ok(path)),
                Pending::Folder(path, rules) => {
                    if let Err(error) = self.enter(&path, rules) {
                        return Some(Err(error));
                    }
                }
            }
        }
    }
}

pub fn sorted_entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}

fn rules_in(outer: Rules, folder: &Path) -> Rules {
    // As in git, rules from outside a repository do not reach into it.
    let mut rules =
        if !outer.is_empty() && folder.join(".git").exists() { Rules::default() } else { outer };
    let file = folder.join(".gitignore");
    if fs::symlink_metadata(&file).is_ok_and(|it| it.is_file()) {
        let mut builder = GitignoreBuilder::new(folder);
        // A bad line is passed over, and the others hold.
        let _ = builder.add(file);
        Rc::make_mut(&mut rules).extend(builder.build().ok().map(Rc::new));
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_rule_wins_up_to_the_repository() {
        let (_folder, root) = crate::disk::folder_with(&[
            (".gitignore", b"*.log\n/src/built/\n"),
            ("src/.gitignore", b"!kept.log\n"),
            ("src/built/a", b""),
            ("src/kept.log", b""),
            ("src/lost.log", b""),
            ("src/repo/.git/HEAD", b""),
            ("src/repo/own.log", b""),
        ]);
        let src = Path::new(&root).join("src");
        let found: Vec<_> =
            Walk::new(&src, Override::empty()).unwrap().map(Result::unwrap).collect();
        assert_eq!(found, [".gitignore", "kept.log", "repo/own.log"].map(|it| src.join(it)));
    }
}
