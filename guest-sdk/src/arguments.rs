//! A tool's parameters: their schema going out, and their values coming in.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::__private::wit;

/// Collects a tool's input schema.
pub struct Parameters {
    generator: SchemaGenerator,
    properties: Map<String, Value>,
    required: Vec<&'static str>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self { generator: generator(), properties: Map::new(), required: Vec::new() }
    }
}

impl Parameters {
    /// Adds a parameter that is required unless its type reads `null`, as an `Option` does.
    pub fn add<T: JsonSchema + DeserializeOwned>(&mut self, name: &'static str, doc: &str) {
        let schema = self.schema_of::<T>(doc);
        self.properties.insert(name.into(), schema.into());
        if T::deserialize(Value::Null).is_err() {
            self.required.push(name);
        }
    }

    pub fn add_with_default<T: JsonSchema + Serialize>(&mut self, name: &str, doc: &str, value: T) {
        let mut schema = self.schema_of::<T>(doc);
        schema.insert("default".into(), json!(value));
        self.properties.insert(name.into(), schema.into());
    }

    pub fn into_schema(mut self) -> String {
        let mut schema = json!({
            "type": "object",
            "properties": self.properties,
            "required": self.required,
            "additionalProperties": false,
        });
        // Only recursive types stay out of line.
        let definitions = self.generator.take_definitions(true);
        if !definitions.is_empty() {
            schema["$defs"] = definitions.into();
        }
        schema.to_string()
    }

    fn schema_of<T: JsonSchema>(&mut self, doc: &str) -> schemars::Schema {
        let mut schema = self.generator.subschema_for::<T>();
        if !doc.is_empty() {
            schema.insert("description".into(), doc.into());
        }
        schema
    }
}

/// The arguments of one call.
pub struct Arguments(pub(crate) Vec<wit::Argument>);

impl Arguments {
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, String> {
        match self.take_if_given(name)? {
            Some(value) => Ok(value),
            None => T::deserialize(Value::Null).map_err(|_| format!("`{name}` is required")),
        }
    }

    pub fn take_if_given<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, String> {
        let Some(position) = self.0.iter().position(|argument| argument.name == name) else {
            return Ok(None);
        };
        let value = match self.0.swap_remove(position).value {
            wit::Value::Text(text) => serde_path_to_error::deserialize(Value::String(text)),
            wit::Value::Json(json) => {
                serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&json))
            }
        };
        value.map(Some).map_err(|error| match error.path().iter().next() {
            Some(_) => format!("`{name}` is not valid at {error}"),
            None => format!("`{name}` is not valid: {}", error.inner()),
        })
    }
}

pub fn schema_of<T: JsonSchema>() -> Value {
    generator().into_root_schema_for::<T>().into()
}

fn generator() -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator()
}
