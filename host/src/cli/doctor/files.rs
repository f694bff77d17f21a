//! Whether the home is private, writable and has room.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use pegboard::home::{Home, read_text};
use rustix::fs::Access;

const LEAST_ROOM: ByteSize = ByteSize::mib(100);

/// What other users must not have: the bits of the mode, in words, and as `chmod` takes them away.
type Forbidden = (u32, &'static str, &'static str);
const ANY_USE: Forbidden = (0o077, "is open to", "go-rwx");
const WRITING: Forbidden = (0o022, "can be changed by", "go-w");

pub fn check(home: &Home) -> impl Iterator<Item = Result<()>> {
    let logins = fs::read_dir(home.logins_dir()).into_iter().flatten().flatten();
    let private = [home.dir().to_owned(), home.data_dir(), home.secrets(), home.key()];
    let private = private.into_iter().chain(logins.map(|it| it.path())).map(|it| (it, ANY_USE));
    // Whoever can change these can run code as the operator.
    let trusted = [home.config(), home.lock_file(), home.cache_dir()].map(|it| (it, WRITING));
    let data = fs::read_dir(home.data_dir()).into_iter().flatten().flatten().map(|it| it.path());
    let written =
        [home.dir().to_owned(), home.data_dir(), home.cache_dir()].into_iter().chain(data);
    (private.chain(trusted).map(|(path, forbidden)| is_guarded(&path, forbidden)))
        .chain(written.filter(|it| it.exists()).map(|it| is_writable(&it)))
        .chain([has_room(&home.data_dir()), holds_a_key(&home.key())])
}

fn is_guarded(path: &Path, (bits, exposure, change): Forbidden) -> Result<()> {
    let shown = path.display().to_string();
    ensure!(
        !path.metadata().is_ok_and(|it| it.mode() & bits != 0),
        "{shown} {exposure} other users; run `chmod {change} {}`",
        shlex::try_quote(&shown)?
    );
    Ok(())
}

fn is_writable(path: &Path) -> Result<()> {
    rustix::fs::access(path, Access::READ_OK | Access::WRITE_OK).map_err(|why| {
        anyhow::anyhow!(
            "{} cannot be written ({why}); make it yours with `chown` and `chmod u+rw`, on a disk that is mounted for writing",
            path.display()
        )
    })
}

fn has_room(dir: &Path) -> Result<()> {
    let disk = rustix::fs::statvfs(dir).with_context(|| dir.display().to_string())?;
    let room = ByteSize(disk.f_bavail.saturating_mul(disk.f_frsize));
    ensure!(
        room >= LEAST_ROOM,
        "the disk of {} has only {room} free; make room, or writes will fail",
        dir.display()
    );
    Ok(())
}

fn holds_a_key(path: &Path) -> Result<()> {
    ensure!(
        !path.exists() || !read_text(path)?.trim().is_empty(),
        "{} is empty, so it lets nobody in; delete it, and the host makes a new key",
        path.display()
    );
    Ok(())
}
