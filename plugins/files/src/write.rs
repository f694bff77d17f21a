//! Writes files in place.
//!
//! Renaming a new file over the old one would reset its mode, which WASI can neither read nor set,
//! and would replace a link. So a failed write is undone instead.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use pegboard_sdk::{Result, check_write, ensure};

use crate::disk::{self, explain, read_up_to};

/// Creates a file, with any missing folders, or replaces all of its content.
#[pegboard_sdk::tool(destructive, idempotent, open_world = false)]
fn write(
    /// An absolute path.
    path: &str,
    content: &str,
) -> Result<String> {
    ensure!(!path.ends_with('/'), "{path} names a folder; add a file name");
    let path = &*check_write(path)?;
    let target = Path::new(path);
    if target.try_exists().map_err(explain(target))? {
        replace(&disk::open(target, true)?.0, target, content.as_bytes())?;
    } else {
        create(target, content.as_bytes()).map_err(explain(target))?;
    }
    Ok(format!("Wrote {} bytes to {path}", content.len()))
}

fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(parent) = path.parent().filter(|parent| !parent.is_dir()) {
        fs::create_dir_all(parent)?;
    }
    File::create_new(path)?.write_all(content).inspect_err(|_| {
        let _ = fs::remove_file(path);
    })
}

pub fn replace(file: &File, path: &Path, content: &[u8]) -> Result<()> {
    overwrite(file, |size| file.set_len(size), path, content)
}

fn overwrite(
    mut file: impl Read + Write + Seek,
    set_len: impl Fn(u64) -> io::Result<()>,
    path: &Path,
    content: &[u8],
) -> Result<()> {
    let failed = explain(path);
    let old_size = file.seek(SeekFrom::End(0)).map_err(&failed)?;
    file.rewind().map_err(&failed)?;
    let covered = read_up_to(&mut file, content.len()).map_err(&failed)?;
    let (head, tail) = content.split_at(covered.len());
    let mut write_at = |offset: usize, bytes: &[u8]| {
        file.seek(SeekFrom::Start(offset as u64))?;
        file.write_all(bytes)
    };
    // Growing first meets a full disk while the old bytes are still untouched.
    let (error, undone) = match write_at(head.len(), tail) {
        Err(error) => (error, set_len(old_size)),
        Ok(()) => match write_at(0, head).and_then(|()| set_len(content.len() as u64)) {
            Err(error) => (error, set_len(old_size).and(write_at(0, &covered))),
            Ok(()) => return Ok(()),
        },
    };
    let state = if undone.is_ok() { "the file is unchanged" } else { "the file may be damaged" };
    Err(failed(error).context(state))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::folder_with;

    #[test]
    fn a_file_is_created_with_its_folders_and_then_replaced() {
        let (_folder, root) = folder_with(&[]);
        let path = format!("{root}/a/b/c");
        for content in ["first", "the second", "3rd", ""] {
            let reply = write(&path, content).unwrap();
            assert_eq!(reply, format!("Wrote {} bytes to {path}", content.len()));
            assert_eq!(fs::read_to_string(&path).unwrap(), content);
        }
    }

    #[test]
    fn the_file_stays_the_same_file() {
        let (_folder, root) = folder_with(&[("a", b"old")]);
        fs::hard_link(format!("{root}/a"), format!("{root}/b")).unwrap();
        write(&format!("{root}/b"), "new").unwrap();
        assert_eq!(fs::read(format!("{root}/a")).unwrap(), b"new");
    }

    #[test]
    fn a_failed_write_leaves_the_old_content() {
        // A slice cannot grow, like a file on a full disk.
        let mut disk = *b"old";
        for content in ["longer", "n"] {
            let set_len = |size| if size == 3 { Ok(()) } else { Err(io::Error::other("broken")) };
            let file = io::Cursor::new(&mut disk[..]);
            let error = overwrite(file, set_len, "/a".as_ref(), content.as_bytes()).unwrap_err();
            assert_eq!((&*error.to_string(), &disk), ("the file is unchanged", b"old"));
        }
    }
}
