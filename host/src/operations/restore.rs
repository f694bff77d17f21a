//! Puts a backup in the place of the database.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pegboard_store::{Actor, OpenError, Store};

use super::OPERATOR;
use super::id_ceiling::IdCeiling;
use crate::home::Home;
use crate::process;

/// Returns where the replaced file is kept. `take_lock` must end the host and take its lock, and
/// is called only once the backup has proved whole.
pub fn restore(
    home: &Home,
    backup: &Path,
    take_lock: impl FnOnce() -> Result<File>,
) -> Result<Option<PathBuf>> {
    let (database, folder) = (home.database(), &home.data_dir());
    ensure!(
        backup.is_file(),
        "{} is not a file; name one that `pegboard backup` wrote",
        backup.display()
    );
    let mut copy = process::interruption::draft_in(folder)?;
    File::open(backup)
        .and_then(|mut file| io::copy(&mut file, &mut copy))
        .with_context(|| format!("cannot copy {}", backup.display()))?;
    copy.as_file().sync_all()?;
    let restored = Store::open(copy.path(), drop).map_err(|error| match error {
        OpenError::Damaged(why) => anyhow!(
            "it is damaged or not a backup ({why}); use another, or `pegboard import` for an export"
        ),
        other => other.into(),
    });
    let restored = restored.with_context(|| format!("cannot restore {}", backup.display()))?;

    let _lock = take_lock()?;
    let current =
        database.exists().then(|| Store::open(&database, drop).ok()?.read().ok()?.last_id().ok());
    let mut ceiling = IdCeiling::read(home);
    let marked =
        restored.mark_restored(Actor::operator(OPERATOR), current.flatten().unwrap_or(ceiling.id));
    process::runtime()?.block_on(marked)?;
    ceiling.keep_above(restored.read()?.last_id()?);
    restored.close();

    // A link and then a rename, so that there is a database at every moment.
    let kept = current.map(|_| {
        database.with_extension(format!(
            "replaced-{}",
            jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ")
        ))
    });
    kept.as_ref().map(|kept| fs::hard_link(&database, kept)).transpose()?;
    copy.persist(&database)?;
    File::open(folder)?.sync_all()?;
    Ok(kept)
}
