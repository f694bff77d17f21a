//! Tools and their schemas, as servers list them and plugins describe them.

use std::collections::HashSet;

use super::*;

/// Tools in one list, since a list costs far more than a tool.
const BATCH: usize = 60;

fn schemas() -> Value {
    let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}});
    let properties = |properties| json!({"type": "object", "properties": properties});
    json!([
        {"type": "object", "required": ["a"], "additionalProperties": false, "properties": {
            "a": {"type": "string", "minLength": 1, "pattern": "^a", "format": "uri", "description": "A"},
            "b": {"type": ["integer", "null"], "minimum": 0, "exclusiveMinimum": true, "default": null}}},
        properties(json!({"a": {"type": "array", "items": [{"type": "string"}], "additionalItems": false}, "b": {"type": "array", "uniqueItems": true}})),
        properties(json!({"a": {"anyOf": [{"type": ["array", "string"]}, {"type": "null"}]}, "b": {"enum": ["x", null], "examples": ["x"]}})),
        {"$defs": {"P": {"type": ["number", "null"], "multipleOf": 2}}, "properties": {"a": {"$ref": "#/$defs/P", "title": "A"}, "b": true}},
        {"$defs": {"Node": node, "Spare": {"type": "string"}}, "properties": {"a": {"$ref": "#/$defs/Node"}}},
        {"allOf": [properties(json!({"a": {"oneOf": [{"const": 1}, {"not": {}}]}}))], "dependencies": {"a": ["b"], "b": {"maxProperties": 2}}},
    ])
}

fn mutated_tools(mutator: &mut Mutator) -> Value {
    let schemas = schemas();
    let tools = (0..BATCH).map(|number| {
        let seed = mutator.pick(schemas.as_array().unwrap());
        let (mut name, schema) = (format!("t{number}"), mutator.json(seed, &schemas));
        if mutator.one_in(10) {
            name = format!("t{}", mutator.text(&["admin.users/list"]));
        }
        let field = if mutator.one_in(5) { "outputSchema" } else { "inputSchema" };
        let mut tool = json!({"name": name, "description": "d", "inputSchema": {}});
        tool[field] = schema;
        tool
    });
    tools.collect()
}

/// What the 2020-12 meta-schema demands, and what clients and model APIs demand beyond it.
fn assert_acceptable(schema: &Value, root: &Value) {
    let Some(keywords) = schema.as_object() else { return assert!(schema.is_boolean(), "{root}") };
    let are_names = |names: &Value| {
        names.as_array().is_some_and(|names| {
            names.iter().filter_map(Value::as_str).collect::<HashSet<_>>().len() == names.len()
        })
    };
    for (keyword, value) in keywords {
        let all = |schemas: Vec<&Value>| schemas.iter().for_each(|it| assert_acceptable(it, root));
        let is_valid = match keyword.as_str() {
            "type" => {
                let is_complete =
                    ["items", "unevaluatedItems"].iter().any(|it| schema.get(it).is_some());
                let plain = ["object", "string", "integer", "number", "boolean", "null"];
                plain.iter().any(|it| value == it) || (value == "array" && is_complete)
            }
            "$ref" => value.as_str().and_then(|it| root.pointer(it.strip_prefix('#')?)).is_some(),
            "items" | "not" | "additionalProperties" => Some(vec![value]).map(all).is_some(),
            "properties" | "$defs" | "dependentSchemas" => {
                value.as_object().map(|it| all(it.values().collect())).is_some()
            }
            "anyOf" | "oneOf" | "allOf" | "prefixItems" => {
                let schemas = value.as_array().filter(|it| !it.is_empty());
                schemas.map(|it| all(it.iter().collect())).is_some()
            }
            "required" => are_names(value),
            "dependentRequired" => value.as_object().is_some_and(|it| it.values().all(are_names)),
            "title" | "description" | "pattern" | "format" => value.is_string(),
            "enum" | "examples" => value.is_array(),
            "minimum" | "exclusiveMinimum" => value.is_number(),
            "multipleOf" => value.as_f64().is_some_and(|it| it > 0.0),
            "minLength" | "maxProperties" => {
                value.as_f64().is_some_and(|it| it >= 0.0 && it.fract() == 0.0)
            }
            "uniqueItems" => value.is_boolean(),
            _ => true,
        };
        assert!(is_valid, "`{keyword}` is {value} in {root}");
    }
}

/// Lists `tools` under a new key, and checks and calls each that is kept. Returns their schemas.
fn list(board: &Pegboard, client: &mut Client, key: &str, entry: String) -> Vec<Value> {
    board.configure(&(entry + NO_PLUGINS));
    wait_until(|| {
        let status = board.status();
        let mut sources = status["sources"].as_array().unwrap().iter();
        sources.any(|it| it["key"] == key && it["state"] != "starting")
    });
    let (mut tools, mut names) = (client.tools(), HashSet::new());
    tools.retain(|tool| tool["name"].as_str().unwrap().starts_with(&format!("{key}__t")));
    for tool in &mut tools {
        let name = tool["name"].take().as_str().unwrap().to_owned();
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        assert!(is_plain && name.len() <= 49 && names.insert(name.clone()), "{name}");
        for schema in ["inputSchema", "outputSchema"].iter().filter_map(|it| tool.get(it)) {
            assert_eq!(schema["type"], "object", "{schema}");
            assert!(
                schema["properties"].as_object().unwrap().values().all(Value::is_object),
                "{schema}"
            );
            assert!(
                ["anyOf", "oneOf", "allOf"].iter().all(|it| schema.get(it).is_none()),
                "{schema}"
            );
            assert_acceptable(schema, schema);
        }
        client.result(&name, json!({"a": "[\"1\"]", "b": "2"}));
    }
    tools
}

/// `entry` makes a source with a given key and tools.
fn assert_lists_settle(entry: impl Fn(&Pegboard, &str, &Value) -> String) {
    let board = with_own_cache();
    let (mut client, mut keys) = (board.client(), (0..).map(|number| format!("k{number}")));
    let mut list = |tools: &Value| {
        let key = keys.next().unwrap();
        list(&board, &mut client, &key, entry(&board, &key, tools))
    };

    fuzz(2, mutated_tools, |tools| {
        let mut once = list(tools);
        // Each pass unrolls a recursive reference once more.
        once.retain(|tool| !tool.to_string().contains("\"$ref\""));
        let mut named = once.clone();
        named
            .iter_mut()
            .zip(0..)
            .for_each(|(tool, number)| tool["name"] = json!(format!("t{number}")));
        let twice = list(&named.into());
        once.iter()
            .zip(&twice)
            .for_each(|(once, twice)| assert!(once == twice, "{once} became {twice}"));
        assert_eq!(once.len(), twice.len());
        assert!(!once.is_empty(), "{}", board.status());
        true
    });

    assert_unharmed(&board, &mut client);
}

/// Each case would add a plugin to the cache that tests share.
fn with_own_cache() -> Pegboard {
    let board = Pegboard::unused();
    fs::create_dir(&board.home).unwrap();
    board.configure(NO_PLUGINS);
    board
}

fn plugin_entry(board: &Pegboard, key: &str, description: &Value) -> String {
    let path = board.path(&format!("{key}.wasm"));
    fs::write(&path, component::describing(description)).unwrap();
    entry(key, &path)
}

#[test]
fn a_servers_tools_are_listed_as_clients_accept_them_and_then_stay_the_same() {
    // In a config file, `${` would start the name of a secret.
    let escaped = |tools: &Value| tools.to_string().replace('$', r"\u0024");
    assert_lists_settle(|_, key, tools| puppet::entry(key, &["--tools", &escaped(tools)]));
}

#[test]
fn a_plugins_tools_are_listed_as_clients_accept_them_and_then_stay_the_same() {
    assert_lists_settle(|board, key, tools| {
        let description =
            json!({"name": "a", "version": "1", "tools": tools, "needs": [], "catalog": {}});
        plugin_entry(board, key, &description)
    });
}

#[test]
fn a_plugin_with_any_needs_and_catalog_loads_or_says_why_not() {
    let board = with_own_cache();
    let mut client = board.client();
    let details = json!({
        "hosts": "*.example:8443", "read": "~/notes", "tools": "tasks__*", "questions": true,
        "config": {"properties": {"days": {"type": "integer", "minimum": 1}, "url": {"type": "string"}}},
    });
    let catalog = json!({
        "resources": [{"uri": "note://today", "name": "today"}],
        "resourceTemplates": [{"uriTemplate": "note://day/{day}", "name": "day"}],
        "prompts": [{"name": "plan", "arguments": [{"name": "day", "required": true}]}],
    });
    let make = |it: &mut Mutator| {
        let mut changed =
            |seed: &Value| if it.one_in(4) { it.json(seed, seed) } else { seed.clone() };
        let needs = details.as_object().unwrap().iter();
        let needs: Value =
            needs.map(|(name, detail)| json!([name, changed(detail).to_string()])).collect();
        json!({
            "name": changed(&json!("notes")), "version": changed(&json!("1.0.0")), "needs": needs,
            "tools": [{"name": "t", "description": changed(&json!("d")), "inputSchema": {}}],
            "catalog": it.json(&catalog, &catalog),
        })
    };
    let mut keys = (0..).map(|number| format!("k{number}"));

    fuzz(6, make, |description| {
        let key = keys.next().unwrap();
        let entry = plugin_entry(&board, &key, description) + "config.days = 3\n";
        let is_listed = !list(&board, &mut client, &key, entry).is_empty();
        assert!(is_listed || board.plugin(&key)["error"].is_string());
        for method in ["resources/list", "resources/templates/list", "prompts/list"] {
            assert!(client.request(method, json!({}))["result"].is_object());
        }
        for command in [["plugin", "show", &key], ["plugin", "check", &format!("home/{key}.wasm")]]
        {
            let output = board.command(&command).output().unwrap();
            assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
            assert!(!output.stdout.contains(&0x1b) && !output.stderr.contains(&0x1b), "{output:?}");
        }
        is_listed
    });

    assert_unharmed(&board, &mut client);
}
