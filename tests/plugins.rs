//! Plugins that work: the SDK, the shipped plugin, the merge and the instances.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn the_text_plugin_is_complete_in_the_first_list_of_a_new_home() {
    let board = Pegboard::unused();
    let mut client = board.client();

    let names = client.tool_names();

    assert_eq!(
        names[names.len() - 5..],
        ["text__hash", "text__diff", "text__regex", "text__encode", "text__decode"]
    );
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(client.text("text__hash", json!({"text": "abc"})), sha256);
    assert!(client.text("text__diff", json!({"old": "a\n", "new": "b\n"})).ends_with("-a\n+b\n"));
    assert_eq!(
        client.text("text__regex", json!({"pattern": "a+", "text": "a aa", "action": "count"})),
        "2"
    );
    assert_eq!(client.text("text__encode", json!({"text": "hé"})), "aMOp");
    assert_eq!(client.text("text__decode", json!({"text": "68c3a9", "encoding": "hex"})), "hé");
    assert_mentions(
        &client.error("text__hash", json!({"text": "", "algorithm": "crc"})),
        &["`algorithm`", "sha256, sha384"],
    );
    assert!(client.unclaimed.is_empty(), "a list that was complete did not change");
}

#[test]
fn the_schema_comes_from_the_function() {
    let tools = Pegboard::with_sampler("").client().tools();

    let point = json!({"type": "object", "required": ["x"],
        "properties": {"x": {"type": "integer", "minimum": 0, "maximum": 255}, "label": {"type": "string"}}});
    let expected = json!({
        "name": "s__shapes",
        "description": "Returns its arguments.\n\nAs an object.",
        "inputSchema": {"type": "object", "required": ["points"], "additionalProperties": false, "properties": {
            "points": {"type": "array", "items": point, "description": "Where to go."},
            "type": {"type": "boolean"},
            "size": {"type": "integer", "minimum": 0, "default": 7},
            "style": {"type": "string", "default": "plain"},
        }},
        "annotations": {"destructiveHint": false, "idempotentHint": true},
    });
    assert_eq!(tools.iter().find(|tool| tool["name"] == "s__shapes"), Some(&expected));
}

#[test]
fn results_are_text_json_images_or_errors() {
    let board = Pegboard::with_sampler("");
    let mut client = board.client();
    let text = "\"quoted\"\n\ttabbed \\ é 日本 🙂 \u{0} \u{1f} \u{2028}".repeat(1000);

    assert_eq!(client.text("s__echo", json!({"text": text})), text);
    let shapes =
        client.result("s__shapes", json!({"points": [{"x": "1"}], "type": "true", "size": null}));
    assert_eq!(
        shapes["structuredContent"],
        json!({"points": [{"x": 1, "label": null}], "type": true, "size": 7, "style": "plain"})
    );
    let image = json!({"type": "image", "data": "iVBORw==", "mimeType": "image/png"});
    assert_eq!(
        client.result("s__picture", json!({}))["content"],
        json!([{"type": "text", "text": "a caption"}, image])
    );
    assert_eq!(client.result("s__do-nothing", json!({}))["content"], json!([]));
    assert_eq!(client.error("s__refuse", json!({})), "not today");
    assert_mentions(
        &client.error("s__shapes", json!({"points": [{"x": 300}]})),
        &["`points`", "[0].x", "300"],
    );
}

#[test]
fn a_warm_instance_serves_only_its_own_caller() {
    let board = Pegboard::with(&format!(
        "{}{}isolate = \"call\"",
        entry("warm", &SAMPLER),
        entry("fresh", &SAMPLER)
    ));
    let (mut ann, mut bob) = (board.client(), board.client());
    let count = |client: &mut Client, key| client.text(&format!("{key}__count"), json!({}));

    assert_eq!(
        [count(&mut ann, "warm"), count(&mut ann, "warm"), count(&mut bob, "warm")],
        ["1", "2", "1"]
    );
    assert_eq!([count(&mut ann, "fresh"), count(&mut ann, "fresh")], ["1", "1"]);
}

#[test]
fn instances_stay_warm_up_to_the_limit_and_then_the_oldest_go() {
    let keys: Vec<_> = (0..40).map(|number| format!("s{number}")).collect();
    let board = Pegboard::with(&keys.iter().map(|key| entry(key, &SAMPLER)).collect::<String>());
    let mut clients: Vec<_> = (0..27).map(|_| board.client()).collect();
    let all_count = |clients: &mut [Client], expected: &str| {
        for client in clients {
            for key in &keys {
                assert_eq!(client.text(&format!("{key}__count"), json!({})), expected);
            }
        }
    };

    all_count(&mut clients[..16], "1");
    all_count(&mut clients[..16], "2");
    all_count(&mut clients[16..], "1");
    all_count(&mut clients[15..16], "3");
    all_count(&mut clients[..1], "1");
}

#[test]
fn more_calls_than_instances_all_get_their_turn() {
    let board = Pegboard::with_sampler("");
    let mut clients: Vec<_> = (0..10).map(|_| board.client()).collect();

    let sent: Vec<Vec<_>> = (clients.iter_mut())
        .map(|client| {
            (0..80).map(|_| client.send_call("s__edition", json!({"millis": 300}))).collect()
        })
        .collect();

    for (client, ids) in clients.iter_mut().zip(sent) {
        ids.into_iter()
            .for_each(|id| assert_eq!(text_of(&client.reply(id)["result"]), "edition-one"));
    }
    assert_eq!(board.client().text("s__count", json!({})), "1");
}

#[test]
fn a_plugin_has_no_environment_files_or_network() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let board = Pegboard::with_sampler("");

    let seen = board
        .client()
        .result("s__surroundings", json!({"port": listener.local_addr().unwrap().port()}));

    assert_eq!(
        seen["structuredContent"],
        json!({"variables": 0, "files": false, "network": false})
    );
}

#[test]
fn no_spelling_of_tasks_takes_the_key() {
    let board = Pegboard::with(
        &(entry("tasks", &SAMPLER)
            + &entry("Tasks", &SAMPLER)
            + "[plugins.TASKS]\nenabled = false"),
    );
    let mut client = board.client();

    for key in ["tasks", "Tasks", "TASKS"] {
        assert_eq!(board.plugin(key)["state"], "shadowed");
    }
    assert!(!client.tool_names().iter().any(|name| name.ends_with("echo")));
    assert_eq!(client.tasks("add_task", json!({"title": "a"}))["id"], "T-1");
    assert!(!board.log().to_lowercase().contains("plugin `tasks`"));
}

#[test]
fn names_that_clients_would_refuse_get_stable_aliases() {
    let key = "a-key-of-twenty-four-chr";
    let board = Pegboard::with(&entry(key, &HANDMADE));
    let mut client = board.client();

    let names = client.tool_names();

    let legal = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    assert!(
        names
            .iter()
            .all(|name| name.len() + "mcp__pegboard__".len() <= 64 && name.chars().all(legal)),
        "{names:?}"
    );
    let reached: Vec<_> = names
        .iter()
        .filter(|it| it.starts_with(key))
        .take(3)
        .map(|it| client.text(it, json!({})))
        .collect();
    assert_eq!(
        reached,
        [
            "admin.users/list",
            "a_tool_with_a_name_of_forty_characters_1",
            "a_tool_with_a_name_of_forty_characters_2"
        ]
    );
    board.run(&["stop"]);
    assert_eq!(board.client().tool_names(), names);
}

#[test]
fn a_bad_schema_removes_one_tool_and_says_why() {
    let plugin = Pegboard::with(&entry("h", &HANDMADE)).plugin("h");

    assert_eq!((&plugin["state"], &plugin["tools"]), (&json!("ready"), &json!(6)));
    assert_mentions(
        plugin["error"].as_str().unwrap(),
        &["`either`", "anyOf", "`garbled`", "not JSON", "`json`", "earlier tool"],
    );
}

#[test]
fn a_result_is_checked_before_it_is_passed_on() {
    let board = Pegboard::with(&entry("h", &HANDMADE));
    let mut client = board.client();

    assert_eq!(
        client.result("h__typed", json!({"text": "{\"count\": 1}"}))["structuredContent"],
        json!({"count": 1})
    );
    for wrong in ["plain words", "{}", "{\"count\": \"1\"}"] {
        assert_mentions(&client.error("h__typed", json!({"text": wrong})), &["output schema"]);
    }
    assert_eq!(
        client.result("h__json", json!({"text": "{\r\n\"a\": 1\n}\n"}))["structuredContent"],
        json!({"a": 1})
    );
    assert_mentions(&client.error("h__json", json!({"text": "{}},\"id\":99}"})), &["invalid JSON"]);
}

#[test]
fn a_block_that_a_revision_lacks_arrives_as_text() {
    let board = Pegboard::with(&entry("h", &HANDMADE));
    let link = json!({"text": r#"{"type":"resource_link","uri":"notes:1","name":"one"}"#});

    for (version, kind) in [("2025-06-18", "resource_link"), ("2024-11-05", "text")] {
        let mut client = Client::start(board.command(&["stdio"]));
        client.initialize(version);
        assert_eq!(client.result("h__block", link.clone())["content"][0]["type"], kind);
    }
}

#[test]
fn compiled_code_is_reused_and_a_damaged_cache_is_rebuilt() {
    let board = Pegboard::with(&(entry("h", &HANDMADE) + "[plugins.text]\nenabled = false"));
    fs::remove_file(board.path("cache")).unwrap();
    let call_and_stop = || {
        assert_eq!(board.run(&["call", "h__json"]), "json\n");
        board.run(&["stop"]);
        let mut files = fs::read_dir(board.path("cache")).unwrap().map(|it| it.unwrap().path());
        let code = files.find(|it| it.extension().unwrap() == "cwasm").unwrap();
        (std::os::unix::fs::MetadataExt::ino(&code.metadata().unwrap()), code)
    };

    let (first, code) = call_and_stop();
    assert_eq!(call_and_stop().0, first);

    let mut bytes = fs::read(&code).unwrap();
    bytes[4096..20_000].fill(0);
    fs::write(&code, bytes).unwrap();
    assert_ne!(call_and_stop().0, first);
}

#[cfg(target_os = "linux")]
#[test]
fn calls_that_need_much_memory_take_turns() {
    let board = Pegboard::with_sampler("isolate = 'call'");
    let mut client = board.client();
    for id in [(); 16].map(|()| client.send_call("s__hog", json!({"mebibytes": 150}))) {
        assert_eq!(client.reply(id)["result"]["content"][0]["text"], "150");
    }
    let peak = crate::support::peak_mebibytes(board.pid());
    assert!(peak < 1024, "{peak} MiB for calls that take 2.4 GiB together");
}
