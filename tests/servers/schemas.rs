//! A server's tool names and schemas are made fit for real clients.

use super::*;

fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

fn board_with(key: &str, tools: Value) -> Pegboard {
    Pegboard::with(&puppet::entry(key, &["--tools", &tools.to_string()]))
}

fn listed(client: &mut Client, name: &str) -> Value {
    client.tools().into_iter().find(|tool| tool["name"] == name).unwrap()
}

#[test]
fn awkward_names_get_stable_aliases_and_are_called_by_their_own() {
    let (key, long) = ("k".repeat(24), "n".repeat(39));
    let originals =
        [&format!("{long}a"), &format!("{long}b"), "admin.users/list", "admin/users.list", "färn"];
    let board = board_with(&key, originals.iter().map(|name| tool(name, json!({}))).collect());
    let mut client = board.client();
    let names = client.tool_names();

    let aliases: Vec<_> = names.iter().filter(|name| name.starts_with(&key)).skip(3).collect();

    assert_eq!(aliases.len(), originals.len());
    for (alias, original) in aliases.into_iter().zip(originals) {
        assert!(format!("mcp__pegboard__{alias}").len() <= 64, "{alias}");
        assert!(
            alias.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it)),
            "{alias}"
        );
        assert_eq!(json_of(&client.result(alias, json!({})))["name"], original);
    }
    board.run(&["stop"]);
    assert_eq!(board.client().tool_names(), names);
}

#[test]
fn one_bad_tool_is_left_out_and_named() {
    let bad = [
        ("either", json!({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]})),
        ("dangling", json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/Gone"}}})),
        ("mistyped", json!({"type": "object", "properties": {"a": {"type": "text"}}})),
        ("scalar", json!("object")),
    ];
    let tools = bad.iter().map(|(name, schema)| json!({"name": name, "inputSchema": schema}));
    let board =
        board_with("p", tools.chain([json!({"name": 7}), tool("good", json!({}))]).collect());
    let mut client = board.client();

    let mut names = client.tool_names();

    names.retain(|name| name.starts_with("p__"));
    assert_eq!(names, ["p__echo", "p__whoami", "p__act", "p__good"]);
    assert_eq!(json_of(&client.result("p__good", json!({})))["name"], "good");
    let row = server(&board, "p");
    assert_eq!(row["state"], "ready");
    assert_mentions(
        row["error"].as_str().unwrap(),
        &["either", "anyOf", "dangling", "mistyped", "scalar"],
    );
}

#[test]
fn schemas_are_normalised_and_the_rest_of_a_tool_is_kept() {
    let task =
        json!({"type": "object", "properties": {"title": {"type": "string", "minLength": 1}}});
    let rows = json!({"type": "array", "items": {"type": ["object", "null"]}});
    let mut plain =
        tool("plain", json!({"tags": {"type": "array"}, "task": {"$ref": "#/$defs/Task"}}));
    plain["inputSchema"]["$defs"] = json!({"Task": task});
    plain["inputSchema"]["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    let rest = json!({
        "title": "Plain", "description": "Does little.", "annotations": {"readOnlyHint": true},
        "outputSchema": task, "_meta": {"example.com/widget": "ui://plain"},
    });
    plain.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    let board = board_with("p", json!([plain, tool("nullable", json!({"rows": rows}))]));
    let mut client = board.client();

    let mut expected =
        tool("p__plain", json!({"tags": {"type": "array", "items": {}}, "task": task}));
    expected.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    assert_eq!(listed(&mut client, "p__plain"), expected);
    assert_eq!(
        listed(&mut client, "p__nullable")["inputSchema"]["properties"]["rows"]["items"],
        json!({"anyOf": [{"type": "object"}, {"type": "null"}]})
    );
    assert_mentions(
        server(&board, "p")["error"].as_str().unwrap(),
        &["`nullable`", "list of types"],
    );
}

#[test]
fn a_value_in_its_string_form_is_converted_and_all_else_is_left_to_the_server() {
    let properties = json!({
        "limit": {"type": "integer"}, "all": {"type": "boolean"}, "title": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}}, "filter": {"type": "object"},
        "cursor": {"type": ["string", "null"]},
    });
    let board = board_with("p", json!([tool("find", properties)]));
    let mut client = board.client();
    let mut received = |sent| json_of(&client.result("p__find", sent))["arguments"].take();

    assert_eq!(
        received(
            json!({"limit": "5", "all": "true", "title": "5", "tags": "[\"a\"]", "filter": "{}"})
        ),
        json!({"limit": 5, "all": true, "title": "5", "tags": ["a"], "filter": {}})
    );
    let untouched = json!({"cursor": null, "undeclared": "5"});
    assert_eq!(received(untouched.clone()), untouched);
}

#[test]
fn null_may_be_given_where_it_is_nullable_and_a_default_may_be_left_out() {
    let properties = json!({
        "due": {"type": "string", "nullable": true}, "limit": {"type": "integer", "default": 9},
    });
    let mut find = tool("find", properties);
    find["inputSchema"]["required"] = json!(["limit"]);
    let board = board_with("p", json!([find]));
    let mut client = board.client();

    for sent in [json!({"due": null, "limit": 1}), json!({})] {
        assert_eq!(json_of(&client.result("p__find", sent.clone()))["arguments"], sent);
    }
}

#[test]
fn a_type_that_is_listed_twice_does_not_double_its_schema() {
    let nest = |kind: Value| {
        (0..14).fold(json!({}), |inner, _| json!({"a": {"type": kind, "properties": inner}}))
    };
    let board = board_with("p", json!([tool("nested", nest(json!(["object", "object"])))]));

    let schema = listed(&mut board.client(), "p__nested")["inputSchema"].take();

    assert!(schema["properties"] == nest(json!("object")), "{:.500}", schema.to_string());
}

#[test]
fn json_that_cannot_be_read_costs_only_its_own_tool_or_resource() {
    let deep =
        (0..70).fold(json!({}), |inner, _| json!({"a": {"type": "object", "properties": inner}}));
    let tools = json!({"tools": [tool("cut HALF", json!({})), tool("deep", deep), tool("echo", json!({}))]});
    let note = json!({"contents": [{"uri": "puppet://note", "text": "HALF"}]});
    let reply = |result: Value| json!([["result", result.to_string().replace("HALF", r"\ud83d")]]);
    let script = json!({"tools/list": reply(tools), "resources/read": reply(note)});
    let board = Pegboard::with(&puppet::entry("p", &["--era", "old", "--on", &script.to_string()]));
    let mut client = board.client();

    let mut names = client.tool_names();
    let read = client.request("resources/read", json!({"uri": "p+puppet://note"}));

    names.retain(|name| name.starts_with("p__"));
    assert_eq!(names, ["p__echo"]);
    assert_mentions(server(&board, "p")["error"].as_str().unwrap(), &["cut", "deep", "left out"]);
    assert_mentions(&read["error"].to_string(), &["cannot be read"]);
}
