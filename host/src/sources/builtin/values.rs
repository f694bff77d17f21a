//! The store's values as agents write them.

use std::borrow::Cow;

use pegboard_store::{ClaimId, Link, ListId, Priority, Refusal, Status, TaskId};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::tool::ALSO_INTEGER;

/// A string, or a number taken as its digits.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct Name(pub String);

impl From<Value> for Name {
    fn from(value: Value) -> Self {
        Self(if let Value::String(text) = value { text } else { value.to_string() })
    }
}

impl Name {
    pub fn into_link(self) -> Link {
        Link(self.0)
    }
}

/// Types that are read from a `Name`.
macro_rules! named {
    ($($(#[$doc:meta])* $name:ident($inner:ty) = $parse:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Deserialize)]
        #[serde(try_from = "Name")]
        pub struct $name(pub $inner);

        impl TryFrom<Name> for $name {
            type Error = Refusal;

            fn try_from(Name(text): Name) -> Result<Self, Refusal> {
                $parse(text.as_str()).map(Self)
            }
        }
    )*};
}

named! {
    /// `T-42` going out; also `t-42`, `#42` or the number 42 coming in.
    #[derive(Copy)]
    Id(TaskId) = str::parse;
    IdOrNone(Option<TaskId>) = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
    List(ListId) = str::parse;
    ListOrAll(Option<ListId>) = |text: &str| (text != "*").then(|| text.parse()).transpose();
    Claim(ClaimId) = str::parse;
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(&self.0)
    }
}

#[derive(Deserialize)]
pub struct Rank(pub Priority);

#[derive(Deserialize)]
pub struct AnyStatus(pub Status);

#[derive(Deserialize)]
pub struct SettableStatus(pub Status);

#[derive(Deserialize)]
pub struct FinalStatus(pub Status);

macro_rules! schemas {
    ($($($name:ident),+ => $schema:tt;)*) => {$($(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+)*};
}

schemas! {
    Id, IdOrNone, Name => {"type": "string", ALSO_INTEGER: true};
    List, ListOrAll, Claim => {"type": "string"};
    Rank => {"type": "integer", "minimum": 0, "maximum": 4};
    AnyStatus => {"type": "string", "enum": Status::ALL};
    SettableStatus => {"type": "string", "enum": Status::ALL.iter().filter(|it| **it != Status::Running).collect::<Vec<_>>()};
    FinalStatus => {"type": "string", "enum": [Status::Done, Status::Failed, Status::Queued]};
}
