//! Rewrites a tool's JSON Schema into the subset that real clients and model APIs accept.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

/// Marks a string that may also be sent as an integer. Clients are told only of the string.
pub const ALSO_INTEGER: &str = "x-also-integer";

pub const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];

const MAX_SUBSCHEMAS: usize = 10_000;
const MAX_DEPTH: usize = 64;
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
const NUMBER_FORMATS: [&str; 4] = ["int", "uint", "float", "double"];

/// Checks the root, and replaces each reference by its target unless it is recursive.
pub fn inline(mut schema: JsonObject) -> Result<JsonObject, String> {
    let root = Value::Object(schema.clone());
    let mut inliner =
        Inliner { root: &root, open: Vec::new(), budget: MAX_SUBSCHEMAS, recursive: false };
    for keyword in DEFINITIONS {
        schema.shift_remove(keyword);
    }
    inliner.visit(&mut schema, 0)?;
    for keyword in DEFINITIONS.into_iter().filter(|_| inliner.recursive) {
        schema
            .extend(root.get(keyword).map(|definitions| (keyword.to_owned(), definitions.clone())));
    }
    if let Some(keyword) = ["anyOf", "oneOf", "allOf"].iter().find(|it| schema.contains_key(**it)) {
        return Err(format!(
            "its schema has `{keyword}` at the root, which model APIs reject; make it a plain object"
        ));
    }
    if *schema.entry("type").or_insert("object".into()) != "object" {
        return Err("its schema must have the type `object`".to_owned());
    }
    schema.entry("properties").or_insert(json!({}));
    Ok(schema)
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references that are being expanded.
    open: Vec<String>,
    /// References can multiply a schema without bound.
    budget: usize,
    recursive: bool,
}

impl Inliner<'_> {
    fn visit(&mut self, schema: &mut JsonObject, depth: usize) -> Result<(), String> {
        if self.budget == 0 || depth > MAX_DEPTH {
            return Err(format!(
                "its schema has more than {MAX_SUBSCHEMAS} parts or {MAX_DEPTH} levels"
            ));
        }
        self.budget -= 1;
        check_keywords(schema)?;
        subschemas(schema).into_iter().try_for_each(|child| self.visit(child, depth + 1))?;
        let Some(reference) = schema.get("$ref").and_then(Value::as_str).map(str::to_owned) else {
            return Ok(());
        };
        if reference == "#" || self.open.contains(&reference) {
            self.recursive = true;
            return Ok(());
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let target = target
            .ok_or_else(|| format!("its schema refers to {reference}, which is not in it"))?;
        let mut target = target.as_object().cloned().unwrap_or_default();
        self.open.push(reference);
        self.visit(&mut target, depth + 1)?;
        self.open.pop();
        schema.shift_remove("$ref");
        target.extend(std::mem::take(schema));
        *schema = target;
        Ok(())
    }
}

/// Clients check these, and throw away the whole list over one that is malformed.
fn check_keywords(schema: &JsonObject) -> Result<(), String> {
    let is_schema = |value: &Value| value.is_object() || value.is_boolean();
    let is_type = |value: &Value| TYPES.iter().any(|name| value == name);
    let malformed = schema.iter().find(|(keyword, value)| match keyword.as_str() {
        "properties" => !value.as_object().is_some_and(|named| named.values().all(is_schema)),
        "required" => !value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        "type" => !value.as_array().map_or(is_type(value), |types| types.iter().all(is_type)),
        "enum" | "anyOf" | "oneOf" | "allOf" => !value.is_array(),
        _ => false,
    });
    malformed.map_or(Ok(()), |(keyword, _)| {
        Err(format!("`{keyword}` in its schema is not valid JSON Schema"))
    })
}

/// Drops what clients choke on and calls do not depend on. Says whether a list of types is left.
pub fn tidy(schema: &mut JsonObject, is_input: bool) -> bool {
    schema.retain(|keyword, value| match keyword.as_str() {
        // `x-mcp-header` would oblige HTTP clients to copy arguments into headers.
        "$schema" | "x-mcp-header" | ALSO_INTEGER => false,
        "format" => !value
            .as_str()
            .is_some_and(|it| NUMBER_FORMATS.iter().any(|prefix| it.starts_with(prefix))),
        "required" => *value != json!([]),
        _ => true,
    });
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        if let Value::Bool(allowed) = *property {
            *property = if allowed { json!({}) } else { json!({"not": {}}) };
        }
        if let Some(property) =
            property.as_object_mut().filter(|_| is_input && !required.iter().any(|it| it == name))
        {
            drop_null(property);
        }
    }
    let types = schema.get("type").unwrap_or(&Value::Null);
    let has_list = types.is_array();
    if types == "array"
        || types.as_array().is_some_and(|types| types.iter().any(|it| it == "array"))
    {
        let items = schema.entry("items").or_insert(json!({}));
        if *items == true {
            *items = json!({});
        }
    }
    subschemas(schema).into_iter().fold(has_list, |found, child| tidy(child, is_input) | found)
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
        choices.retain(|choice| *choice != null);
        match (keyword, &mut **choices) {
            ("type", [only]) => property[keyword] = only.take(),
            ("anyOf", [Value::Object(only)]) => {
                let mut only = std::mem::take(only);
                property.shift_remove(keyword);
                only.extend(std::mem::take(property));
                *property = only;
            }
            _ => {}
        }
    }
}

/// The schemas directly inside this one, as opposed to data such as `default` or `enum`.
fn subschemas(schema: &mut JsonObject) -> Vec<&mut JsonObject> {
    let children = schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        (
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
            Value::Object(named),
        ) => named.values_mut().collect(),
        ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
            listed.iter_mut().collect()
        }
        (
            "items"
            | "additionalProperties"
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
