//! Splits CSV text into a header and records, as people and spreadsheets write it.

use csv::{Position, StringRecord};
use pegboard_sdk::{Context, Result, bail, ensure};

use crate::export::unguard;

pub struct Sheet<'a> {
    text: &'a str,
    /// Where the records start, after any `sep=` line.
    start: usize,
    pub delimiter: u8,
    /// Each name, with its position in a record. Spreadsheets pad with nameless, empty columns.
    pub header: Vec<(usize, String)>,
    /// Whether a space follows each delimiter, as in `a, b`.
    spaced: bool,
}

impl<'a> Sheet<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let (start, delimiter) = match text.as_bytes() {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', mark, b'\r' | b'\n', ..] => (5, *mark),
            _ => (0, likely_delimiter(text)),
        };
        let mut sheet = Self { text, start, delimiter, header: Vec::new(), spaced: false };
        sheet.check_quotes()?;
        let first = sheet.filled().next().context("the CSV is empty; start it with a header")??;
        let names = first.iter().map(|name| unguard(name.trim()).to_owned()).enumerate();
        sheet.header = names.filter(|(_, name)| !name.is_empty()).collect();
        sheet.spaced = first.len() > 1 && first.iter().skip(1).all(|it| it.starts_with(' '));
        Ok(sheet)
    }

    /// The records below the header. Each has a field for every name in it.
    pub fn records(&self) -> impl Iterator<Item = Result<StringRecord>> {
        self.filled().skip(1).map(|record| {
            let record = record?;
            self.check_shape(&record).with_context(|| self.place(record.position()))?;
            Ok(record)
        })
    }

    pub fn field<'r>(&self, record: &'r StringRecord, at: usize) -> &'r str {
        let field = record.get(at).unwrap_or_default();
        field.strip_prefix(' ').filter(|_| self.spaced && at > 0).unwrap_or(field)
    }

    pub fn place(&self, position: Option<&Position>) -> String {
        let at = self.start + position.map_or(0, |it| it.byte() as usize);
        // The reader's position is before the line ends that it skipped.
        let skipped = self.text.bytes().skip(at).take_while(|b| matches!(b, b'\r' | b'\n')).count();
        self.line(at + skipped)
    }

    fn line(&self, at: usize) -> String {
        let before = self.text.get(..at).unwrap_or_default();
        format!("line {}", 1 + before.matches('\n').count().max(before.matches('\r').count()))
    }

    fn filled(&self) -> impl Iterator<Item = csv::Result<StringRecord>> + use<'a> {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(self.delimiter).has_headers(false).flexible(true);
        let records = builder.from_reader(&self.text.as_bytes()[self.start..]).into_records();
        records.filter(|it| !it.as_ref().is_ok_and(|record| record.as_slice().trim().is_empty()))
    }

    fn check_shape(&self, record: &StringRecord) -> Result<()> {
        let filled = |field: &str| !field.trim().is_empty();
        let named = self.header.iter().filter(|(at, _)| record.get(*at).is_some_and(filled));
        ensure!(
            named.count() == record.iter().filter(|it| filled(it)).count(),
            "a value has no column name above it; make the header the first line, name every \
             column, and quote values that contain the delimiter"
        );
        ensure!(
            self.header.last().is_none_or(|(at, _)| *at < record.len()),
            "there are fewer fields than in the header; add the empty ones, or remove the line"
        );
        Ok(())
    }

    /// The reader accepts a stray quote, and would fold the following rows into one cell.
    fn check_quotes(&self) -> Result<()> {
        let ends_field = |b: u8| b == self.delimiter || b == b'\r' || b == b'\n';
        let mut bytes = self.text.bytes().enumerate().skip(self.start).peekable();
        let mut at_start = true;
        while let Some((at, byte)) = bytes.next() {
            if at_start && byte == b'"' {
                let mut closed = false;
                while !closed && bytes.any(|(_, b)| b == b'"') {
                    closed = bytes.next_if(|(_, b)| *b == b'"').is_none();
                }
                while bytes.next_if(|(_, b)| *b == b' ' && !ends_field(*b)).is_some() {}
                if !closed || bytes.peek().is_some_and(|(_, b)| !ends_field(*b)) {
                    bail!(
                        "{}: a quoted value does not end at a closing quote; close it, and \
                         write a quote within it as \"\"",
                        self.line(at)
                    );
                }
            }
            at_start = ends_field(byte);
        }
        Ok(())
    }
}

/// The commonest one outside quotes in the header. A comma loses a tie, as names may contain one.
fn likely_delimiter(text: &str) -> u8 {
    let header = text.split(['\r', '\n']).find(|it| !it.trim().is_empty()).unwrap_or_default();
    let unquoted: String = header.split('"').step_by(2).collect();
    let counts = b",;\t".map(|mark| (mark, unquoted.bytes().filter(|b| *b == mark).count()));
    counts.into_iter().filter(|it| it.1 > 0).max_by_key(|it| it.1).map_or(b',', |it| it.0)
}
