//! The fields of a form or a query, and how they become a tool's arguments.

use rmcp::model::JsonObject;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::tool::{Argument, Arguments};

/// Before the name of a field that is an argument. A plugin chooses the rest, which must not be
/// taken for one of the form's own properties.
pub const ARGUMENT: &str = "a.";
/// Before the name of an edited field, for the value that the operator began from.
pub const WAS: &str = "was.";

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn of(pairs: &[(&str, &str)]) -> Self {
        pairs.iter().fold(Self::default(), |fields, (name, value)| fields.with(name, value))
    }

    /// Empty if it is not there.
    pub fn get(&self, name: &str) -> &str {
        self.find(name).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(it, _)| it == name).map(|(_, value)| &**value)
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|it| !it.is_empty())
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.0.iter().filter(|(it, _)| it != name).cloned();
        Self(others.chain([(name.to_owned(), value.to_owned())]).collect())
    }

    /// `path`, with the fields that are not empty as its query.
    pub fn link(&self, path: &str) -> String {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
            query if query.is_empty() => path.to_owned(),
            query => format!("{path}?{query}"),
        }
    }

    /// An empty field is left out, unless it is required or the operator has emptied it.
    pub fn arguments(&self, schema: &JsonObject) -> Arguments {
        let required = schema.get("required").and_then(Value::as_array).map_or(&[][..], |it| it);
        let properties = schema.get("properties").unwrap_or(&Value::Null);
        let arguments = self.0.iter().filter_map(|(field, text)| {
            let name = field.strip_prefix(ARGUMENT)?;
            let is_meant = || {
                required.iter().any(|it| it == name)
                    || self.find(&format!("{WAS}{field}")).is_some()
            };
            (!text.is_empty() || is_meant())
                .then(|| (name.to_owned(), argument(text, &properties[name])))
        });
        Arguments(arguments.collect())
    }
}

fn argument(text: &str, schema: &Value) -> Argument {
    let json = serde_json::from_str::<&RawValue>(text).ok();
    let is_list = schema["type"] == "array" && schema["items"]["type"] == "string";
    if is_list && !json.is_some_and(|it| it.get().starts_with('[')) {
        let items = text.split([',', '\n']).map(str::trim).filter(|it| !it.is_empty());
        return Argument::Json(Value::from_iter(items).to_string());
    }
    let typed =
        json.filter(|_| schema["type"] != "string").and_then(|it| Argument::from_raw(it).ok());
    typed.unwrap_or_else(|| Argument::Text(text.to_owned()))
}

/// A list as it reads back through [`argument`].
pub fn list_text(items: &[String]) -> String {
    let is_plain = |it: &String| !it.contains([',', '\n', '[']);
    if items.iter().all(is_plain) { items.join(", ") } else { Value::from(items).to_string() }
}
