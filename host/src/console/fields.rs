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
        let mut fields = self.without(name);
        fields.0.push((name.to_owned(), value.to_owned()));
        fields
    }

    pub fn without(&self, name: &str) -> Self {
        Self(self.0.iter().filter(|(it, _)| it != name).cloned().collect())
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

/// What an optional value is when it is given.
pub fn apart_from_null(schema: &Value) -> &Value {
    let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    match Vec::from_iter(choices.into_iter().flatten().filter(|it| it["type"] != "null"))[..] {
        [only] => only,
        _ => schema,
    }
}

/// A JSON array, or items with commas between.
pub fn list_in(text: &str) -> Vec<String> {
    let items = || {
        text.split([',', '\n'])
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect()
    };
    serde_json::from_str(text).unwrap_or_else(|_| items())
}

fn argument(text: &str, schema: &Value) -> Argument {
    let (json, schema) = (serde_json::from_str::<&RawValue>(text).ok(), apart_from_null(schema));
    let is_list = schema["type"] == "array" && schema["items"]["type"] == "string";
    if is_list && !json.is_some_and(|it| it.get().starts_with('[')) {
        return Argument::Json(Value::from(list_in(text)).to_string());
    }
    let typed =
        json.filter(|_| schema["type"] != "string").and_then(|it| Argument::from_raw(it).ok());
    typed.unwrap_or_else(|| Argument::Text(text.to_owned()))
}

/// A list as it reads back through [`list_in`].
pub fn list_text(items: &[String]) -> String {
    let is_plain = |it: &String| !it.contains([',', '\n', '[']);
    if items.iter().all(is_plain) { items.join(", ") } else { Value::from(items).to_string() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_field_becomes_what_its_schema_wants() {
        let optional = |schema| json!({"anyOf": [schema, {"type": "null"}]});
        let texts = json!({"type": "array", "items": {"type": "string"}});
        for (text, schema, expected) in [
            ("1.10", optional(json!({"type": "string"})), r#""1.10""#),
            ("a, b", optional(texts.clone()), r#"["a","b"]"#),
            (&super::list_text(&["a,b".into()]), texts, r#"["a,b"]"#),
            ("12345678901234567890123", json!({"type": "integer"}), "12345678901234567890123"),
            ("word", json!({}), r#""word""#),
        ] {
            assert_eq!(super::argument(text, &schema).into_json(), expected);
        }
    }
}
