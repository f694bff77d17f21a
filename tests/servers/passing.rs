//! Requests and their results pass through, whichever era each side speaks.

use super::*;

/// Without what the client's era adds to every result.
fn bare(mut result: Value) -> Value {
    let fields = result.as_object_mut().unwrap();
    fields.remove("resultType");
    if let Some(meta) = fields.get_mut("_meta").and_then(Value::as_object_mut) {
        meta.retain(|name, _| !name.starts_with("io.modelcontextprotocol/"));
    }
    fields.retain(|name, value| name != "_meta" || *value != json!({}));
    result
}

#[test]
fn results_and_errors_arrive_unchanged() {
    let results = [
        json!({
            "content": [
                {"type": "text", "text": "é\n\u{1f331}", "annotations": {"priority": 0.1}, "novel": 1},
                {"type": "image", "data": "AAAA", "mimeType": "image/png"},
                {"type": "hologram", "depth": 3},
            ],
            "structuredContent": {"id": u64::MAX, "nothing": null},
            "_meta": {"example.com/trace": "abc"},
            "novel": {"field": [true]},
        }),
        json!({"content": [{"type": "text", "text": "no such fern"}], "isError": true}),
        json!({"content": []}),
    ];
    let error = json!({"code": -31999, "message": "out of ferns", "data": {"retryAfter": 3}});

    Matrix::new().each(|agent, key| {
        for result in &results {
            let mut reply = agent.act(key, json!([["result", result.to_string()]]));
            let expected_type = (agent.era == Era::New).then_some("complete");
            assert_eq!(reply["result"]["resultType"].as_str(), expected_type, "{reply}");
            assert_eq!(bare(reply["result"].take()), *result);
        }
        assert_eq!(agent.act(key, json!([["error", error.to_string()]]))["error"], error);
    });
}

#[test]
fn numbers_keep_every_digit_in_both_directions() {
    const NUMBERS: &str = "[123456789012345678901234567890,0.10000000000000000000001,1.0,1e400]";
    let matrix = Matrix::new();
    let (web, sent) = (matrix.board.web(), NUMBERS.replace("1e400", "1e2"));
    let result = format!("{{\"content\":[],\"structuredContent\":{{\"n\":{NUMBERS}}}}}");

    for key in KINDS {
        let arguments = json!({"steps": [["result", result]], "numbers": "NUMBERS"});
        let params = json!({"name": format!("{key}__act"), "arguments": arguments});
        let old = (web.session("2025-11-25"), params.clone());
        for (web, params) in [old, web.stateless("tools/call", params)] {
            let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            let mut response = web.send("POST", &call.to_string().replace("\"NUMBERS\"", &sent));
            assert_mentions(&response.body_mut().read_to_string().unwrap(), &[NUMBERS]);
        }
        assert_eq!(matrix.journal(key).text().matches(&sent).count(), 2, "{key}");
    }
}

#[test]
fn resources_prompts_and_completion_reach_their_server() {
    Matrix::new().each(|agent, key| {
        let (note, template) =
            (format!("{key}+puppet://note"), format!("{key}+puppet://notes/{{name}}"));
        let prompt = format!("{key}__greet");
        let templates =
            agent.result("resources/templates/list", json!({}))["resourceTemplates"].take();
        assert!(values_of(&templates, "uriTemplate").contains(&template), "{templates}");
        assert!(values_of(&agent.list("resources"), "uri").contains(&note));
        assert!(values_of(&agent.list("prompts"), "name").contains(&prompt));

        for uri in ["puppet://note", "puppet://notes/ferns"] {
            let read = agent.result("resources/read", json!({"uri": format!("{key}+{uri}")}));
            assert_eq!(read["contents"][0]["text"], format!("{uri} of {key}"));
        }
        let missing = agent.request("resources/read", json!({"uri": format!("{key}+puppet://x")}));
        assert_eq!(missing["error"]["message"], "the puppet has no such thing");

        let got = agent.result("prompts/get", json!({"name": prompt, "arguments": {"who": "Ada"}}));
        assert_eq!(got["messages"][0]["content"]["text"], format!("{key} greets Ada"));

        for (reference, original) in [
            (json!({"type": "ref/prompt", "name": prompt}), "greet"),
            (json!({"type": "ref/resource", "uri": template}), "puppet://notes/{name}"),
        ] {
            let params = json!({"ref": reference, "argument": {"name": "who", "value": "A"}});
            let completed = agent.result("completion/complete", params);
            assert_eq!(completed["completion"]["values"], json!([original, "A"]));
        }
    });
}

#[test]
fn bare_names_work_for_one_server_and_bare_uris_wherever_they_are_clear() {
    let board = Pegboard::with(&puppet::entry("p", &[]));
    let mut alone = Agent::start(board.command(&["stdio", "--server", "p"]), Era::Old, json!({}));

    assert_eq!(values_of(&alone.list("tools"), "name"), ["echo", "whoami", "act"]);
    assert_eq!(values_of(&alone.list("prompts"), "name"), ["greet"]);
    assert_eq!(values_of(&alone.list("resources"), "uri"), ["puppet://note"]);
    assert_eq!(text_of(&alone.call("echo", json!({"text": "a"}))), "a");
    for mut agent in [alone, Agent::new(&board, Era::Old)] {
        for uri in ["puppet://note", "puppet://notes/ferns"] {
            assert_eq!(
                agent.result("resources/read", json!({"uri": uri}))["contents"][0]["uri"],
                uri
            );
        }
    }
}

#[test]
fn every_page_of_a_list_is_read() {
    let offers = json!([
        ["offer", "prompts", {"name": "second"}],
        ["offer", "resources", {"uri": "puppet://second", "name": "second"}],
    ]);

    Matrix::with(&["--page", "1", "--first", &offers.to_string()], "").each(|agent, key| {
        for (section, field, expected) in
            [("tools", "name", 3), ("prompts", "name", 2), ("resources", "uri", 2)]
        {
            let names = values_of(&agent.list(section), field);
            assert_eq!(
                names.iter().filter(|it| it.starts_with(key)).count(),
                expected,
                "{names:?}"
            );
        }
    });
}

#[test]
fn a_server_of_both_eras_is_spoken_to_in_the_clients_and_never_offered_roots() {
    let remote = Remote::start(&[]);
    let board = Pegboard::with(&(puppet::entry("child", &[]) + &remote.entry("http")));

    for (era, expected) in [(Era::Old, "old"), (Era::New, "new")] {
        for key in ["child", "http"] {
            let seen = Agent::new(&board, era).whoami(key);
            let declared =
                ["elicitation", "sampling", "roots"].map(|it| seen["capabilities"][it].is_object());
            assert_eq!((&seen["era"], declared), (&json!(expected), [true, true, false]), "{key}");
        }
    }
}

#[test]
fn an_old_server_that_ignores_discovery_or_dies_of_it_still_serves() {
    let entry = |key, flag| puppet::entry(key, &["--era", "old", flag, "server/discover"]);
    let board = Pegboard::with(&(entry("deaf", "--ignore") + &entry("frail", "--die-on")));

    for key in ["frail", "deaf"] {
        assert_eq!(server(&board, key)["state"], "ready", "{key}");
        assert_eq!(Agent::new(&board, Era::New).whoami(key)["era"], "old");
    }
}
