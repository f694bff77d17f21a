//! The values that JSON Schema allows its keywords. Clients and model APIs check them, and throw
//! away the whole list over one that is malformed.

use std::collections::HashSet;

use rmcp::model::JsonObject;
use serde_json::Value;

use super::schema::TYPES;

/// Refuses a schema whose structure cannot be made out.
pub fn check(schema: &JsonObject) -> Result<(), String> {
    let is_type = |value: &Value| TYPES.iter().any(|name| value == name);
    let malformed = schema.iter().find(|(keyword, value)| match keyword.as_str() {
        "properties" => !is_map_of(value, is_schema),
        "required" => !are_names(value),
        "type" => !is_type(value) && !is_list_of(value, is_type),
        "enum" => !value.is_array(),
        "anyOf" | "oneOf" | "allOf" => !is_list_of(value, is_schema),
        _ => false,
    });
    malformed.map_or(Ok(()), |(keyword, _)| {
        Err(format!("`{keyword}` in its schema is not valid JSON Schema"))
    })
}

/// Whether to list any other keyword. Without a malformed one the tool is still of use, and its
/// source still checks what it gets.
pub fn mend(keyword: &str, value: &mut Value) -> bool {
    match keyword {
        "title" | "description" | "$comment" | "$id" | "$anchor" | "$ref" | "format"
        | "pattern" | "contentEncoding" | "contentMediaType" => value.is_string(),
        "deprecated" | "readOnly" | "writeOnly" | "uniqueItems" => value.is_boolean(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|it| it > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains"
        | "minProperties" | "maxProperties" => {
            value.as_f64().is_some_and(|it| it >= 0.0 && it.fract() == 0.0)
        }
        "items"
        | "contains"
        | "additionalProperties"
        | "unevaluatedItems"
        | "unevaluatedProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => is_schema(value),
        "examples" => value.is_array(),
        "prefixItems" => is_list_of(value, is_schema),
        "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            is_map_of(value, is_schema)
        }
        "required" => {
            drop_repeats(value);
            value.get(0).is_some()
        }
        "dependentRequired" => {
            value.as_object_mut().into_iter().flat_map(|it| it.values_mut()).for_each(drop_repeats);
            is_map_of(value, are_names)
        }
        _ => true,
    }
}

fn drop_repeats(list: &mut Value) {
    if let Value::Array(items) = list {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.clone()));
    }
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

fn are_names(value: &Value) -> bool {
    value.as_array().is_some_and(|names| names.iter().all(Value::is_string))
}

/// These lists may not be empty.
fn is_list_of(value: &Value, is_item: impl Fn(&Value) -> bool) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(is_item))
}

fn is_map_of(value: &Value, is_member: impl Fn(&Value) -> bool) -> bool {
    value.as_object().is_some_and(|members| members.values().all(is_member))
}
