//! What the two JSON formats share: loose scalars, extra fields and error positions.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde_json::Value;

use crate::builder::Draft;
use crate::notes::Notes;
use crate::{Error, files};

/// Parses `part`, a slice of the file's `text`, so that an error names the file's line.
pub fn parse<'a, T: Deserialize<'a>>(path: &Path, text: &str, part: &'a str) -> Result<T, Error> {
    serde_json::from_str(part).map_err(|error| {
        let line = line_of(text, part) + error.line().saturating_sub(1);
        let message = error.to_string();
        // serde_json's own position counts from the start of the slice.
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        if error.is_eof() {
            Error::syntax(path, text, line, "the JSON is cut short")
        } else if error.is_syntax() {
            Error::syntax(path, text, line, format_args!("invalid JSON: {cause}"))
        } else {
            Error::syntax(path, text, line, cause)
        }
    })
}

/// The line of `text` on which its slice `part` starts.
pub fn line_of(text: &str, part: &str) -> usize {
    let offset = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
    files::line_after(text.as_bytes().get(..offset).unwrap_or_default())
}

/// A string or a number, as text. Ids and priorities are written both ways.
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor).map(Self)
    }
}

struct ScalarVisitor;

impl Visitor<'_> for ScalarVisitor {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or a number")
    }

    fn visit_str<E>(self, value: &str) -> Result<String, E> {
        Ok(value.trim().to_owned())
    }

    fn visit_u64<E>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E>(self, value: f64) -> Result<String, E> {
        Ok(value.to_string())
    }
}

/// Bounded, because a Task Master id is repeated in the id of every subtask.
pub struct Id(pub String);

const MAX_ID_CHARS: usize = 255;

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Scalar(id) = Scalar::deserialize(deserializer)?;
        if id.is_empty() || id.chars().count() > MAX_ID_CHARS {
            return Err(de::Error::custom(format_args!(
                "an id must have 1 to {MAX_ID_CHARS} characters"
            )));
        }
        Ok(Self(id))
    }
}

/// The fields that a typed record does not name.
pub type Extra = BTreeMap<String, Value>;

/// What a format knows about the fields that end up in [`Extra`].
pub struct Schema {
    /// Kept in the description without a note.
    pub facts: &'static [&'static str],
    /// Left out: the tracker computes them, and they say nothing new about the task.
    pub derived: &'static [&'static str],
}

impl Schema {
    pub fn keep(&self, extra: Extra, draft: &mut Draft, notes: &mut Notes) {
        for (name, value) in extra {
            if self.facts.contains(&name.as_str()) {
                if value != false {
                    draft.description.field(&name, &texts(value));
                }
            } else if !self.derived.contains(&name.as_str()) {
                draft.unknown_field(&name, &texts(value), notes);
            }
        }
    }
}

/// One text for each item of a list or object, and none for an empty value.
pub fn texts(value: Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.into_iter().filter_map(inline).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter_map(|(name, value)| Some(format!("{name}: {}", inline(value)?)))
            .collect(),
        scalar => inline(scalar).into_iter().collect(),
    }
}

fn inline(value: Value) -> Option<String> {
    let text = match value {
        Value::Null => return None,
        Value::String(text) => text,
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Array(_) | Value::Object(_) => texts(value).join("; "),
    };
    (!text.trim().is_empty()).then_some(text)
}
