//! The part of a schema that the gateway enforces: types, enumerations, and required and unknown
//! names. It refuses only what the full schema would refuse too.

use std::collections::HashSet;

use rmcp::model::JsonObject;
use serde_json::Value;
use serde_json::value::RawValue;

use super::schema::TYPES;
use super::{ALSO_INTEGER, Argument, Arguments, Nesting};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Shape {
    /// Empty means any.
    types: Vec<&'static str>,
    /// Empty means any string.
    choices: Vec<String>,
    properties: Vec<(String, Shape)>,
    required: Vec<String>,
    closed: bool,
    items: Option<Box<Shape>>,
}

/// Where a value is, spelled out only for an error.
type Place<'a> = &'a dyn Fn() -> String;

impl Shape {
    pub fn of_object(schema: &JsonObject) -> Self {
        let list =
            |keyword: &str| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
        let strings = |keyword| {
            list(keyword).filter_map(Value::as_str).map(str::to_owned).collect::<Vec<_>>()
        };
        let mut shape = Self {
            types: TYPES
                .into_iter()
                .filter(|name| list("type").chain(schema.get("type")).any(|it| it == name))
                .collect(),
            choices: strings("enum"),
            // zod lists a property that has a default as required, and does not require it.
            required: strings("required")
                .into_iter()
                .filter(|name| {
                    schema.get("properties").and_then(|it| it[name].get("default")).is_none()
                })
                .collect(),
            closed: schema.get("additionalProperties") == Some(&Value::Bool(false))
                && !schema.contains_key("patternProperties"),
            items: schema
                .get("items")
                .filter(|_| !schema.contains_key("prefixItems"))
                .map(|it| Box::new(Self::of(it))),
            properties: (schema.get("properties").and_then(Value::as_object).into_iter().flatten())
                .map(|(name, property)| (name.clone(), Self::of(property)))
                .collect(),
        };
        let alternatives: Vec<_> = list("anyOf").chain(list("oneOf")).map(Self::of).collect();
        if shape.types.is_empty()
            && !alternatives.is_empty()
            && alternatives.iter().all(|it| !it.types.is_empty())
        {
            let types = TYPES
                .into_iter()
                .filter(|name| alternatives.iter().any(|it| it.types.contains(name)))
                .collect();
            let mut others = alternatives.into_iter().filter(|it| it.types != ["null"]);
            if let (Some(only), None) = (others.next(), others.next()) {
                shape = only;
            }
            shape.types = types;
        }
        // OpenAPI's way to allow it.
        if schema.get("nullable") == Some(&Value::Bool(true)) && !shape.types.is_empty() {
            shape.types.push("null");
        }
        if schema.contains_key(ALSO_INTEGER) {
            shape.types.push("integer");
        }
        shape
    }

    fn of(schema: &Value) -> Self {
        schema.as_object().map(Self::of_object).unwrap_or_default()
    }

    pub fn conform_arguments(&self, mut arguments: Arguments) -> Result<Arguments, String> {
        for (name, value) in &arguments.0 {
            if let Argument::Json(json) = value {
                check_depth(json, &|| name.clone())?;
            }
        }
        self.conform_members(&mut arguments, &String::new)?;
        Ok(arguments)
    }

    pub fn check_output(&self, json: &str) -> Result<(), String> {
        let converted =
            self.conform(&mut Argument::Json(json.trim().to_owned()), &|| "result".to_owned())?;
        if converted { Err("a value has the wrong type".to_owned()) } else { Ok(()) }
    }

    /// Says whether the value was changed.
    fn conform(&self, value: &mut Argument, place: Place) -> Result<bool, String> {
        let mismatch = |found: &str| {
            let accepted: Vec<_> =
                self.types.iter().filter(|it| **it != "null").map(|it| with_article(it)).collect();
            let accepted =
                if accepted.is_empty() { "null".to_owned() } else { accepted.join(" or ") };
            format!("`{}` must be {accepted}, not {}", place(), with_article(found))
        };
        match value {
            Argument::Text(text) if self.accepts("string") => {
                if self.choices.is_empty() || self.choices.contains(text) {
                    return Ok(false);
                }
                Err(format!("`{}` must be one of: {}", place(), self.choices.join(", ")))
            }
            Argument::Text(text) => {
                let json = serde_json::from_str::<&RawValue>(text).map(RawValue::get).ok();
                let json = json
                    .filter(|json| self.accepts(type_of(json)))
                    .ok_or_else(|| mismatch("string"))?;
                check_depth(json, place)?;
                *value = Argument::Json(json.to_owned());
                self.conform(value, place).map(|_| true)
            }
            Argument::Json(json) => match type_of(json) {
                found if !self.accepts(found) => Err(mismatch(found)),
                found => Ok(self
                    .rewrite(json, found, place)?
                    .map(|rewritten| *json = rewritten)
                    .is_some()),
            },
        }
    }

    /// The new text of a value, if anything in it needs converting.
    fn rewrite(&self, json: &str, kind: &str, place: Place) -> Result<Option<String>, String> {
        let invalid = |error: serde_json::Error| format!("`{}` is not valid: {error}", place());
        match (kind, &self.items) {
            ("integer", _) if self.types.contains(&"integer") => {
                Ok(json.split_once('.').map(|(whole, _)| whole.to_owned()))
            }
            ("object", _)
                if !self.properties.is_empty() || !self.required.is_empty() || self.closed =>
            {
                let mut members = serde_json::from_str(json).map_err(invalid)?;
                let changed = self.conform_members(&mut members, &|| place() + ".")?;
                Ok(changed.then(|| members.to_json()))
            }
            ("array", Some(shape)) if !shape.types.is_empty() => {
                let items: Vec<&RawValue> = serde_json::from_str(json).map_err(invalid)?;
                let mut rewritten: Option<String> = None;
                for (index, raw) in items.iter().enumerate() {
                    let mut item = Argument::from_raw(raw).map_err(invalid)?;
                    let changed = shape.conform(&mut item, &|| format!("{}[{index}]", place()))?;
                    if changed && rewritten.is_none() {
                        rewritten = Some(
                            items[..index]
                                .iter()
                                .flat_map(|earlier| [earlier.get(), ","])
                                .collect(),
                        );
                    }
                    if let Some(text) = &mut rewritten {
                        text.extend([&*item.into_json(), ","]);
                    }
                }
                Ok(rewritten.map(|items| format!("[{}]", items.trim_end_matches(','))))
            }
            _ => Ok(None),
        }
    }

    fn conform_members(
        &self,
        Arguments(members): &mut Arguments,
        prefix: Place,
    ) -> Result<bool, String> {
        let property =
            |name: &str| self.properties.iter().find(|(it, _)| it == name).map(|(_, shape)| shape);
        let sent = members.len();
        // Models send null for "not given", whatever the schema says.
        members.retain(|(name, value)| {
            let is_null = matches!(value, Argument::Json(json) if json == "null");
            !is_null
                || self.required.contains(name)
                || property(name).is_none_or(|shape| shape.accepts("null"))
        });
        let mut changed = members.len() != sent;
        if members.len() > 1 {
            let mut seen = HashSet::with_capacity(members.len());
            if let Some((name, _)) = members.iter().find(|(name, _)| !seen.insert(name)) {
                return Err(format!("`{}{name:.100}` is given twice; send it once", prefix()));
            }
        }
        for (name, value) in members.iter_mut() {
            match property(name) {
                Some(shape) => changed |= shape.conform(value, &|| prefix() + name)?,
                None if self.closed => {
                    return Err(format!(
                        "`{}{name:.100}` is unknown; {}",
                        prefix(),
                        self.accepted_names()
                    ));
                }
                None => {}
            }
        }
        match self.required.iter().find(|name| !members.iter().any(|(given, _)| given == *name)) {
            Some(name) => {
                Err(format!("`{}{name}` is required; {}", prefix(), self.accepted_names()))
            }
            None => Ok(changed),
        }
    }

    fn accepted_names(&self) -> String {
        let names: Vec<_> = self.properties.iter().map(|(name, _)| &**name).collect();
        if names.is_empty() {
            "no arguments are accepted".to_owned()
        } else {
            format!("accepted are: {}", names.join(", "))
        }
    }

    fn accepts(&self, kind: &str) -> bool {
        self.types.is_empty()
            || self.types.contains(&kind)
            || (kind == "integer" && self.types.contains(&"number"))
    }
}

/// The object of arguments is the first level.
fn check_depth(json: &str, place: Place) -> Result<(), String> {
    if Nesting::is_deeper_than(json, MAX_DEPTH - 1) {
        return Err(format!(
            "`{:.100}` is nested too deeply; the limit is {MAX_DEPTH} levels",
            place()
        ));
    }
    Ok(())
}

/// The type of valid JSON text. As in JSON Schema, `3.0` is an integer.
fn type_of(json: &str) -> &'static str {
    match json.as_bytes().first() {
        Some(b'"') => "string",
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ if json.contains(['e', 'E'])
            || json.split_once('.').is_some_and(|(_, it)| it.bytes().any(|b| b != b'0')) =>
        {
            "number"
        }
        _ => "integer",
    }
}

fn with_article(kind: &str) -> String {
    match kind {
        "null" => kind.to_owned(),
        "integer" | "array" | "object" => format!("an {kind}"),
        _ => format!("a {kind}"),
    }
}
