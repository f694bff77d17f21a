use std::time::Duration;

use super::*;
use crate::{Event, Listener};

const NO_RULES: Rules =
    Rules { allowed_tools: None, auto_approve: &[], auto_deny: &[], is_strict: false };

fn brief(rules: Rules) -> Brief {
    Brief {
        url: "http://127.0.0.1:1/mcp",
        session: "s",
        is_resumed: false,
        dir: Path::new("/no/repo"),
        model: None,
        base_url: None,
        max_turns: 9,
        call_timeout: Duration::from_secs(600),
        rules,
    }
}

fn owned(patterns: &[&str]) -> Vec<String> {
    patterns.iter().map(|it| it.to_string()).collect()
}

fn option(brief: &Brief, name: &str) -> Option<String> {
    invocation(brief).args.into_iter().skip_while(|it| it != name).nth(1)
}

fn json_option(brief: &Brief, name: &str) -> Value {
    option(brief, name).unwrap().parse().unwrap()
}

#[test]
fn allowed_tools_offers_native_tools_and_pre_approves_none() {
    for (allowed, tools) in [
        (None, None),
        (Some(&[][..]), Some("")),
        (Some(&["git__*"]), Some("")),
        (Some(&["Read", "git__*", "Bash(a:*)", "Bash(b, c)"]), Some("Read,Bash")),
        (Some(&["Read", "*"]), Some("default")),
    ] {
        let allowed = allowed.map(owned);
        let brief = brief(Rules { allowed_tools: allowed.as_deref(), ..NO_RULES });
        assert_eq!(option(&brief, "--tools").as_deref(), tools);
        assert_eq!(
            option(&brief, "--allowedTools").as_deref(),
            tools.and(Some("mcp__pegboard__*"))
        );
    }
}

#[test]
fn claude_asks_about_whatever_the_profile_limits() {
    type Names = &'static [&'static str];
    let cases: [(Names, Names, bool, Names); 9] = [
        (&["Read", "Bash"], &["git__*"], false, &[]),
        (&["Read", "Bash(ls:*)"], &[], false, &["Bash"]),
        (&["Bash", "Bash(ls:*)"], &[], false, &[]),
        (&["*"], &["Bash(ls:*)"], false, &["Bash", "Monitor", "PowerShell"]),
        (&["*"], &["Read"], false, &["Bash", "Grep", "Monitor", "Read"]),
        (&["*"], &["Read(.env)"], false, &["Bash", "Monitor"]),
        (&["*"], &["Read([id])"], false, &["Bash", "Glob", "Grep", "Monitor", "Read"]),
        (&["*"], &["*", "Read"], false, &["*"]),
        (&["Read"], &[], true, &["*"]),
    ];
    for (allowed, denied, is_strict, asked) in cases {
        let (allowed, denied) = (owned(allowed), owned(denied));
        let rules =
            Rules { allowed_tools: Some(&allowed), auto_deny: &denied, is_strict, ..NO_RULES };
        let settings = json_option(&brief(rules), "--settings");
        assert_eq!(settings["permissions"]["ask"], json!(asked), "{allowed:?} {denied:?}");
    }
}

#[test]
fn unreadable_paths_are_passed_on_as_absolute() {
    let denied = owned(&["Read(.env)", "Read(../keys/**)", "Edit(a)"]);
    let settings = json_option(&brief(Rules { auto_deny: &denied, ..NO_RULES }), "--settings");
    let expected = ["Read(//no/repo/**/.env)", "Read(//no/repo/.env)", "Read(//no/keys/**)"];
    assert_eq!(settings["permissions"]["deny"], json!(expected));
}

#[test]
fn the_one_server_outwaits_the_gateway_and_takes_its_key_from_the_environment() {
    let config = json_option(&brief(NO_RULES), "--mcp-config");
    let server = &config["mcpServers"]["pegboard"];
    assert_eq!(server["headers"]["Authorization"], "Bearer ${PEGBOARD_KEY}");
    assert!(server["timeout"].as_u64() > Some(600_000));
}

#[test]
fn resuming_changes_only_how_the_session_is_named() {
    let mut resumed = invocation(&Brief { is_resumed: true, ..brief(NO_RULES) });
    *resumed.args.iter_mut().find(|it| *it == "--resume").unwrap() = "--session-id".into();
    assert_eq!(resumed, invocation(&brief(NO_RULES)));
}

#[test]
fn patterns_that_would_match_nothing_are_refused() {
    let checked = |it| check(Rules { auto_deny: &owned(&[it]), ..NO_RULES });
    for good in ["*", "git__*", "Read", "Bash(a (b):*)", "Edit(src/**)", "WebFetch(domain:a)"] {
        assert_eq!(checked(good), Ok(()));
    }
    for bad in
        ["Bash(ls", "Bash()", "Bash (ls)", "Read,Edit", "Web*", "WebFetch(a)", "WebSearch(a)"]
    {
        assert!(checked(bad).unwrap_err().contains(&format!("`{bad}` in auto_deny")));
    }
}

fn heard(lines: &[Value]) -> Vec<Event> {
    let mut output = Output::default();
    lines.iter().flat_map(|it| output.hear(&it.to_string()).unwrap()).collect()
}

fn init(status: &str) -> Value {
    let servers = json!([{ "name": "pegboard", "status": status }]);
    json!({ "type": "system", "subtype": "init", "session_id": "s", "mcp_servers": servers })
}

#[test]
fn a_reply_is_one_turn_and_a_resumed_run_costs_only_its_own() {
    let usage = json!({ "input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 1 });
    let reply = |block| json!({ "type": "assistant", "message": { "id": "m", "usage": usage, "content": [block] } });
    let content = json!([{ "type": "text", "text": "no" }]);
    let returned = json!({ "type": "tool_result", "content": content, "is_error": true });
    let own =
        json!({ "inputTokens": 10, "cacheReadInputTokens": 5, "outputTokens": 7, "costUSD": 0.5 });
    let events = heard(&[
        init("connected"),
        reply(json!({ "type": "text", "text": "Looking." })),
        reply(json!({ "type": "tool_use", "name": "mcp__pegboard__git__log", "input": {} })),
        json!({ "type": "user", "message": { "content": [returned] } }),
        json!({ "type": "something_new" }),
        json!({
            "type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 2.5,
            "model_usage_since_last_result": { "opus": own },
        }),
    ]);
    let expected = [
        Event::Session("s".into()),
        Event::Turn,
        Event::Spent { input_tokens: 15, output_tokens: 1, dollars: None },
        Event::Said("Looking.".into()),
        Event::Called { tool: "git__log".into(), input: "{}".into() },
        Event::Returned { text: "no".into(), is_error: true },
        Event::Spent { input_tokens: 15, output_tokens: 7, dollars: Some(0.5) },
        Event::Finished(Ok("Done.".into())),
    ];
    assert_eq!(events, expected);
}

#[test]
fn a_failure_comes_with_a_remedy() {
    for (mut result, remedy) in [
        (json!({ "api_error_status": 401, "result": "Invalid API key" }), "ANTHROPIC_API_KEY"),
        (json!({ "result": "Not logged in · Please run /login" }), "claude auth login"),
        (json!({ "api_error_status": 404 }), "`model`"),
        (json!({ "api_error_status": 529 }), "later"),
        (json!({ "terminal_reason": "api_error" }), "`base_url`"),
        (json!({ "subtype": "error_max_turns" }), "runs.max_turns"),
        (json!({ "errors": ["No conversation found with session ID: s"] }), "pegboard task run"),
    ] {
        result["type"] = json!("result");
        let last = heard(&[result]).pop();
        assert!(matches!(&last, Some(Event::Finished(Err(it))) if it.contains(remedy)), "{last:?}");
    }
}

#[test]
fn a_run_without_the_gateway_fails_however_it_ends() {
    let success = json!({ "type": "result", "subtype": "success", "result": "Done." });
    let last = heard(&[init("failed"), success]).pop();
    assert!(matches!(last, Some(Event::Finished(Err(it))) if it.contains("did not connect")));
}

#[test]
fn other_output_is_not_taken_for_the_protocol() {
    for line in ["", "hello", "[1]", "{}", r#"{"type":1}"#] {
        assert_eq!(Output::default().hear(line), None, "{line}");
    }
}
