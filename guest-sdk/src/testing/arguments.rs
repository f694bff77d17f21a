//! An agent's arguments, as pegboard passes them on.

use serde_json::{Value, json};

use crate::arguments::{Argument, Arguments};
use crate::dispatch::Tool;
use crate::{Context, Result, ensure};

/// Types and missing names are found as the tool reads its arguments.
pub fn for_tool(tool: &Tool, given: &Value) -> Result<Arguments> {
    let given =
        given.as_object().context("the arguments are not an object; use json!({}) for none")?;
    let schema = tool.input_schema();
    let known = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    let known: Vec<_> = known.map(String::as_str).collect();
    let mut arguments = Vec::new();
    for (name, value) in given {
        ensure!(
            known.contains(&&**name),
            "`{name}` is unknown; accepted are: {}",
            known.join(", ")
        );
        let is_required = schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
        let argument = match value {
            // Models send null for "not given", and pegboard reads it so.
            Value::Null if !is_required && !accepts_null(&schema["properties"][name]) => continue,
            Value::String(text) => Argument::Text(text.clone()),
            other => Argument::Json(other.to_string()),
        };
        arguments.push((name.clone(), argument));
    }
    Ok(Arguments(arguments))
}

fn accepts_null(schema: &Value) -> bool {
    match (&schema["type"], schema["anyOf"].as_array().or(schema["oneOf"].as_array())) {
        (Value::Null, choices) => choices.is_none_or(|it| it.iter().any(accepts_null)),
        (Value::Array(types), _) => types.iter().any(|it| it == "null"),
        (only, _) => only == "null",
    }
}
