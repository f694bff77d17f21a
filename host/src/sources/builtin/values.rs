//! The store's values as agents write them.

use std::borrow::Cow;

use pegboard_store::{ListId, Priority, Status, TaskId};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::tool::ALSO_INTEGER;

/// `T-42` going out; also `t-42`, `#42` or the number 42 coming in.
#[derive(Clone, Copy)]
pub struct Id(pub TaskId);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let id = match Value::deserialize(input)? {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        };
        id.map(Self).map_err(D::Error::custom)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&self.0)
    }
}

#[derive(Deserialize)]
pub struct List(pub ListId);

#[derive(Deserialize)]
pub struct Rank(pub Priority);

#[derive(Deserialize)]
pub struct AnyStatus(pub Status);

#[derive(Deserialize)]
pub struct SettableStatus(pub Status);

macro_rules! schemas {
    ($($name:ident => $schema:tt,)*) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

schemas! {
    Id => {"type": "string", ALSO_INTEGER: true},
    List => {"type": "string"},
    Rank => {"type": "integer", "minimum": 0, "maximum": 4},
    AnyStatus => {"type": "string", "enum": Status::ALL},
    SettableStatus => {"type": "string", "enum": Status::ALL.iter().filter(|it| **it != Status::Running).collect::<Vec<_>>()},
}
