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
    write(io::stdout(), &inert(text.as_ref()))
}

/// Prints a result: unchanged for a program, and inert on a terminal.
pub fn data(text: &str) -> Result<()> {
    if io::stdout().is_terminal() { say(text) } else { write(io::stdout(), text) }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    data(&serde_json::to_string_pretty(value)?)
}

/// Prints text that is already inert but for its own colours, which only a terminal gets.
pub fn styled(text: &str) -> Result<()> {
    write(anstream::stdout(), text)
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    styled_table(header, rows.into_iter().map(|row| row.map(|cell| inert_line(&cell))))
}

/// Without rows, it says so on stderr.
pub fn table_or<const N: usize>(
    if_empty: &str,
    header: [&str; N],
    rows: impl ExactSizeIterator<Item = [String; N]>,
) -> Result<()> {
    if rows.len() == 0 {
        remark(if_empty);
        return Ok(());
    }
    table(header, rows)
}

/// To the second.
pub fn time(time: jiff::Timestamp) -> String {
    time.strftime("%F %TZ").to_string()
}

pub fn styled_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let dim = anstyle::Style::new().dimmed();
    let mut table = tabwriter::TabWriter::new(Vec::new()).ansi(true);
    writeln!(table, "{dim}{}{dim:#}", header.join("\t").trim_end())?;
    rows.into_iter().try_for_each(|row| writeln!(table, "{}", row.join("\t")))?;
    let aligned = String::from_utf8(table.into_inner()?)?;
    styled(&aligned.lines().map(str::trim_end).collect::<Vec<_>>().join("\n"))
}

/// Goes to stderr, so that stdout holds only the result.
pub fn remark(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", inert(text.as_ref()));
}

fn write(mut stdout: impl Write, text: &str) -> Result<()> {
    written(write!(stdout, "{text}{}", if text.ends_with('\n') { "" } else { "\n" }))
}

pub fn written<T>(outcome: io::Result<T>) -> Result<T> {
    outcome.map_err(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { ReaderGone.into() } else { error.into() }
    })
}
