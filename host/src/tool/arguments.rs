use std::fmt;

use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Nesting;

/// An object with more members than this is refused, which keeps checking it cheap.
const MAX_MEMBERS: usize = 10_000;
/// In one argument that is read into a type. Small values take fifty times their text in memory.
const MAX_VALUES: usize = 200_000;

/// The members of a JSON object, read no further than a guest needs: strings are decoded, and
/// every other value stays the text that the caller sent.
#[derive(Clone, Debug, Default)]
pub struct Arguments(pub Vec<(String, Argument)>);

#[derive(Clone, Debug)]
pub enum Argument {
    Text(String),
    /// Valid JSON that is not a string.
    Json(String),
}

impl Argument {
    pub fn from_raw(raw: &RawValue) -> serde_json::Result<Self> {
        let json = raw.get();
        Ok(if json.starts_with('"') {
            Self::Text(serde_json::from_str(json)?)
        } else {
            Self::Json(json.to_owned())
        })
    }

    pub fn into_json(self) -> String {
        match self {
            Self::Text(text) => Value::String(text).to_string(),
            Self::Json(json) => json,
        }
    }
}

impl Arguments {
    /// Reads them into a type. The error names the argument.
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, String> {
        let members = self.0.into_iter().map(|(name, value)| match value {
            Argument::Text(text) => Ok((name, Value::String(text))),
            Argument::Json(json) if Nesting::has_more_values_than(&json, MAX_VALUES) => {
                Err(format!("`{name}` holds more than {MAX_VALUES} values; send fewer"))
            }
            Argument::Json(json) => match serde_json::from_str(&json) {
                Ok(value) => Ok((name, value)),
                Err(error) => Err(format!("`{name}` is not valid: {error}")),
            },
        });
        let object = Value::Object(members.collect::<Result<_, _>>()?);
        serde_path_to_error::deserialize(object)
            .map_err(|error| format!("`{}` is not valid: {}", error.path(), error.inner()))
    }

    pub fn to_json(&self) -> String {
        let mut json = String::from("{");
        for (name, value) in &self.0 {
            json += if json.len() > 1 { "," } else { "" };
            json.extend([&*json_escape_simd::escape(name), ":"]);
            match value {
                Argument::Text(text) => json += &json_escape_simd::escape(text),
                Argument::Json(value) => json += value,
            }
        }
        json + "}"
    }
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Members)
    }
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Arguments;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of arguments")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Arguments, A::Error> {
        let mut members = Vec::new();
        while let Some((name, raw)) = map.next_entry::<String, &RawValue>()? {
            if members.len() == MAX_MEMBERS {
                return Err(de::Error::custom(format!(
                    "an object may have at most {MAX_MEMBERS} members"
                )));
            }
            let half_pair = |_| {
                de::Error::custom(format!(
                    "`{name}` holds half of a surrogate pair; send whole characters"
                ))
            };
            let value = Argument::from_raw(raw).map_err(half_pair)?;
            members.push((name, value));
        }
        Ok(Arguments(members))
    }
}
