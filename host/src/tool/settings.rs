//! Checks a plugin's settings against its schema. No error quotes a value, which may be a secret.

use serde_json::Value;

use super::shape::Shape;
use super::{references, schema_object};

/// As a tool's arguments are checked and converted, and for the ranges of numbers too.
pub fn conform_settings(schema: Value, settings: &str) -> Result<String, String> {
    let schema = settings_schema(schema)?;
    let invalid = |error: serde_json::Error| error.to_string();
    let members = serde_json::from_str(settings).map_err(invalid)?;
    let conformed = Shape::of_object(&schema).conform_arguments(members)?.to_json();
    check_ranges(&schema.into(), &serde_json::from_str(&conformed).map_err(invalid)?, "config")?;
    Ok(conformed)
}

pub fn settings_schema(declared: Value) -> Result<rmcp::model::JsonObject, String> {
    references::inline(schema_object(declared)?)
}

fn check_ranges(schema: &Value, value: &Value, place: &str) -> Result<(), String> {
    match (value, schema["minimum"].as_f64(), schema["maximum"].as_f64()) {
        (Value::Object(members), ..) => members.iter().try_for_each(|(name, member)| {
            check_ranges(&schema["properties"][name], member, &format!("{place}.{name}"))
        }),
        (Value::Array(items), ..) => {
            items.iter().try_for_each(|item| check_ranges(&schema["items"], item, place))
        }
        (_, Some(least), _) if value.as_f64().is_some_and(|it| it < least) => {
            Err(format!("`{place}` must be at least {least}"))
        }
        (_, _, Some(most)) if value.as_f64().is_some_and(|it| it > most) => {
            Err(format!("`{place}` must be at most {most}"))
        }
        _ => Ok(()),
    }
}
