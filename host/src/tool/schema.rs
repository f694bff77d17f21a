//! Rewrites a tool's JSON Schema into the subset that real clients and model APIs accept,
//! without changing which arguments are valid.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::keywords;

/// Marks a string that may also be sent as an integer. Clients are told only of the string.
pub const ALSO_INTEGER: &str = "x-also-integer";

pub const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

const NUMBER_FORMATS: [&str; 4] = ["int", "uint", "float", "double"];

/// The keywords that apply to values of one type alone.
const KEYWORDS_OF: [(&[&str], &[&str]); 4] = [
    (
        &["object"],
        &[
            "properties",
            "required",
            "additionalProperties",
            "patternProperties",
            "propertyNames",
            "minProperties",
            "maxProperties",
        ],
    ),
    (&["array"], &["items", "prefixItems", "minItems", "maxItems", "uniqueItems"]),
    (&["string"], &["minLength", "maxLength", "pattern", "format"]),
    (
        &["number", "integer"],
        &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
    ),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    Kept,
    /// An optional property is listed without `null`. The gateway still accepts that, so this is
    /// for tools to which it means the same as leaving the property out.
    Unlisted,
}

/// Drops what clients choke on and calls do not depend on. Says whether it had a list of types.
pub fn tidy(schema: &mut JsonObject, nulls: Nulls) -> bool {
    schema.retain(|keyword, value| match keyword.as_str() {
        // `x-mcp-header` would oblige HTTP clients to copy arguments into headers.
        "$schema" | "x-mcp-header" | ALSO_INTEGER => false,
        "format" => !value
            .as_str()
            .is_some_and(|it| NUMBER_FORMATS.iter().any(|prefix| it.starts_with(prefix))),
        _ => true,
    });
    update_draft(schema);
    schema.retain(|keyword, value| keywords::mend(keyword, value));
    tidy_properties(schema, nulls);
    let had_list = split_types(schema);
    if schema.get("type").is_some_and(|it| it == "array")
        && !schema.contains_key("unevaluatedItems")
    {
        let items = schema.entry("items").or_insert(json!({}));
        if *items == true {
            *items = json!({});
        }
    }
    let had_list =
        subschemas(schema).into_iter().fold(had_list, |found, child| tidy(child, nulls) | found);
    // Rewriting a property may have laid bare another `null`.
    tidy_properties(schema, nulls);
    had_list
}

fn tidy_properties(schema: &mut JsonObject, nulls: Nulls) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        if let Value::Bool(allowed) = *property {
            *property = if allowed { json!({}) } else { json!({"not": {}}) };
        }
        if let Some(property) = property
            .as_object_mut()
            .filter(|_| nulls == Nulls::Unlisted && !required.iter().any(|it| it == name))
        {
            drop_null(property);
        }
    }
}

/// Without `$schema`, a schema is read as draft 2020-12, in which these are written otherwise.
fn update_draft(schema: &mut JsonObject) {
    let rename = |schema: &mut JsonObject, old: &str, new: &str| {
        schema.shift_remove(old).map(|value| schema.insert(new.to_owned(), value));
    };
    if schema.get("items").is_some_and(Value::is_array) {
        rename(schema, "items", "prefixItems");
        rename(schema, "additionalItems", "items");
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(is_exclusive)) = schema.get(exclusive) {
            schema.shift_remove(exclusive);
            if is_exclusive {
                rename(schema, bound, exclusive);
            }
        }
    }
    if let Some(Value::Object(dependencies)) = schema.shift_remove("dependencies") {
        let (names, schemas): (JsonObject, _) =
            dependencies.into_iter().partition(|(_, it)| it.is_array());
        let keywords = [("dependentRequired", names), ("dependentSchemas", schemas)];
        let given = keywords.into_iter().filter(|(_, members)| !members.is_empty());
        schema.extend(given.map(|(keyword, members)| (keyword.to_owned(), members.into())));
    }
}

/// Writes a list of types as `anyOf`, each choice with the keywords that are about its type.
fn split_types(schema: &mut JsonObject) -> bool {
    let Some(Value::Array(listed)) = schema.get("type") else { return false };
    let mut types = Vec::new();
    for name in listed {
        if !types.contains(name) {
            types.push(name.clone());
        }
    }
    if let [only] = &*types {
        schema["type"] = only.clone();
        return false;
    }
    let choices = types.into_iter().map(|name| {
        let own = KEYWORDS_OF.iter().filter(|(types, _)| types.iter().any(|it| name == *it));
        let own =
            own.flat_map(|(_, keywords)| *keywords).filter_map(|it| schema.get_key_value(*it));
        let own: Vec<_> = own.map(|(keyword, value)| (keyword.clone(), value.clone())).collect();
        [("type".to_owned(), name)].into_iter().chain(own).collect::<Value>()
    });
    let choices: Value = choices.collect();
    let is_moved =
        |keyword: &str| KEYWORDS_OF.iter().any(|(_, keywords)| keywords.contains(&keyword));
    schema.retain(|keyword, _| keyword != "type" && !is_moved(keyword));
    if schema.contains_key("anyOf") {
        also(schema, json!({"anyOf": choices}));
    } else {
        schema.insert("anyOf".to_owned(), choices);
    }
    true
}

pub fn also(schema: &mut JsonObject, other: Value) {
    if let Value::Array(all) = schema.entry("allOf").or_insert(json!([])) {
        all.push(other);
    }
}

/// An optional property can be left out instead, which spares clients a list of types.
fn drop_null(property: &mut JsonObject) {
    property.retain(|keyword, value| keyword != "default" || !value.is_null());
    for (keyword, null) in
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))]
    {
        let Some(Value::Array(choices)) =
            property.get_mut(keyword).filter(|it| it.get(1).is_some())
        else {
            continue;
        };
        if choices.iter().any(|choice| *choice != null) {
            choices.retain(|choice| *choice != null);
        }
        match (keyword, &mut **choices) {
            ("type", [only]) => property[keyword] = only.take(),
            ("anyOf", [Value::Object(only)]) => {
                let mut only = std::mem::take(only);
                property.shift_remove(keyword);
                only.extend(std::mem::take(property));
                *property = only;
                drop_null(property);
            }
            _ => {}
        }
    }
}

/// The schemas directly inside this one, as opposed to data such as `default` or `enum`.
pub fn subschemas(schema: &mut JsonObject) -> Vec<&mut JsonObject> {
    let children = schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        (
            "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
            | "definitions",
            Value::Object(named),
        ) => named.values_mut().collect(),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
            listed.iter_mut().collect()
        }
        (
            "items"
            | "additionalProperties"
            | "additionalItems"
            | "unevaluatedProperties"
            | "unevaluatedItems"
            | "propertyNames"
            | "contains"
            | "not"
            | "if"
            | "then"
            | "else",
            one,
        ) => vec![one],
        _ => Vec::new(),
    });
    children.filter_map(Value::as_object_mut).collect()
}
