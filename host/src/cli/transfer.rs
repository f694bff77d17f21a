//! `backup`, `restore`, `export` and `import`.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pegboard::control::{Answer, Request, Transfer};
use pegboard::home::Home;
use pegboard::interchange::{self, Destination, Reading};
use pegboard::process::interruption::draft_in;
use pegboard_store::{ImportReport, ListId};

use super::client::{self, Connection, Found};
use super::output::{self, remark, say};

pub fn backup(home: &Home, path: &Path) -> Result<()> {
    ensure!(path != "-", "a backup cannot go to stdout; name a file, or use `pegboard export`");
    let tasks = write_whole(home, path, |file| {
        let mut tasks = 0;
        finish(begin(home, Transfer::Backup, file.as_fd())?, |count| tasks = count).map(|_| tasks)
    })?;
    say(format!("backed up {} to {}", count(tasks), path.display()))
}

pub fn restore(home: &Home, path: &Path) -> Result<()> {
    let take_lock = || loop {
        match client::find(home, &Request::Stop, &[])? {
            Found::Vacancy(lock) => return Ok(lock),
            Found::Host(_) => remark("stopped the host; its clients must reconnect"),
        }
    };
    let kept = pegboard::restore(home, path, take_lock)?;
    say(format!("restored {}", path.display()))?;
    kept.map_or(Ok(()), |kept| {
        say(format!("the database that it replaced is now {}", kept.display()))
    })
}

pub fn export(home: &Home, path: Option<&Path>) -> Result<()> {
    let export = |output: &mut dyn io::Write| {
        let (shipment, sender) = io::pipe()?;
        let connection = begin(home, Transfer::Export, sender.as_fd())?;
        drop(sender);
        match interchange::write_export(shipment, output) {
            // The host's own account of why it broke off says more.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                finish(connection, drop).and(Err(error.into()))
            }
            written => output::written(written),
        }
    };
    match path.filter(|path| *path != "-") {
        Some(path) => say(format!(
            "exported {} to {}",
            count(write_whole(home, path, |mut file| export(&mut file))?),
            path.display()
        )),
        None => export(&mut io::stdout().lock()).map(drop),
    }
}

pub fn import(home: &Home, path: &Path, chosen: Option<ListId>, dry_run: bool) -> Result<()> {
    let Answer::List(here) =
        client::ask(home, &Request::List(client::attach_here().dirs), &[])?.answer
    else {
        bail!("the host did not name a list");
    };
    let shipment = tempfile::tempfile_in(home.data_dir())?;
    let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template("reading: {human_pos} tasks")?);
    let destination = Destination { chosen, fallback: here.unwrap_or_else(ListId::inbox) };
    let reading =
        interchange::read(path, destination, &shipment, &mut |read| bar.set_position(read as u64))?;

    bar.set_style(ProgressStyle::with_template("importing: {bar:40} {human_pos} of {human_len}")?);
    bar.set_length(reading.tasks);
    let answer = finish(begin(home, Transfer::Import { dry_run }, shipment.as_fd())?, |written| {
        bar.set_position(written)
    })?;
    drop(bar);
    let Answer::Imported(report) = answer else { bail!("the host did not report on the import") };
    say(summary(reading, report, dry_run))
}

fn summary(
    Reading { format, deleted, mut notes, list, .. }: Reading,
    report: ImportReport,
    dry_run: bool,
) -> String {
    let ImportReport { added, known, retitled, other_projects, kept_ids, cut_links, cycles } =
        report;
    let place = list.map(|list| format!(" into `{list}`")).unwrap_or_default();
    let mut lines = vec![format!(
        "{} {} from {format}{place}",
        if dry_run { "would import" } else { "imported" },
        count(added)
    )];
    lines.extend((known > 0).then(|| format!("skipped {} imported before", count(known))));
    lines.extend(
        (deleted > 0).then(|| format!("skipped {} marked as deleted", count(deleted as u64))),
    );
    if format == "pegboard" && added > 0 && !kept_ids {
        notes.push("the tasks get new ids, because theirs have been used here".to_owned());
    }
    if other_projects > 0 {
        notes.push("the list has these ids from another project, with other titles, so the two are kept apart".to_owned());
    }
    if retitled > 0 {
        notes.push(format!("{retitled} of the skipped had another title then; if this is another project, give it its own --list"));
    }
    if cut_links > 0 {
        notes.push(format!(
            "left out {cut_links} of the links, as each would close a cycle:\n  {}",
            cycles.join("\n  ")
        ));
    }
    lines.extend(notes.into_iter().map(|note| format!("note: {note}")));
    lines.join("\n")
}

fn count(tasks: u64) -> String {
    format!("{tasks} task{}", if tasks == 1 { "" } else { "s" })
}

fn begin(home: &Home, transfer: Transfer, file: BorrowedFd) -> Result<Connection> {
    client::ask(home, &Request::Transfer(transfer), &[file])
}

fn finish(mut connection: Connection, mut progress: impl FnMut(u64)) -> Result<Answer> {
    loop {
        match connection.next_answer()? {
            Answer::Progress(tasks) => progress(tasks),
            last => return Ok(last),
        }
    }
}

/// The file appears complete and synced, or an earlier one stays as it was.
fn write_whole<T>(home: &Home, path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let unwritable = || format!("cannot write {}", path.display());
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    ensure!(
        path.is_file() || !path.exists(),
        "{} is not a regular file; name a file to write",
        path.display()
    );
    let own = [home.config(), home.secrets(), home.key(), home.lock_file(), home.data_dir()];
    ensure!(
        !own.iter().any(|it| it.canonicalize().is_ok_and(|it| path.starts_with(it))),
        "{} is part of the home itself; name another file",
        path.display()
    );
    let folder = path.parent().with_context(unwritable)?;
    let draft = draft_in(folder).with_context(unwritable)?;
    let outcome = fill(draft.as_file())?;
    draft
        .as_file()
        .sync_all()
        .and_then(|()| Ok(draft.persist(&path)?))
        .and_then(|_| File::open(folder)?.sync_all())
        .with_context(unwritable)?;
    Ok(outcome)
}
