use serde_json::{Value, json};

use super::*;

fn spec(schema: Value) -> Result<ToolSpec, String> {
    ToolSpec::new(Tool::new("t", "d", schema_object(schema)?), Nulls::Unlisted)
}

fn listed(schema: Value) -> Value {
    spec(schema).unwrap().listed.schema_as_json_value()
}

fn check(arguments: &str) -> Result<String, String> {
    let row =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let schema = json!({"additionalProperties": false, "properties": {
        "text": {"type": "string"},
        "limit": {"type": ["integer", "null"]},
        "ratio": {"type": "number"},
        "on": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
        "mode": {"type": "string", "enum": ["a", "b"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": row},
        "any": {},
    }});
    spec(schema)?.check_arguments(serde_json::from_str(arguments).unwrap()).map(|it| it.to_json())
}

#[test]
fn string_forms_become_the_type_of_the_schema() {
    for (sent, read) in [
        (r#"{"limit":"5","on":"true","ratio":"0.5"}"#, r#"{"limit":5,"on":true,"ratio":0.5}"#),
        (r#"{"tags":"[\"a\"]","text":"5","any":"5"}"#, r#"{"tags":["a"],"text":"5","any":"5"}"#),
        (
            r#"{"rows":[{"n":1},{"n":"2"},"{\"n\":\"3\"}",{"n":4}]}"#,
            r#"{"rows":[{"n":1},{"n":2},{"n":3},{"n":4}]}"#,
        ),
        (r#"{"limit":5.0,"text":null}"#, r#"{"limit":5}"#),
        (
            r#"{"any":[ 12345678901234567890123, 1.10 ]}"#,
            r#"{"any":[ 12345678901234567890123, 1.10 ]}"#,
        ),
    ] {
        assert_eq!(check(sent).as_deref(), Ok(read));
    }
}

#[test]
fn a_mismatch_names_the_argument_and_what_is_accepted() {
    for (sent, error) in [
        (r#"{"limit":"five"}"#, "`limit` must be an integer, not a string"),
        (r#"{"limit":1.5}"#, "`limit` must be an integer, not a number"),
        (r#"{"text":5}"#, "`text` must be a string, not an integer"),
        (r#"{"tags":"a"}"#, "`tags` must be an array, not a string"),
        (r#"{"tags":["a",null]}"#, "`tags[1]` must be a string, not null"),
        (r#"{"mode":"c"}"#, "`mode` must be one of: a, b"),
        (r#"{"rows":[{}]}"#, "`rows[0].n` is required; accepted are: n"),
        (r#"{"text":"a","text":"b"}"#, "`text` is given twice; send it once"),
        (
            r#"{"txet":"a"}"#,
            "`txet` is unknown; accepted are: text, limit, ratio, on, mode, tags, rows, any",
        ),
    ] {
        assert_eq!(check(sent), Err(error.to_owned()));
    }
}

#[test]
fn depth_is_limited_but_brackets_in_strings_are_text() {
    let nested = |levels| format!(r#"{{"any":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
    assert!(check(&nested(63)).is_ok());
    assert!(check(&nested(64)).unwrap_err().contains("the limit is 64 levels"));
    assert!(check(&json!({"any": [format!("\\\"{}", "[".repeat(500))]}).to_string()).is_ok());
}

#[test]
fn listed_schemas_are_free_of_what_clients_reject() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"Point": {"type": "object", "properties": {"x": {"type": "integer", "format": "uint32"}}}},
        "properties": {
            "at": {"anyOf": [{"$ref": "#/$defs/Point"}, {"type": "null"}], "description": "Where"},
            "list": {"type": ["array", "null"]},
            "format": {"type": "string", "format": "uri", "default": {"$ref": "data"}},
        },
    });
    let clean = json!({"type": "object", "properties": {
        "at": {"type": "object", "properties": {"x": {"type": "integer"}}, "description": "Where"},
        "list": {"type": "array", "items": {}},
        "format": {"type": "string", "format": "uri", "default": {"$ref": "data"}},
    }});
    assert_eq!(listed(schema), clean);
}

#[test]
fn a_recursive_schema_keeps_its_definitions() {
    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
    let schema =
        listed(json!({"$defs": {"Node": node}, "properties": {"head": {"$ref": "#/$defs/Node"}}}));
    assert_eq!((&schema["properties"]["head"], &schema["$defs"]["Node"]), (&node, &node));
}

#[test]
fn references_that_multiply_are_refused() {
    let doubling = (0..40).map(|n| {
        let next = json!({"$ref": format!("#/$defs/{}", (n + 1) % 40)});
        (n.to_string(), json!({"properties": {"a": next, "b": next}}))
    });
    let error = spec(json!({"$defs": doubling.collect::<Value>(), "$ref": "#/$defs/0"})).err();
    assert!(error.unwrap().contains("more than 10000 parts"));
}

#[test]
fn a_schema_that_would_break_a_clients_whole_list_is_repaired_or_refused() {
    assert_eq!(listed(json!({"properties": {"a": false}}))["properties"]["a"], json!({"not": {}}));
    for malformed in [
        json!({"required": true}),
        json!({"properties": {"a": 1}}),
        json!({"properties": {"a": {"type": "int"}}}),
        json!({"properties": {"a": {"type": []}}}),
        json!({"properties": {"a": {"anyOf": []}}}),
        json!({"properties": {"a": {"oneOf": ["string"]}}}),
        json!({"properties": {"a": {"$ref": "#"}}, "$defs": {"unused": {"type": "int"}}}),
    ] {
        assert!(spec(malformed).err().unwrap().contains("not valid JSON Schema"));
    }
}

#[test]
fn a_malformed_detail_is_dropped_and_its_tool_is_kept() {
    for (given, mended) in [
        (json!({"description": null, "minimum": "1", "maxLength": -1, "examples": "a"}), json!({})),
        (json!({"type": "array", "items": "string"}), json!({"type": "array", "items": {}})),
        (json!({"type": "array", "items": []}), json!({"type": "array", "items": {}})),
        (json!({"required": ["a", "b", "a"]}), json!({"required": ["a", "b"]})),
        (json!({"type": ["null", "null"]}), json!({"type": "null"})),
    ] {
        assert_eq!(listed(json!({"properties": {"x": given}}))["properties"]["x"], mended);
    }
}

#[test]
fn one_pass_leaves_no_optional_null_and_no_idle_definition() {
    let twice = json!({"anyOf": [{"type": ["integer", "null"]}, {"type": "null"}]});
    let node =
        json!({"type": ["number", "string"], "properties": {"next": {"$ref": "#/$defs/Node"}}});
    let schema = listed(json!({"$defs": {"Node": node}, "properties": {"a": twice, "b": node}}));
    assert_eq!(
        (&schema["properties"]["a"], schema.get("$defs")),
        (&json!({"type": "integer"}), None)
    );
}

#[test]
fn a_large_definition_is_not_copied_without_bound() {
    let uses = (0..100).map(|n| (n.to_string(), json!({"$ref": "#/$defs/Long"})));
    let long = json!({"description": "x".repeat(100_000)});
    let error = spec(json!({"$defs": {"Long": long}, "properties": uses.collect::<Value>()})).err();
    assert!(error.unwrap().contains("more than 1 MiB"));
}

#[test]
fn an_exact_listing_says_the_same_in_words_that_clients_know() {
    let shut = json!({"properties": {"a": {}}, "additionalProperties": false});
    for (given, listed) in [
        (
            json!({"type": ["array", "null"], "minItems": 1, "description": "d"}),
            json!({"description": "d", "anyOf": [{"type": "array", "minItems": 1, "items": {}}, {"type": "null"}]}),
        ),
        (
            json!({"type": "array", "items": [{"type": "string"}], "additionalItems": false}),
            json!({"type": "array", "prefixItems": [{"type": "string"}], "items": false}),
        ),
        (json!({"minimum": 0, "exclusiveMinimum": true}), json!({"exclusiveMinimum": 0})),
        (json!({"dependencies": {"a": ["b"]}}), json!({"dependentRequired": {"a": ["b"]}})),
        (json!({"$ref": "#/$defs/never"}), json!({"not": {}})),
        (json!({"$ref": "#/$defs/at%20most", "minimum": 1}), json!({"maximum": 3, "minimum": 1})),
        (
            json!({"$ref": "#/$defs/at most", "maximum": 9}),
            json!({"maximum": 9, "allOf": [{"maximum": 3}]}),
        ),
        (
            json!({"$ref": "#/$defs/shut", "properties": {"b": {}}}),
            json!({"properties": {"b": {}}, "allOf": [shut]}),
        ),
    ] {
        let definitions = json!({"never": false, "at most": {"maximum": 3}, "shut": shut});
        let schema =
            schema_object(json!({"$defs": definitions, "properties": {"x": given}})).unwrap();
        let tool = ToolSpec::new(Tool::new("t", "d", schema), Nulls::Kept).unwrap();
        assert_eq!(tool.listed.input_schema["properties"]["x"], listed);
        assert_eq!(tool.has_type_list, given["type"].is_array());
    }
}

#[test]
fn an_output_keeps_its_null() {
    let nullable = json!({"type": "object", "properties": {"a": {"anyOf": [{"type": "string"}, {"type": "null"}]}}});
    let schema = Arc::new(schema_object(nullable).unwrap());
    let tool = Tool::new("t", "d", schema.clone()).with_raw_output_schema(schema.clone());
    assert!(ToolSpec::new(tool, Nulls::Unlisted).unwrap().listed.output_schema == Some(schema));
}
