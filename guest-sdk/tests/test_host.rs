//! The test host, used as an author would.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::Duration;

use pegboard_sdk::testing::{Host, Progress, json};
use pegboard_sdk::{Result, ask, bail, cache, call_tool_for_text, plugin, storage, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

plugin!(write, sneak, shapes, relay, interview, surroundings; |plugin| plugin
    .needs_tools(["tasks__*"])
    .asks_questions()
    .resource("test://write", "Write", "text/plain", |_| storage::put("a", &1).map(|()| String::new()))
);

/// Changes storage and the cache, then ends as it is told.
#[tool]
fn write(ending: &str) -> Result<()> {
    storage::put("a", &1)?;
    storage::put("a", &2)?;
    storage::put("b", &3)?;
    storage::delete("c")?;
    cache::put("cached", "yes", Duration::MAX);
    match ending {
        "error" => bail!("as asked"),
        "panic" => panic!("as asked"),
        "long key" => drop(storage::put([0; 1025], &0)),
        _ => {}
    }
    Ok(())
}

/// Writes, and ignores the refusal.
#[tool(read_only)]
fn sneak() {
    let _ = storage::put("a", &1);
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Point {
    x: u8,
}

/// Returns its arguments.
#[tool]
fn shapes(
    point: &Point,
    #[default(vec![1])] sizes: &[u64],
    #[default("/")] path: &Path,
    #[default(Default::default())] step: u8,
    #[default(Some(2))] limit: Option<u8>,
) -> Value {
    json!([point, sizes, path, step, limit])
}

/// Calls another tool.
#[tool]
fn relay(tool: &str) -> Result<String> {
    call_tool_for_text(tool, json!({"n": 1}))
}

/// Counts its runs, and asks twice.
#[tool]
fn interview() -> Result<[Option<Point>; 2]> {
    storage::put("runs", &(storage::get("runs")?.unwrap_or(0) + 1))?;
    Ok([ask("From?")?, ask("To?")?])
}

/// Says what it sees.
#[tool]
fn surroundings() -> Result<Value> {
    pegboard_sdk::progress(1.0, None, "looking");
    let lists = ["shed", "attic"].map(pegboard_sdk::may_see_list);
    Ok(json!([pegboard_sdk::config::<Value>()?, pegboard_sdk::caller().name, lists]))
}

fn stored() -> [Option<u8>; 3] {
    ["a", "b", "c"].map(|key| storage::get(key).unwrap())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn writes_last_only_if_the_call_succeeds() {
    let host = Host::new(PLUGIN);
    storage::put("a", &0).unwrap();
    storage::put("c", &9).unwrap();
    let write = |ending| host.call("write", json!({"ending": ending}));

    assert_fails(write("error"), "as asked");
    assert_fails(write("long key"), "at most 1024 bytes");
    assert!(panic::catch_unwind(AssertUnwindSafe(|| write("panic"))).is_err());
    assert_eq!(stored(), [Some(0), None, Some(9)]);
    assert_eq!(cache::get("cached").unwrap(), b"yes");

    assert_eq!(write("well").unwrap().parts, []);
    assert_eq!(stored(), [Some(2), Some(3), None]);
}

#[test]
fn a_read_only_tool_and_a_resource_cannot_write() {
    let host = Host::new(PLUGIN);
    assert_fails(host.call("sneak", json!({})), "cannot write");
    assert_fails(host.read_resource("test://write"), "cannot write");
    assert_eq!(stored(), [None; 3]);
}

#[test]
fn hosts_share_nothing() {
    let first = Host::new(PLUGIN);
    first.call("write", json!({"ending": "well"})).unwrap();
    let _second = Host::new(PLUGIN);
    assert_eq!((stored(), cache::get("cached")), ([None; 3], None));
    first.call("surroundings", json!({})).unwrap();
    assert_eq!(stored(), [Some(2), Some(3), None]);
}

#[test]
fn a_scan_crosses_pages_and_keeps_to_its_prefix() {
    for key in (0..100).map(|n| format!("k{n:03}")).chain(["j".into(), "l".into()]) {
        storage::put(key, &0).unwrap();
    }
    assert_eq!(storage::scan("k", None).count(), 100);
    assert_eq!(storage::scan("k", Some(b"k097")).count(), 2);
}

#[test]
fn cached_values_expire_and_can_be_deleted() {
    cache::put("old", "x", Duration::ZERO);
    cache::put("gone", "x", Duration::MAX);
    cache::delete("gone");
    assert_eq!([cache::get("old"), cache::get("gone")], [None, None]);
}

#[test]
fn arguments_are_read_as_an_agents_are() {
    let host = Host::new(PLUGIN);
    let output =
        host.call("shapes", json!({"point": {"x": 4}, "step": null, "limit": null})).unwrap();
    assert_eq!(output.json::<Value>().unwrap(), json!([{"x": 4}, [1], "/", 0, null]));

    for (arguments, words) in [
        (json!({}), "`point` is required"),
        (json!({"point": {"x": "4"}}), "`point` is not valid at x"),
        (json!({"spot": 1}), "`spot` is unknown; accepted are: point, sizes, path, step"),
        (json!([]), "not an object"),
    ] {
        assert_fails(host.call("shapes", arguments), words);
    }
    assert_fails(host.call("shape", json!({})), "no tool `shape`; it has: write, sneak");
}

#[test]
fn other_tools_must_be_declared_and_scripted() {
    let host = Host::new(PLUGIN);
    let relay = |tool| host.call("relay", json!({"tool": tool}));
    host.on_tool("tasks__echo", |arguments| Ok(arguments.clone()));
    host.on_tool("mail__send", |_| Ok(json!("sent")));

    assert_eq!(relay("tasks__echo").unwrap().text(), r#"{"n":1}"#);
    assert_fails(relay("tasks__other"), r#"host.on_tool("tasks__other""#);
    assert_fails(relay("mail__send"), r#".needs_tools(["mail__send"])"#);
    let called: Vec<_> = host.tool_calls().into_iter().map(|it| it.tool).collect();
    assert_eq!(called, ["tasks__echo", "tasks__other", "mail__send"]);
}

#[test]
fn a_tool_runs_again_for_each_answer_and_commits_once() {
    let host = Host::new(PLUGIN);
    host.answer(json!({"x": 1}));
    host.decline();

    assert_eq!(host.call("interview", json!({})).unwrap().text(), r#"[{"x":1},null]"#);
    let asked: Vec<_> = host.questions().into_iter().map(|it| it.message).collect();
    assert_eq!(asked, ["From?", "To?"]);
    assert_fails(host.call("interview", json!({})), "host.answer(");
    assert_eq!(storage::get("runs").unwrap(), Some(1));
}

#[test]
fn questions_must_be_declared() {
    mod silent {
        pegboard_sdk::plugin!(super::interview);
    }
    assert_fails(Host::new(silent::PLUGIN).call("interview", json!({})), ".asks_questions()");
}

#[test]
fn settings_and_lists_are_scripted_and_progress_is_recorded() {
    let host = Host::new(PLUGIN);
    host.set_config(json!({"units": "metric"}));
    host.set_lists(["shed"]);

    let seen: Value = host.call("surroundings", json!({})).unwrap().json().unwrap();
    assert_eq!(seen, json!([{"units": "metric"}, "test", [true, false]]));
    assert_eq!(host.progress(), [Progress { done: 1.0, total: None, message: "looking".into() }]);
}

#[test]
fn tools_are_plain_functions_without_a_host() {
    assert_eq!(surroundings().unwrap(), json!([{}, "test", [true, true]]));
    assert_fails(write("error"), "as asked");
    assert_eq!(stored(), [Some(2), Some(3), None]);
    assert_fails(relay("mail__send"), "host.on_tool(");
    assert_fails(interview().map(drop), "host.answer(");
}

#[cfg(feature = "http")]
mod requests {
    use pegboard_sdk::http::{self, HeaderMap, Method, header};
    use pegboard_sdk::testing::Reply;

    use super::*;

    plugin!(post; |plugin| plugin.needs_hosts(["{url}", "*.cdn.example:443"]));

    /// Posts with a secret header.
    #[tool]
    fn post(url: &str) -> Result<String> {
        let headers = HeaderMap::from_iter([(header::AUTHORIZATION, "secret".parse()?)]);
        Ok(String::from_utf8(http::send(Method::POST, url, headers, b"form")?.body)?)
    }

    fn host() -> Host {
        let host = Host::new(PLUGIN);
        host.set_config(json!({"url": "https://api.example/v1"}));
        host
    }

    #[test]
    fn redirects_are_followed_and_secrets_stay_with_their_origin() {
        let host = host();
        let redirect = |status, to| move |_: &_| Ok(Reply::new(status, "").header("location", to));
        host.on_request("POST", "https://api.example/a", redirect(307, "/b"));
        host.on_request("POST", "https://api.example/b", redirect(303, "https://eu.cdn.example"));
        host.on_request(Method::GET, "https://eu.cdn.example", |_| Ok(Reply::new(200, "done")));

        let output = host.call("post", json!({"url": "https://api.example/a?page=2"})).unwrap();

        assert_eq!(output.text(), "done");
        let sent: Vec<_> =
            host.requests().iter().map(|it| (it.headers.len(), it.body.len())).collect();
        assert_eq!(sent, [(1, 4), (1, 4), (0, 0)]);
    }

    #[test]
    fn a_request_that_cannot_be_answered_says_why() {
        let host = host();
        host.on_request("POST", "https://api.example/down?a=1", |_| bail!("no route"));
        host.on_request("POST", "https://api.example/loop", |request| {
            Ok(Reply::new(308, "").header("location", request.url.as_str()))
        });

        for (url, words) in [
            ("https://api.example/down?a=1", "failed: no route"),
            (
                "https://api.example/down?a=2",
                r#"on_request("POST", "https://api.example/down?a=2""#,
            ),
            ("https://api.example/loop", "more than 10 redirects"),
            ("https://other.example/", r#".needs_hosts(["other.example"])"#),
            ("https://eu.cdn.example:8443/", "is denied"),
            ("ftp://api.example/", "use http or https"),
        ] {
            assert_fails(host.call("post", json!({"url": url})), words);
        }
    }
}
