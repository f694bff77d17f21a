mod conversion;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::{ServerList, read};

fn fixture(name: &str) -> ServerList {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/server-lists").join(name)).unwrap()
}

/// Reads the first of `files`. The folder they are in is returned as text.
fn read_files(files: &[(&str, &str)]) -> (Result<ServerList, crate::Error>, String) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    (read(&root.join(files[0].0)), root.to_str().unwrap().to_owned())
}

fn list_of(servers: Value) -> ServerList {
    read_files(&[("list.json", &json!({ "mcpServers": servers }).to_string())]).0.unwrap()
}

fn entries(list: &ServerList) -> Value {
    list.servers.iter().map(|server| (server.key.clone(), json!(server.entry))).collect()
}

fn secrets(list: &ServerList) -> Value {
    list.servers.iter().flat_map(|server| server.secrets.clone()).collect()
}

fn notes(list: &ServerList) -> String {
    list.servers.iter().flat_map(|server| server.notes.clone()).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_clients_file_becomes_entries_secrets_and_notes() {
    let cases = [
        (
            "claude-code.json",
            json!({
                "docs": {"url": "${DOCS_URL:-https://docs.example}/mcp", "oauth":
                    {"client_id": "board", "scopes": ["read", "write"], "callback_port": 8123}},
                "git": {"command": "uvx", "args": ["mcp-server-git"]},
                "git-2": {"command": "/srv/shop/bin/git-mcp", "cwd": "/srv/shop", "enabled": false},
            }),
            json!({}),
            vec!["pegboard login docs", "Some projects had switched it off"],
            vec!["old-feed", "pegboard"],
        ),
        (
            "claude-desktop.json",
            json!({
                "brave-search": {"command": "npx", "args": ["-y", "search-server"],
                    "env": {"API_KEY": "${BRAVE_SEARCH_API_KEY}", "RESULTS": "5"}},
                "bridge": {"command": "npx",
                    "args": ["mcp-remote", "https://wiki.example/mcp", "--header", "Authorization:$${AUTH}"],
                    "env": {"AUTH": "Bearer ${BRIDGE_AUTH}"}},
            }),
            json!({"BRAVE_SEARCH_API_KEY": "made-up-1", "BRIDGE_AUTH": "made-up-2"}),
            vec!["BRAVE_SEARCH_API_KEY"],
            vec![],
        ),
        (
            "cursor.json",
            json!({
                "browser": {"command": "npx", "args": ["-y", "browser-server", "--title", "My tab"]},
                "tasks-2": {"url": "https://todo.example/mcp", "headers": {"X-Team": "${TEAM}"},
                    "oauth": {"client_id": "board", "client_secret": "${TASKS_2_CLIENT_SECRET}"}},
            }),
            json!({"TASKS_2_CLIENT_SECRET": "made-up-3"}),
            vec![r#"`auto_approve = ["browser__open"]`"#, "pegboard secret set TEAM"],
            vec![],
        ),
        (
            "vscode.json",
            json!({
                "github": {"url": "https://code.example/${REGION:-eu}/mcp",
                    "headers": {"Authorization": "Bearer ${GITHUB_PAT}"}},
                "my-notes": {"command": "node", "args": ["${HOME}/notes/server.js", "."]},
            }),
            json!({}),
            vec!["pegboard secret set GITHUB_PAT", "`envFile`", "Not carried over: `dev`."],
            vec![],
        ),
        (
            "codex.toml",
            json!({
                "design": {"url": "https://design.example/mcp", "enabled": false, "headers": {
                    "Authorization": "Bearer ${DESIGN_TOKEN}", "X-Region": "eu", "X-Team": "${TEAM}"}},
                "library-docs": {"command": "sh", "args": ["-c", "exec docs-server $${LANG}"],
                    "env": {"LANG": "${LANG}", "DOCS_KEY": "${LIBRARY_DOCS_DOCS_KEY}"},
                    "start_timeout": "2500ms", "timeout": "30s"},
            }),
            json!({"LIBRARY_DOCS_DOCS_KEY": "made-up-4"}),
            vec![r#"allowed_tools = ["library-docs__search"]"#, r#"auto_deny = ["design__erase"]"#],
            vec![],
        ),
    ];
    for (file, expected, expected_secrets, said, skipped) in cases {
        let list = fixture(file);
        assert_eq!((entries(&list), secrets(&list)), (expected, expected_secrets), "{file}");
        let notes = notes(&list);
        assert!(said.iter().all(|it| notes.contains(it)) && !notes.contains("made-up"), "{notes}");
        assert_eq!(list.skipped.iter().map(|(name, _)| name).collect::<Vec<_>>(), skipped);
    }
}

#[test]
fn servers_are_found_however_the_file_was_saved() {
    for (file, text) in [
        ("a.json", "\u{feff}// mine\r\n{\"mcpServers\": {\"a\": {\"command\": \"x\",},},}\r\n"),
        ("a.json", r#"{"a": {"command": "x", "args": null, "env": {"B": null}}, "version": 1}"#),
        (
            "a.json",
            r#"{"history": ["é\ud83d", "\\ud83d\ude00"], "mcpServers": {"a": {"command": "x"}}}"#,
        ),
        ("settings.json", r#"{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}"#),
        ("settings.json", r#"{"mcp.servers": {"a": {"command": ["x"], "disabled": false}}}"#),
        ("config.toml.bak", "\u{feff}[mcp_servers.a]\r\ncommand = 'x'\r\n"),
    ] {
        let list = read_files(&[(file, text)]).0.unwrap();
        assert_eq!(entries(&list), json!({"a": {"command": "x"}}), "{text}");
    }
}

#[test]
fn a_projects_own_servers_start_in_the_project() {
    let server = r#"{"a": {"command": "./bin/a", "args": ["${workspaceFolder}/data"]}}"#;
    for (file, text) in [
        (".mcp.json", format!(r#"{{"mcpServers": {server}}}"#)),
        (".cursor/mcp.json", format!(r#"{{"mcpServers": {server}}}"#)),
        (".vscode/mcp.json", format!(r#"{{"servers": {server}}}"#)),
        (
            "ide/a.code-workspace",
            format!(
                r#"{{"folders": [{{"path": ".."}}], "settings": {{"mcp.servers": {server}}}}}"#
            ),
        ),
    ] {
        let (list, root) = read_files(&[(file, &text)]);
        let expected = json!({"command": format!("{root}/bin/a"), "args": [format!("{root}/data")], "cwd": root});
        assert_eq!(entries(&list.unwrap())["a"], expected, "{file}");
    }
}

#[test]
fn a_server_turned_down_in_claude_codes_settings_stays_off() {
    let (list, _) = read_files(&[
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "x"}}}"#),
        (".claude/settings.local.json", r#"{"disabledMcpjsonServers": ["a"]}"#),
    ]);
    assert_eq!(entries(&list.unwrap())["a"]["enabled"], false);
}

#[test]
fn geminis_variables_units_and_lists_are_understood() {
    let text = json!({"mcp": {"allowed": ["a"]}, "mcpServers": {
        "a": {"httpUrl": "https://a.example/sse", "headers": {"Key": "$A_KEY"}, "timeout": 500},
        "b": {"serverUrl": "https://b.example", "excludeTools": ["drop"]},
    }});
    let list = read_files(&[("settings.json", &text.to_string())]).0.unwrap();
    let expected = json!({
        "a": {"url": "https://a.example/sse", "headers": {"Key": "${A_KEY}"}, "timeout": "500ms"},
        "b": {"url": "https://b.example", "enabled": false},
    });
    assert_eq!(entries(&list), expected);
    assert!(notes(&list).contains(r#"auto_deny = ["b__drop"]"#));
}

#[test]
fn a_bad_file_is_refused_by_line_without_quoting_it() {
    let (deep_json, deep_toml) = ("{\"a\":".repeat(9999), format!("a = {}", "[".repeat(9999)));
    for (file, text, cause) in [
        ("a.json", "{\n\"token\": hush }", "a.json, line 2: not valid JSON"),
        ("a.toml", "[mcp_servers.a]\n\ntoken = hush", "a.toml, line 3: not valid TOML"),
        ("a.json", "", "no list of MCP servers"),
        ("a.json", "[\"hush\"]", "no list of MCP servers"),
        ("a.toml", "[servers.a]\ncommand = 'hush'", "no list of MCP servers"),
        ("a.json", &deep_json, "line 1"),
        ("a.toml", &deep_toml, "line 1"),
    ] {
        let error = read_files(&[(file, text)]).0.err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("hush"), "{error}");
    }
}

#[test]
fn a_folder_or_a_huge_file_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((64 << 20) + 1).unwrap();
    for (path, cause) in [(file.path(), "64 MiB"), (file.path().parent().unwrap(), "regular file")]
    {
        assert!(read(path).err().unwrap().to_string().contains(cause));
    }
}
