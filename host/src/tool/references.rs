//! Checks a tool's JSON Schema, and replaces its references by what they refer to.

use percent_encoding::percent_decode_str;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::keywords;
use super::schema::{also, subschemas};

const MAX_SUBSCHEMAS: usize = 10_000;
const MAX_DEPTH: usize = 64;
const MAX_COPIED: usize = 1 << 20;
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// These have no bearing on what a schema accepts.
const ANNOTATIONS: [&str; 8] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
];
/// The meaning of these depends on the keywords beside them.
const RELATIVE: [&str; 10] = [
    "additionalProperties",
    "unevaluatedProperties",
    "items",
    "additionalItems",
    "unevaluatedItems",
    "if",
    "then",
    "else",
    "minContains",
    "maxContains",
];

/// Checks the root, and replaces each reference by its target unless it is recursive.
pub fn inline(mut schema: JsonObject) -> Result<JsonObject, String> {
    let root = Value::Object(schema.clone());
    let mut inliner = Inliner {
        root: &root,
        open: Vec::new(),
        budget: MAX_SUBSCHEMAS,
        copied: 0,
        recursive: false,
    };
    for keyword in DEFINITIONS {
        schema.shift_remove(keyword);
    }
    inliner.visit(&mut schema, 0)?;
    for keyword in DEFINITIONS.into_iter().filter(|_| inliner.recursive) {
        schema
            .extend(root.get(keyword).map(|definitions| (keyword.to_owned(), definitions.clone())));
    }
    if let Some([Value::Object(only)]) =
        schema.get("allOf").and_then(Value::as_array).map(Vec::as_slice)
    {
        let only = only.clone();
        schema.shift_remove("allOf");
        combine(&mut schema, only);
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

/// Checks the definitions that nothing has led to, and the recursive references, whose targets
/// rewriting may have moved.
pub fn check_remaining(schema: &mut JsonObject) -> Result<(), String> {
    let (mut references, mut unvisited) = (Vec::new(), vec![&mut *schema]);
    while let Some(schema) = unvisited.pop() {
        keywords::check(schema)?;
        references.extend(schema.get("$ref").and_then(Value::as_str).map(str::to_owned));
        unvisited.extend(subschemas(schema));
    }
    if references.is_empty() {
        schema.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
        return Ok(());
    }
    let root = schema.clone().into();
    match references.iter().find(|it| target_of(&root, it).is_none()) {
        Some(it) => Err(format!("its schema refers back to {it:.200}; move that to `$defs`")),
        None => Ok(()),
    }
}

fn target_of<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

struct Inliner<'a> {
    root: &'a Value,
    /// The references that are being expanded.
    open: Vec<String>,
    /// References can multiply a schema without bound.
    budget: usize,
    /// Bytes so far, since one part can be large too.
    copied: usize,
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
        keywords::check(schema)?;
        subschemas(schema).into_iter().try_for_each(|child| self.visit(child, depth + 1))?;
        let Some(reference) = schema.get("$ref").and_then(Value::as_str).map(str::to_owned) else {
            return Ok(());
        };
        if reference == "#" || self.open.contains(&reference) {
            self.recursive = true;
            return Ok(());
        }
        let mut target = match target_of(self.root, &reference) {
            Some(Value::Object(target)) => target.clone(),
            Some(Value::Bool(true)) => JsonObject::new(),
            Some(Value::Bool(false)) => JsonObject::from_iter([("not".to_owned(), json!({}))]),
            _ => return Err(format!("its schema refers to {reference:.200}, which is not in it")),
        };
        self.copied += serde_json::to_vec(&target).map_or(0, |json| json.len());
        if self.copied > MAX_COPIED {
            return Err("the references in its schema expand to more than 1 MiB".to_owned());
        }
        self.open.push(reference);
        self.visit(&mut target, depth + 1)?;
        self.open.pop();
        schema.shift_remove("$ref");
        combine(schema, target);
        Ok(())
    }
}

/// Makes `schema` accept only what `other` accepts too, as one plain schema if that means the same.
fn combine(schema: &mut JsonObject, mut other: JsonObject) {
    let asserts =
        |keyword: &str| !ANNOTATIONS.contains(&keyword) && !matches!(keyword, "$schema" | "$id");
    let own = schema
        .iter()
        .filter(|(keyword, value)| asserts(keyword) && other.get(*keyword) != Some(value));
    let own: Vec<_> = own.map(|(keyword, _)| keyword.as_str()).collect();
    let is_relative = other
        .keys()
        .map(String::as_str)
        .chain(own.iter().copied())
        .any(|it| RELATIVE.contains(&it));
    if own.is_empty() || !(is_relative || own.iter().any(|it| other.contains_key(*it))) {
        other.extend(std::mem::take(schema));
        *schema = other;
    } else {
        also(schema, other.into());
    }
}
