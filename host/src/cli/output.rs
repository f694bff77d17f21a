//! What commands print.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde::Serialize;

use pegboard::terminal::{inert, inert_line};

#[derive(Debug, thiserror::Error)]
#[error("stdout was closed")]
pub struct ReaderGone;

/// Prints text for a person.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    write(&inert(text.as_ref()))
}

/// Prints a result: unchanged for a program, and inert on a terminal.
pub fn data(text: &str) -> Result<()> {
    if io::stdout().is_terminal() { say(text) } else { write(text) }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    data(&serde_json::to_string_pretty(value)?)
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| inert_line(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    write(&table.trim_fmt())
}

/// Goes to stderr, so that stdout holds only the result.
pub fn remark(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", inert(text.as_ref()));
}

fn write(text: &str) -> Result<()> {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    match write!(io::stdout(), "{text}{end}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => Ok(written?),
    }
}
