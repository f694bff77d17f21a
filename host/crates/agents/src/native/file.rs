//! Matches paths. `*` and `?` stay within one name, and `**` is any number of folders.

use std::path::{Component, Path, PathBuf};

use wildmatch::WildMatch;

/// As many as Linux follows.
const MOST_LINKS: u8 = 40;

pub struct File {
    dir: PathBuf,
    /// Absolute and without `..`, which Claude Code also drops before it follows links.
    written: PathBuf,
    real: PathBuf,
}

impl File {
    pub fn new(path: &str, dir: &Path) -> Self {
        let written = absolute(path, &real(dir));
        Self { dir: dir.to_owned(), real: real(&written), written }
    }

    /// Only where it really is counts, so a link in an allowed folder leads nowhere else.
    pub fn is_covered_by(&self, detail: &str) -> bool {
        let glob = absolute(&with_contents(detail), &real(&self.dir));
        let glob = if detail.starts_with(['/', '~']) { real(&glob) } else { glob };
        let is_like = |glob: &str, name: &str| WildMatch::new(glob).matches(name);
        reach(&glob, &self.real, is_like).last() == Some(&true)
    }

    /// With `is_searched`, it is also caught if it is a folder with a match somewhere below it.
    pub fn is_caught_by(&self, detail: &str, is_searched: bool) -> bool {
        // Some file systems ignore case.
        let is_like = |glob: &str, name: &str| WildMatch::new_case_insensitive(glob).matches(name);
        denied_globs(detail, &self.dir).iter().any(|glob| {
            [&self.written, &self.real].iter().any(|path| {
                let reached = reach(&glob.join("**"), path, is_like);
                if is_searched { reached.contains(&true) } else { reached.last() == Some(&true) }
            })
        })
    }

    pub fn as_detail(&self, is_searched: bool) -> String {
        let path = match self.real.strip_prefix(real(&self.dir)) {
            Ok(inside) => Path::new(".").join(inside),
            Err(_) => self.real.clone(),
        };
        let path = path.to_string_lossy().replace('*', "?");
        if is_searched { format!("{}/**", path.trim_end_matches('/')) } else { path }
    }
}

/// Everything that a denial might mean, as absolute patterns.
pub fn denied_globs(detail: &str, dir: &Path) -> Vec<PathBuf> {
    let mut meanings = vec![detail.to_owned()];
    // As in `.gitignore`, and so in Claude Code's own settings.
    if detail.starts_with('/') && !detail.starts_with("//") {
        meanings.push(format!(".{detail}"));
    } else if !detail.trim_end_matches('/').contains('/') && detail != ".." {
        meanings.push(format!("**/{detail}"));
    }
    let globs = meanings.iter().flat_map(|it| [absolute(it, dir), absolute(it, &real(dir))]);
    let mut globs: Vec<_> = globs.flat_map(|it| [real(&it), it]).collect();
    globs.sort();
    globs.dedup();
    globs
}

/// The folder that a `Glob` stays within, if that is certain.
pub fn search_root<'a>(pattern: &'a str, path: Option<&'a str>) -> Option<&'a str> {
    if ["..", "{/", ",/"].iter().any(|it| pattern.contains(it)) {
        return None;
    }
    if !pattern.starts_with(['/', '~']) {
        return Some(path.unwrap_or("."));
    }
    let literal = pattern.split(['*', '?', '[', '{']).next()?;
    Some(&literal[..=literal.rfind('/')?])
}

fn with_contents(detail: &str) -> String {
    if detail.ends_with('/') { format!("{detail}**") } else { detail.to_owned() }
}

/// For each count of the glob's first names, whether those match the whole path.
fn reach(glob: &Path, path: &Path, is_like: impl Fn(&str, &str) -> bool) -> Vec<bool> {
    let globs: Vec<_> = glob.iter().map(|it| it.to_string_lossy()).collect();
    let mut reached = vec![false; globs.len() + 1];
    reached[0] = true;
    for name in path {
        let mut next = vec![false; reached.len()];
        for (at, glob) in globs.iter().enumerate() {
            next[at + 1] = match glob.as_ref() {
                "**" => next[at] || reached[at + 1],
                glob => reached[at] && is_like(glob, &name.to_string_lossy()),
            };
        }
        reached = next;
    }
    reached
}

fn absolute(path: &str, dir: &Path) -> PathBuf {
    let joined = match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => dir.join(path),
    };
    let mut absolute = PathBuf::new();
    for component in joined.components() {
        match component {
            Component::ParentDir => _ = absolute.pop(),
            other => absolute.push(other),
        }
    }
    absolute
}

/// Unlike `canonicalize`, this works for a file that is about to be made, even through a link.
fn real(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    follow(path, &mut real, &mut { MOST_LINKS });
    real
}

fn follow(path: &Path, real: &mut PathBuf, links_left: &mut u8) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            other => {
                real.push(other);
                if *links_left > 0
                    && let Ok(target) = real.read_link()
                {
                    *links_left -= 1;
                    real.pop();
                    follow(&target, real, links_left);
                }
            }
        }
    }
}
