//! Reads YAML front matter as named lists of text.
//!
//! It takes the parser's events, not its tree, so that `1.10` stays text and
//! neither deep nesting nor aliases can use up the stack or the memory.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::{ScanError, TScalarStyle};

use crate::Error;

pub struct Fields(BTreeMap<String, Vec<String>>);

/// The front matter and the lines after it, or `None` if the file has no front matter.
pub fn split<'a>(path: &Path, text: &'a str) -> Result<Option<(Fields, Vec<&'a str>)>, Error> {
    let is_fence = |line: &&str| line.trim_end() == "---";
    let mut lines: Vec<_> = text.lines().collect();
    let start = lines.iter().take_while(|line| line.trim().is_empty()).count() + 1;
    if !lines.get(start - 1).is_some_and(is_fence) {
        return Ok(None);
    }
    let Some(length) = lines[start..].iter().position(is_fence) else {
        return Err(Error::syntax(path, text, start, "the front matter has no closing `---` line"));
    };
    let fields =
        Fields::parse(path, text, start, lines.drain(..=start + length).skip(start).take(length))?;
    Ok(Some((fields, lines)))
}

impl Fields {
    /// `lines` are those of the file's `text` that follow its first `skipped` lines.
    pub fn parse<'a>(
        path: &Path,
        text: &str,
        skipped: usize,
        lines: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Error> {
        let mut yaml = String::new();
        let mut in_people = false;
        for line in lines {
            if line.starts_with(char::is_alphabetic) {
                in_people = line.starts_with("assignee:") || line.starts_with("reporter:");
            }
            yaml.push_str(&if in_people { quote_handles(line) } else { line.into() });
            yaml.push('\n');
        }
        // The parser would take it for the end of the text and drop the rest.
        if let Some(index) = yaml.lines().position(|line| line.contains('\0')) {
            return Err(Error::syntax(
                path,
                text,
                skipped + index + 1,
                "invalid YAML: a NUL character",
            ));
        }
        read_mapping(&mut Parser::new_from_str(&yaml)).map(Self).map_err(|error| {
            Error::syntax(
                path,
                text,
                skipped + error.marker().line(),
                format_args!("invalid YAML: {}", error.info()),
            )
        })
    }

    pub fn take(&mut self, name: &str) -> String {
        self.take_list(name).join(", ")
    }

    pub fn take_list(&mut self, name: &str) -> Vec<String> {
        self.0.remove(name).unwrap_or_default()
    }

    pub fn into_rest(self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.0.into_iter()
    }
}

/// Backlog.md accepts a bare `@name` for a person, which YAML forbids.
fn quote_handles(line: &str) -> Cow<'_, str> {
    let Some((before, value)) = line.split_once([':', '-']).filter(|_| line.contains('@')) else {
        return line.into();
    };
    let lead = &line[..=before.len()];
    let quote = |name: &str| match name.trim() {
        name if name.starts_with('@') => format!("'{}'", name.replace('\'', "''")),
        name => name.to_owned(),
    };
    match value.trim().strip_prefix('[').and_then(|list| list.rsplit_once(']')) {
        Some((names, after)) => {
            let names: Vec<_> = names.split(',').map(quote).collect();
            format!("{lead} [{}]{after}", names.join(", ")).into()
        }
        None if value.trim_start().starts_with('@') => format!("{lead} {}", quote(value)).into(),
        None => line.into(),
    }
}

type Events<'a> = Parser<std::str::Chars<'a>>;

fn read_mapping(events: &mut Events) -> Result<BTreeMap<String, Vec<String>>, ScanError> {
    let mut fields = BTreeMap::new();
    let mut in_mapping = false;
    loop {
        match events.next_token()? {
            (Event::StreamEnd, _) => return Ok(fields),
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::MappingStart(..), _) if !in_mapping => in_mapping = true,
            (Event::MappingEnd, _) => in_mapping = false,
            (Event::Scalar(name, ..), at) if in_mapping => {
                if fields.contains_key(&name) {
                    return Err(ScanError::new_string(at, format!("`{name}` is given twice")));
                }
                fields.insert(name, read_value(events)?);
            }
            (_, at) => return Err(ScanError::new(at, "expected `name: value`")),
        }
    }
}

/// Every scalar in the value, in order. One inside a mapping reads `name: value`.
fn read_value(events: &mut Events) -> Result<Vec<String>, ScanError> {
    enum Next {
        Item,
        Name,
        Value,
    }
    let mut values = Vec::new();
    let mut open = Vec::new();
    let mut names = String::new();
    loop {
        let (event, at) = events.next_token()?;
        let is_name = matches!(open.last(), Some(Next::Name));
        if let Some(next @ (Next::Name | Next::Value)) = open.last_mut() {
            *next = if is_name { Next::Value } else { Next::Name };
        }
        match event {
            Event::Scalar(name, ..) if is_name => names.extend([&name, ": "]),
            Event::Scalar(text, style, ..) => {
                let is_null = style == TScalarStyle::Plain
                    && matches!(&*text, "~" | "null" | "Null" | "NULL");
                let names = std::mem::take(&mut names);
                if !is_null && !text.trim().is_empty() {
                    values.push(names + text.trim());
                }
            }
            Event::SequenceStart(..) => open.push(Next::Item),
            Event::MappingStart(..) => open.push(Next::Name),
            Event::SequenceEnd | Event::MappingEnd => {
                open.pop();
                names.clear();
            }
            _ => return Err(ScanError::new(at, "write the value out in place of this alias")),
        }
        if open.is_empty() {
            return Ok(values);
        }
    }
}
