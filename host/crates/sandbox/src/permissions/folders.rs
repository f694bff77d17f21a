use std::path::{Component, Path, PathBuf};

use super::{Grants, Needs};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    /// Without symlinks.
    pub real: PathBuf,
    /// The guest finds it under this path too.
    pub written: PathBuf,
}

impl Folder {
    pub fn at(path: &Path) -> std::io::Result<Self> {
        let real = path.canonicalize()?;
        if real.is_dir() {
            Ok(Self { real, written: without_dots(path) })
        } else {
            Err(std::io::ErrorKind::NotADirectory.into())
        }
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.real) || path.starts_with(&self.written)
    }
}

/// The folders that are both asked for and granted, and whether each may be written.
pub fn overlap(needs: &Needs, grants: &Grants) -> Vec<(Folder, bool)> {
    let both = |asked: &[PathBuf], granted: &[Folder]| {
        let asked = asked.iter().filter_map(|path| Folder::at(path).ok());
        let pairs = asked
            .flat_map(|asked| granted.iter().map(move |granted| (asked.clone(), granted.clone())));
        let inner = pairs.filter_map(|(asked, granted)| {
            if granted.real.starts_with(&asked.real) {
                Some(granted)
            } else {
                asked.real.starts_with(&granted.real).then_some(asked)
            }
        });
        inner.collect::<Vec<_>>()
    };
    let writable = both(&needs.write, &grants.write);
    let readable =
        both(&[&*needs.read, &needs.write].concat(), &[&*grants.read, &grants.write].concat());
    let mut folders = Vec::new();
    for (folder, write) in
        writable.iter().map(|it| (it, true)).chain(readable.iter().map(|it| (it, false)))
    {
        // One inside a writable folder adds nothing, and the guest could swap it for a symlink.
        let is_covered = writable.iter().any(|outer| {
            folder.real.starts_with(&outer.real) && (!write || folder.real != outer.real)
        });
        if !is_covered && !folders.contains(&(folder.clone(), write)) {
            folders.push((folder.clone(), write));
        }
    }
    folders
}

pub fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut clean, component| {
        if component == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(component);
        }
        clean
    })
}
