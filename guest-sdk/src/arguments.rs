//! A tool's parameters: their schema going out, and their values coming in.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// A type that an argument can have. Its own trait, so that a missing one has its own message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's parameter; it must implement `Deserialize` and `JsonSchema`",
    label = "not readable from an agent's JSON",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to your type, or take a `String` and parse it"
)]
#[doc(hidden)]
pub trait Parameter: Sized {
    /// It is required unless it has a default or its type reads `null`, as an `Option` does.
    fn declare(to: &mut Parameters, name: &'static str, doc: &str, default: Option<Value>);

    fn take(
        from: &mut Arguments,
        name: &str,
        default: Option<fn() -> Self>,
    ) -> Result<Self, String>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Parameter for T {
    fn declare(to: &mut Parameters, name: &'static str, doc: &str, default: Option<Value>) {
        let mut schema = to.generator.subschema_for::<T>();
        if !doc.is_empty() {
            schema.insert("description".into(), doc.into());
        }
        if let Some(default) = default {
            schema.insert("default".into(), default);
        } else if T::deserialize(Value::Null).is_err() {
            to.required.push(name);
        }
        to.properties.insert(name.into(), schema.into());
    }

    fn take(from: &mut Arguments, name: &str, default: Option<fn() -> T>) -> Result<T, String> {
        match (from.take_if_given(name)?, default) {
            (Some(value), _) => Ok(value),
            (None, Some(default)) => Ok(default()),
            (None, None) => {
                T::deserialize(Value::Null).map_err(|_| format!("`{name}` is required"))
            }
        }
    }
}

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
    pub fn into_schema(mut self) -> Value {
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
        schema
    }
}

/// The arguments of one call, by name.
pub struct Arguments(pub(crate) Vec<(String, Argument)>);

/// The host decodes strings, and passes any other value on as JSON.
pub enum Argument {
    Text(String),
    Json(String),
}

impl Arguments {
    fn take_if_given<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, String> {
        let Some(position) = self.0.iter().position(|(given, _)| given == name) else {
            return Ok(None);
        };
        let value = match self.0.swap_remove(position).1 {
            Argument::Text(text) => serde_path_to_error::deserialize(Value::String(text)),
            Argument::Json(json) => {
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
