//! `server import`. Only lists of puppets are really imported, since a host starts what it is given.

use super::*;

const OWN: &str = "# My notes\n[plugins.text] # stays off\nenabled = false\n";

fn save(board: &Pegboard, name: &str, list: &str) -> String {
    let path = file(board, name);
    fs::write(&path, list.replace("PUPPET", &json!(*PUPPET).to_string())).unwrap();
    path
}

#[test]
fn imported_servers_work_comments_stay_and_a_second_import_changes_nothing() {
    let remote = Remote::start(&[]);
    for (name, list) in [
        (
            "claude_desktop_config.json",
            r#"{"mcpServers": {
                "My Files": {"command": PUPPET, "args": ["--name", "a \"b\""], "env": {"MODE": "on"}},
                "web": {"type": "http", "url": "URL", "headers": {"X-Mode": "on"}}}}"#,
        ),
        (
            "mcp.json",
            "\u{feff}{ // VS Code\r\n\"servers\": {
                \"My Files\": {\"type\": \"stdio\", \"command\": PUPPET,
                    \"args\": [\"--name\", \"a \\\"b\\\"\",], \"env\": {\"MODE\": \"on\"}},
                /* remote */ \"web\": {\"url\": \"URL\", \"headers\": {\"X-Mode\": \"on\"}},},}",
        ),
        (
            "config.toml",
            "model = 'any'\n[mcp_servers.\"My Files\"]\ncommand = PUPPET\nargs = ['--name', 'a \"b\"']\nenv.MODE = 'on'\n\
             [mcp_servers.web]\nurl = 'URL'\nhttp_headers = { X-Mode = 'on' }",
        ),
    ] {
        let board = Pegboard::with(OWN);
        let (path, before) =
            (save(&board, name, &list.replace("URL", &remote.url)), board.config());

        assert_mentions(&board.run(&["server", "import", &path]), &["My Files", "my-files", "web"]);

        let after = board.config();
        assert_mentions(&after, &[before.trim_end()]);
        let mut agent = Agent::new(&board, Era::Old);
        let child = agent.whoami("my-files");
        assert_eq!([&child["name"], &child["env"]["MODE"]], ["a \"b\"", "on"], "{name}");
        assert_eq!(agent.whoami("web")["headers"]["x-mode"], "on", "{name}");
        board.run(&["server", "import", &path]);
        assert_eq!(board.config(), after, "{name}");
    }
}

#[test]
fn an_import_takes_no_key_that_is_in_use() {
    let board = Pegboard::with(&puppet::entry("git", &["--name", "mine"]));
    let entry = |name| json!({"command": *PUPPET, "args": ["--name", name]});
    let names = ["git", "tasks", "text", "a_b", "a.b"];
    let list =
        json!({"mcpServers": names.iter().map(|name| (*name, entry(name))).collect::<Value>()});
    let path = save(&board, ".mcp.json", &list.to_string());

    assert_mentions(&board.run(&["server", "import", &path]), &names);

    let mut agent = Agent::new(&board, Era::Old);
    assert_eq!(agent.whoami("git")["name"], "mine");
    assert!(agent.client.has_tool("text__hash"));
    let tools = agent.client.tool_names();
    let keys = tools.iter().filter_map(|tool| tool.strip_suffix("__whoami"));
    let serving: Value = keys.map(|key| agent.whoami(key)["name"].take()).collect();
    assert_mentions(&serving.to_string(), &["tasks", "a_b", "a.b"]);
    let after = board.config();
    board.run(&["server", "import", &path]);
    assert_eq!(board.config(), after);
}

#[test]
fn a_secret_that_is_renamed_takes_the_name_of_no_other() {
    let board = Pegboard::with("");
    board.pipe(&["secret", "set", "S_API_KEY"], "stored-value");
    let env = json!({"API_KEY": "first-value", "API_KEY_2": "second-value"});
    let list = json!({"mcpServers": {"s": {"command": *PUPPET, "env": env}}});

    board.run(&["server", "import", &save(&board, ".mcp.json", &list.to_string())]);

    let seen = &Agent::new(&board, Era::Old).whoami("s")["env"];
    assert_eq!([&seen["API_KEY"], &seen["API_KEY_2"]], ["first-value", "second-value"]);
    assert_mentions(&fs::read_to_string(board.path("secrets.env")).unwrap(), &["stored-value"]);
}

#[test]
fn a_dry_run_reads_each_clients_list_and_writes_nothing() {
    let board = Pegboard::with(OWN);
    let before = board.config();

    for (list, parts) in [
        ("claude-code.json", &["git", "docs", "old-feed"][..]),
        ("claude-desktop.json", &["Brave Search", "brave-search", "bridge"]),
        ("codex.toml", &["library_docs", "library-docs", "design"]),
        ("cursor.json", &["browser", "tasks"]),
        ("vscode.json", &["github", "my_notes", "my-notes"]),
    ] {
        let path = fixture(&format!("server-lists/{list}"));

        let report = board.run(&["server", "import", &path, "--dry-run"]);

        assert_mentions(&report, parts);
        assert!(!report.contains("made-up"), "a secret is in: {report}");
        assert_eq!(board.config(), before);
        assert!(!board.path("secrets.env").exists());
    }
}

#[test]
fn a_file_that_is_no_server_list_is_refused() {
    let board = Pegboard::with(OWN);
    let before = board.config();

    for path in [
        file(&board, "absent.json"),
        save(&board, "cut.json", "{\"mcpServers\": {"),
        save(&board, "other.json", "[1]"),
    ] {
        assert_mentions(
            &board.fail(&["server", "import", &path]),
            &[path.rsplit('/').next().unwrap()],
        );
    }
    assert_eq!(board.config(), before);
}
