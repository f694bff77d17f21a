//! A server's fields, each taken once, so that what remains is what was not carried over.

use serde_json::{Map, Value};

pub struct Fields(Map<String, Value>);

impl Fields {
    /// A field that is null or empty says nothing.
    pub fn of(value: &Value) -> Option<Self> {
        let mut fields = value.as_object()?.clone();
        fields.retain(|_, value| match value {
            Value::Null => false,
            Value::String(text) => !text.trim().is_empty(),
            Value::Object(members) => !members.is_empty(),
            _ => true,
        });
        Some(Self(fields))
    }

    /// The first of these spellings that `read` accepts. One that it refuses remains.
    pub fn take<T>(&mut self, names: &[&str], read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let (name, value) =
            names.iter().find_map(|&name| Some((name, read(self.0.get(name)?)?)))?;
        self.0.shift_remove(name);
        Some(value)
    }

    pub fn remaining(&self) -> impl Iterator<Item = &str> {
        let says_something = |value: &Value| !value.as_array().is_some_and(Vec::is_empty);
        self.0.iter().filter(move |(_, value)| says_something(value)).map(|(name, _)| name.as_str())
    }
}

pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// An array's items; an object or array among them becomes JSON text.
pub fn texts(value: &Value) -> Option<Vec<String>> {
    Some(value.as_array()?.iter().filter(|item| !item.is_null()).map(any_text).collect())
}

/// An object's members, with values as in [`texts`].
pub fn pairs(value: &Value) -> Option<Vec<(String, String)>> {
    let members = value.as_object()?.iter().filter(|(_, value)| !value.is_null());
    Some(members.map(|(name, value)| (name.clone(), any_text(value))).collect())
}

pub fn flag(value: &Value) -> Option<bool> {
    text(value)?.to_ascii_lowercase().parse().ok()
}

pub fn positive(value: &Value) -> Option<f64> {
    text(value)?.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
}

fn any_text(value: &Value) -> String {
    text(value).unwrap_or_else(|| value.to_string())
}
