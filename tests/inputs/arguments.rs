//! Arguments, as they are checked and converted on the way to a tool.

use super::*;

#[test]
fn converted_arguments_have_their_types_and_are_not_converted_again() {
    let row =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let properties = json!({
        "text": {"type": "string"}, "limit": {"type": "integer"}, "ratio": {"type": "number"},
        "on": {"type": "boolean"}, "row": row, "rows": {"type": "array", "items": row}, "any": {},
    });
    let tools =
        json!([{"name": "find", "inputSchema": {"type": "object", "properties": properties}}]);
    let entry = puppet::entry("p", &["--tools", &tools.to_string()]);
    let board = Pegboard::with(&(entry + NO_PLUGINS));
    let mut client = board.client();
    let seed = json!({
        "text": "5", "limit": "5", "ratio": 0.5, "on": "true", "row": {"n": 1.0},
        "rows": [{"n": 1}, "{\"n\": \"2\"}"], "any": ["3"],
    });
    let mut received = |sent: &Value| {
        let result = client.request("tools/call", json!({"name": "p__find", "arguments": sent}));
        let text = (result["result"]["isError"] == false).then(|| text_of(&result["result"]))?;
        Some(serde_json::from_str::<Value>(&text).unwrap()["arguments"].take())
    };

    let check = |sent: &Value| {
        let Some(got) = received(sent) else { return false };
        assert_eq!((&got["text"], &got["any"]), (&sent["text"], &sent["any"]));
        let rows = got.get("rows").into_iter().flat_map(|it| it.as_array().unwrap());
        let counts = rows.chain(got.get("row")).map(|it| &it["n"]).chain(got.get("limit"));
        assert!(counts.chain(got.get("ratio")).all(Value::is_number), "{got}");
        assert!(got.get("on").is_none_or(Value::is_boolean), "{got}");
        // The puppet writes an integer past 64 bits with an exponent.
        if !got.to_string().contains("e+") {
            assert_eq!(received(&got), Some(got));
        }
        true
    };
    fuzz(100, |it| it.json(&seed, &seed), check);

    assert_unharmed(&board, &mut client);
}

#[test]
fn the_task_tools_answer_any_arguments() {
    let board = Pegboard::with(NO_PLUGINS);
    let mut client = board.client();
    for title in ["water the ferns", "prune", "weed"] {
        client.queue(title, json!({"tags": ["a"]}));
    }
    let calls = json!([
        ["add_task", {"title": "a", "description": "b c", "tags": ["a"], "priority": 1, "dependsOn": [1], "requestKey": "k"}],
        ["add_tasks", {"tasks": [{"title": "a", "ref": "r"}, {"title": "b", "dependsOn": ["r"], "parentId": "T-2"}]}],
        ["add_task_list", {"id": "work", "name": "Work"}],
        ["add_comment", {"taskId": "#1", "text": "hello"}],
        ["get_task", {"taskId": "T-1", "full": true}],
        ["list_tasks", {"query": "fern* \"the ferns\"", "tags": ["a"], "limit": 2, "cursor": "T-1"}],
        ["list_tasks", {"ready": true, "listId": "*", "cursor": "T-1.2.0"}],
        ["list_tasks", {"status": "queued", "parentId": 2, "cursor": "T-18446744073709551615"}],
        ["update_task", {"taskId": 3, "title": "t", "dependsOn": [2], "parentId": 1, "listId": "inbox"}],
        ["update_task_status", {"taskId": 2, "status": "queued", "result": "r"}],
        ["claim_task", {"taskId": 1, "leaseSeconds": 60}],
        ["finish_task", {"taskId": 1, "claimId": "T-1.00000000000000ff", "status": "queued"}],
    ]);
    let make = |it: &mut Mutator| {
        let call = it.pick(calls.as_array().unwrap());
        let name = format!("tasks__{}", call[0].as_str().unwrap());
        json!({"name": name, "arguments": it.json(&call[1], &calls)})
    };

    fuzz(200, make, |params| {
        let reply = client.request("tools/call", params.clone());
        assert!(reply["result"].is_object() || reply["error"]["code"] == -32602, "{reply}");
        reply["result"]["isError"] == false
    });

    assert_unharmed(&board, &mut client);
}
