//! Files that tasks come from and go to. Commands convert them here, so the host sees only the
//! store's shipments and never holds a whole file.

mod foreign;
mod line_format;
mod lines;

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use line_format::Step;
use pegboard_store::{Item, ListId, read_items, write_item};

/// What was learned in reading a file.
pub struct Reading {
    pub format: &'static str,
    pub tasks: u64,
    /// Records that the source marks as deleted.
    pub deleted: usize,
    pub notes: Vec<String>,
    /// For a format that has no lists of its own.
    pub list: Option<ListId>,
}

/// Where tasks go: to the `chosen` list, else to their own, else to `fallback`.
pub struct Destination {
    pub chosen: Option<ListId>,
    pub fallback: ListId,
}

/// Writes the file or folder at `path` as a shipment. `progress` is told how many tasks are read.
pub fn read(
    path: &Path,
    destination: Destination,
    shipment: &File,
    progress: &mut dyn FnMut(usize),
) -> Result<Reading> {
    let mut output = BufWriter::with_capacity(1 << 16, shipment);
    let mut ship = |item: Item| {
        write_item(&mut output, &item)
            .context("cannot write to pegboard's home; make room on the disk")
    };
    let reading =
        match open_export(path).with_context(|| format!("cannot read {}", path.display()))? {
            Some(export) => lines::read(path, export, destination.chosen, &mut ship, progress)?,
            None => foreign::ship(
                pegboard_importers::read(path, progress)?,
                destination.chosen.unwrap_or(destination.fallback),
                &mut ship,
            )?,
        };
    ship(Item::End)?;
    output.flush()?;
    Ok(reading)
}

/// Writes a shipment as JSON Lines, and returns the number of tasks.
pub fn write_export(shipment: impl Read, output: impl Write) -> std::io::Result<u64> {
    lines::write(
        read_items(BufReader::with_capacity(1 << 16, shipment)),
        BufWriter::with_capacity(1 << 16, output),
    )
}

/// `None` if the path is something other than pegboard's own export.
fn open_export(path: &Path) -> Result<Option<impl BufRead>> {
    let kind = path.metadata()?.file_type();
    if kind.is_dir() {
        return Ok(None);
    }
    ensure!(kind.is_file(), "it is not a regular file; save it as one first");
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    ensure!(!file.fill_buf()?.starts_with(b"redb"), "it is a backup; use `pegboard restore`");
    Ok(lines::starts_export(&String::from_utf8_lossy(file.fill_buf()?)).then_some(file))
}
