//! What is particular to servers on Streamable HTTP.

use super::*;

#[test]
fn configured_headers_go_with_every_request_and_the_clients_own_with_none() {
    for era in ["old", "new"] {
        let board = Pegboard::new();
        let journal = Journal::new(&board, "p");
        let remote = Remote::start(&["--era", era, "--journal", &journal.path]);
        board.configure(&(remote.entry("p") + "headers.Authorization = \"Bearer ${TOKEN}\""));
        fs::write(board.path("secrets.env"), "TOKEN=upstream\n").unwrap();
        let web = board.web().with("cookie", "crumbs");

        json_of(&call_over_http(&web, "p__whoami", json!({}))["result"]);

        let journal = journal.text();
        for request in journal.lines().skip(1) {
            assert_mentions(request, &["\"authorization\":\"Bearer upstream\""]);
        }
        assert!(!journal.contains(&web.key) && !journal.contains("crumbs"), "{journal}");
    }
}

#[test]
fn arguments_that_a_schema_marks_are_repeated_in_headers() {
    let marked = |kind, header| json!({"type": kind, "x-mcp-header": header});
    let properties = json!({
        "region": marked("string", "Region"), "city": marked("string", "City"),
        "count": marked("integer", "Count"), "dry": marked("boolean", "Dry"),
        "absent": marked("string", "Absent"), "plain": {"type": "string"},
    });
    let tools =
        json!([{"name": "route", "inputSchema": {"type": "object", "properties": properties}}]);
    let matrix = Matrix::with(&["--tools", &tools.to_string()], "");
    let arguments =
        json!({"region": "eu", "city": "Zürich", "count": 3, "dry": true, "plain": "x"});

    for era in Era::BOTH {
        let result = Agent::new(&matrix.board, era).call("new-http__route", arguments.clone());

        assert_eq!(json_of(&result)["arguments"], arguments);
        let mut headers =
            matrix.journal("new-http").entries("tools/call").pop().unwrap()["headers"].take();
        headers.as_object_mut().unwrap().retain(|name, _| name.starts_with("mcp-param-"));
        let expected = json!({
            "mcp-param-region": "eu", "mcp-param-city": "=?base64?WsO8cmljaA==?=",
            "mcp-param-count": "3", "mcp-param-dry": "true",
        });
        assert_eq!(headers, expected);
    }
}

#[test]
fn a_forgotten_session_is_opened_again() {
    let remote = Remote::start(&["--era", "old"]);
    let board = Pegboard::with(&remote.entry("p"));
    let mut agent = Agent::new(&board, Era::Old);
    let first = agent.whoami("p")["session"].take();

    agent.act("p", json!([["forget"]]));

    assert_ne!(agent.whoami("p")["session"], first);
}

#[test]
fn a_call_that_gets_404_is_tried_again_only_once() {
    let matrix = Matrix::with(&["--lose", "tools/call"], "");

    assert_mentions(&matrix.board.client().error("old-http__whoami", json!({})), &["old-http"]);

    assert_eq!(matrix.journal("old-http").count("tools/call"), 2);
}

#[test]
fn each_caller_has_a_session_of_its_own_until_it_leaves() {
    let matrix = Matrix::new();
    let [mut leaving, mut staying] = Era::BOTH.map(|era| Agent::new(&matrix.board, era));
    let [ended, kept] =
        [&mut leaving, &mut staying].map(|it| it.whoami("old-http")["session"].take());
    assert_ne!(ended, kept);

    drop(leaving);

    let journal = matrix.journal("old-http");
    wait_until(|| {
        journal.entries("DELETE").iter().any(|it| it["headers"]["mcp-session-id"] == ended)
    });
    assert_eq!(staying.whoami("old-http")["session"], kept);
}

#[test]
fn an_error_with_a_failing_status_passes_on_and_its_call_is_not_repeated() {
    for (status, message) in [("400", "browser session id 7 has closed"), ("500", "over quota")] {
        let matrix = Matrix::with(&["--status", status], "");
        let (mut agent, error) =
            (Agent::new(&matrix.board, Era::Old), json!({"code": -32000, "message": message}));

        for key in ["old-http", "new-http"] {
            let reply = agent.act(key, json!([["error", error.to_string()]]));

            assert_eq!(reply["error"], error, "{key}: {reply}");
            assert_eq!(matrix.journal(key).count("tools/call"), 1);
        }
    }
}
