use serde_json::json;

use super::{entries, list_of, secrets};
use crate::server_lists::numbered_key;

#[test]
fn names_become_unique_valid_keys() {
    let cases = [
        ("Git", "git-3"),
        ("git", "git"),
        ("git-2", "git-2"),
        ("tasks", "tasks-2"),
        ("@acme/Big_Tool", "acme-big-tool"),
        ("github.com/someone/weather-server", "weather-server"),
        ("21st.dev", "server-21st-dev"),
        ("日本語", "server"),
        ("", "server-2"),
        ("a very long name for one server", "a-very-long-name-for-one"),
        ("a very long name for one more", "a-very-long-name-for-o-2"),
    ];
    let list = list_of(cases.iter().map(|(name, _)| (*name, json!({"command": "x"}))).collect());
    let keys: Vec<_> = list.servers.iter().map(|it| (it.name.as_str(), it.key.as_str())).collect();
    assert_eq!(keys, cases);
    assert_eq!(numbered_key("abcdefghijkl-nopqrstuvwx", u32::MAX), "abcdefghijkl-4294967295");
}

#[test]
fn command_lines_are_split_and_paths_are_not() {
    for (line, command, args) in [
        ("npx  -y 'a b' c\\ d \"\"", "npx", json!(["-y", "a b", "c d", ""])),
        ("/opt/node server.js", "/opt/node", json!(["server.js"])),
        ("/Applications/My App/server", "/Applications/My App/server", json!(null)),
        (r"C:\Program Files\a.exe", r"C:\Program Files\a.exe", json!(null)),
        ("\"/opt/my app/a\" b/c", "/opt/my app/a", json!(["b/c"])),
        ("a ${B:-c d}", "a", json!(["${B:-c d}"])),
        ("DEBUG=1 a", "env", json!(["DEBUG=1", "a"])),
        ("cd /srv && a", "sh", json!(["-c", "cd /srv && a"])),
    ] {
        let entry = &entries(&list_of(json!({"a": {"command": line}})))["a"];
        assert_eq!((&entry["command"], &entry["args"]), (&json!(command), &args), "{line}");
    }
}

#[test]
fn values_keep_their_meaning_and_lose_their_secrets() {
    for (name, value, expected, secret) in [
        ("V", "${env:X}${/}${Y:-}", "${X}/${Y:-}", None),
        ("V", "$X ${ ${file:/etc/a} ${A:-${", "$X $${ $${file:/etc/a} $${A:-$${", None),
        ("V", "$${X}", "$$${X}", None),
        ("MAX_TOKENS", "4096", "4096", None),
        ("USE_AUTH", "true", "true", None),
        ("KEY_FILE", "/etc/key", "/etc/key", None),
        ("AUTHOR", "Ada", "Ada", None),
        ("TOKEN", "", "", None),
        ("TOKEN", "${USER}:${PASS}", "${USER}:${PASS}", None),
        ("apiKey", "a${b", "${A_APIKEY}", Some("a${b")),
        ("TOKEN", "${T:-hush}", "${A_TOKEN}", Some("hush")),
        ("COOKIE", "id=hush; ${MORE}", "${A_COOKIE}${MORE}", Some("id=hush; ")),
        ("DB", "postgres://me:hu@sh@db/a", "postgres://me:${A_PASSWORD}@db/a", Some("hu@sh")),
        ("U", "https://a.example?key=hush&b=c", "https://a.example?key=${A_KEY}&b=c", Some("hush")),
        ("H", r#"{"Cookie": "hush"}"#, r#"{"Cookie": "${A_COOKIE}"}"#, Some("hush")),
        ("GH", "ghp_madeupmadeupmadeup", "${A_TOKEN}", Some("ghp_madeupmadeupmadeup")),
    ] {
        let list = list_of(json!({"a": {"command": "x", "env": {name: value}}}));
        let found = list.servers[0].secrets.first().map(|(_, value)| value.as_str());
        assert_eq!((&entries(&list)["a"]["env"][name], found), (&json!(expected), secret));
    }
}

#[test]
fn secrets_in_arguments_get_names_that_nothing_else_uses() {
    let args =
        json!(["--token", "one", "--token=t&o", "-H", "X-Key: Bearer three", "${A_TOKEN}", 8]);
    let list = list_of(json!({"a": {"command": "x", "args": args}}));
    let expected =
        "--token|${A_TOKEN_2}|--token=${A_TOKEN_3}|-H|X-Key: Bearer ${A_X_KEY}|${A_TOKEN}|8";
    assert_eq!(entries(&list)["a"]["args"], json!(expected.split('|').collect::<Vec<_>>()));
    assert_eq!(secrets(&list), json!({"A_TOKEN_2": "one", "A_TOKEN_3": "t&o", "A_X_KEY": "three"}));
}

#[test]
fn only_a_plain_variable_that_env_sets_is_left_to_the_server() {
    let (args, env) = (["${A}", "${env:A}", "${B}"], json!({"A": "a", "B": "${B}"}));
    let list = list_of(json!({"a": {"command": "x", "args": args, "env": env}}));
    assert_eq!(entries(&list)["a"]["args"], json!(["$${A}", "${A}", "${B}"]));
}

#[test]
fn what_cannot_be_served_is_skipped_with_its_reason() {
    for (server, reason) in [
        (json!({"url": "https://a.example/sse/?a=b"}), "legacy SSE"),
        (json!({"type": "ws", "url": "https://a.example"}), "WebSocket"),
        (json!({"url": "wss://a.example"}), "WebSocket"),
        (json!({"url": "unix:///run/a.sock"}), "http://"),
        (json!({"command": " ", "args": ["a"]}), "neither"),
        (json!(null), "neither"),
        (json!({"command": "x", "args": {"a": 1}}), "`args`"),
        (json!({"command": "/opt/pegboard stdio"}), "itself"),
        (json!({"url": "http://127.0.0.1:7411/mcp"}), "itself"),
    ] {
        let list = list_of(json!({"a": server}));
        assert!(list.servers.is_empty() && list.skipped[0].1.contains(reason), "{server}");
    }
}

#[test]
fn every_mix_of_awkward_text_gives_a_server_or_a_reason() {
    let parts = ["$", "${", "}", "é", "\"", "\\", " ", ":", "key=", "://", "@", "Bearer ", "--key"];
    let mixes = parts.iter().flat_map(|a| parts.map(|b| parts.map(|c| format!("{a}{b}{c}"))));
    let server = |text: String| {
        let server = json!({"command": text, "args": [text], "cwd": text, "env": {"KEY": text}});
        (text, server)
    };
    let servers: serde_json::Map<_, _> = mixes.flatten().map(server).collect();
    let count = servers.len();
    let list = list_of(servers.into());
    assert_eq!(list.servers.len() + list.skipped.len(), count);
}
