//! Parses a client's file, JSON with comments or TOML, into one kind of tree.

use std::path::Path;

use serde_json::Value;

use crate::{Error, files};

const MAX_BYTES: u64 = 64 << 20;
const NAME_THE_FILE: &str = "name the client's own file, such as .mcp.json or config.toml";
const CORRECT_IT: &str = "correct that line, then import again";

pub enum Document {
    Json(Value),
    Toml(Value),
}

pub fn read(path: &Path) -> Result<Document, Error> {
    let metadata = path.metadata().map_err(|cause| Error::unreadable(path, cause))?;
    if !metadata.is_file() {
        return Err(Error::new(path, "this is not a regular file", NAME_THE_FILE));
    }
    if metadata.len() > MAX_BYTES {
        return Err(Error::new(path, "the file is larger than 64 MiB", NAME_THE_FILE));
    }
    let text = files::read_text(path)?;
    let is_json = files::has_extension(path, "json") || text.trim_start().starts_with(['{', '/']);
    if is_json { parse_json(path, text) } else { parse_toml(path, &text) }
}

fn parse_json(path: &Path, mut text: String) -> Result<Document, Error> {
    mend_lone_surrogates(&mut text);
    let parsed = jsonc_parser::parse_to_serde_value(&text, &Default::default());
    parsed.map(Document::Json).map_err(|error| {
        let cause = format!("not valid JSON ({})", error.kind().to_string().to_lowercase());
        Error::at_line(path, error.line_display(), cause, CORRECT_IT)
    })
}

/// The parser's own message is left out, since it can quote a value.
fn parse_toml(path: &Path, text: &str) -> Result<Document, Error> {
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let start = error.span().map_or(0, |span| span.start).min(text.len());
        let line = files::line_after(&text.as_bytes()[..start]);
        Error::at_line(path, line, "not valid TOML", CORRECT_IT)
    })?;
    let tree = serde_json::to_value(table);
    tree.map(Document::Toml).map_err(|_| Error::new(path, "not valid TOML", NAME_THE_FILE))
}

/// JavaScript writes half an emoji when it cuts a string short, as in a client's saved history.
fn mend_lone_surrogates(text: &mut String) {
    let unit_at = |text: &str, at: usize| {
        u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = text.bytes().skip(at).position(|byte| byte == b'\\') {
        at += offset;
        match (unit_at(text, at), unit_at(text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => text.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
}
