//! What an entry gives its server, and what stays private.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use super::*;

#[test]
fn a_child_gets_what_its_entry_names_and_nothing_else_of_the_hosts_environment() {
    let settings = "env = { PLAIN = \"a b\", PASSED = \"${WANTED}\", FALLBACK = \"${UNSET:-c}\" }";
    let board = Pegboard::with(&(puppet::entry("p", &["--name", "$HOME; ${WANTED} *"]) + settings));
    fs::write(board.path("secrets.env"), "UNUSED=canary\n").unwrap();
    let mut serve = board.command(&["serve"]);
    serve.env("WANTED", "yes").env("PRIVATE", "canary").stdout(Stdio::null()).stderr(Stdio::null());
    let mut host = serve.spawn().unwrap();
    wait_until(|| board.path("host.sock").exists());
    let mut stdio = board.command(&["stdio"]);
    stdio.env("OF_THE_CLIENT", "canary");

    let seen = Agent::start(stdio, Era::Old, json!({})).whoami("p");

    let env = &seen["env"];
    assert_eq!([&env["PLAIN"], &env["PASSED"], &env["FALLBACK"]], ["a b", "yes", "c"]);
    assert_eq!(seen["name"], "$HOME; yes *");
    assert!(env["HOME"].is_string() && env["PATH"].is_string(), "{env}");
    assert!(
        ["canary", "WANTED", "PEGBOARD_"].iter().all(|it| !env.to_string().contains(it)),
        "{env}"
    );
    board.run(&["stop"]);
    host.wait().unwrap();
}

#[test]
fn a_command_is_looked_for_in_path_first() {
    let board = Pegboard::with("path = [\"~/bin\"]\n[servers.p]\ncommand = \"true\"");
    fs::create_dir(file(&board, "bin")).unwrap();
    symlink(&*PUPPET, file(&board, "bin/true")).unwrap();

    assert_eq!(board.client().text("p__echo", json!({"text": "a"})), "a");
}

#[test]
fn a_changed_secret_reaches_the_next_call() {
    let board = Pegboard::with(&(puppet::entry("p", &[]) + "env.TOKEN = \"${TOKEN}\""));
    let mut agent = Agent::new(&board, Era::Old);

    for token in ["first", "second"] {
        board.pipe(&["secret", "set", "TOKEN"], token);
        wait_until(|| {
            text_of(&agent.call("p__whoami", json!({}))).contains(&format!("\"TOKEN\":\"{token}\""))
        });
    }
}

#[test]
fn secrets_and_arguments_are_in_no_log_status_or_error() {
    let hanging_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = hanging_up.local_addr().unwrap();
    std::thread::spawn(move || hanging_up.incoming().for_each(drop));
    let given = "env = { TOKEN = \"${TOKEN}\", LITERAL = \"canary456\" }\n";
    let board = Pegboard::new();
    let refusal = json!({"code": -32000, "message": "bad token ${TOKEN}"}).to_string();
    let refusing = json!({"resources/list": [["error", refusal]]}).to_string();
    let entries = [
        puppet::entry("refusing", &["--on", &refusing]),
        puppet::entry("working", &["--name", "${TOKEN}", "TOKEN=canary456"]) + given,
        wrapped(&board, "blabbing", "echo \"bad token $TOKEN\" >&2; exit 1") + given,
        format!(
            "[servers.absent]\ncommand = \"nothing\"\nargs = [\"${{TOKEN}}\", \"canary456\"]\n{given}"
        ),
        format!(
            "[servers.remote]\nurl = \"http://{address}/${{TOKEN}}?key=canary456\"\nheaders.X-Key = \"${{TOKEN}}\""
        ),
    ];
    board.configure(&entries.concat());
    fs::write(board.path("secrets.env"), "TOKEN=canary123\n").unwrap();
    let mut client = board.client();

    assert_mentions(&client.text("working__whoami", json!({})), &["canary123"]);
    let mut shown =
        vec![client.error("working__act", json!({"steps": [["exit", 1]], "note": "canary789"}))];
    for key in ["blabbing", "absent", "remote"] {
        assert_eq!(server(&board, key)["state"], "failed");
        shown.push(client.error(&format!("{key}__echo"), json!({})));
    }

    assert_mentions(&server(&board, "blabbing")["stderr"].to_string(), &["bad token"]);
    assert_mentions(&server(&board, "refusing")["error"].to_string(), &["bad token"]);
    shown.extend([board.status().to_string(), board.run(&["status"]), board.log()]);
    for text in shown {
        assert!(!text.contains("canary"), "{text}");
    }
}

#[test]
fn a_plain_argument_is_not_taken_for_a_secret() {
    let complaint = "No module named mcp_server_git in server.py";
    let steps = json!([["stderr", format!("{complaint}\n"), 1], ["exit", 1]]).to_string();
    let board = Pegboard::with(&puppet::entry(
        "p",
        &["server.py", "-m", "mcp_server_git", "--first", &steps],
    ));

    assert_eq!(server(&board, "p")["stderr"][0], complaint);
}

#[test]
fn a_mistaken_entry_rejects_the_file() {
    for (config, parts) in [
        (
            "[servers.a]\ncommand = \"x\"\nenabeld = false",
            &["line 4", "servers.a", "did you mean `enabled`"][..],
        ),
        (
            "[profiles.p.servers.a]\ncomand = \"x\"",
            &["profiles.p.servers.a", "did you mean `command`"],
        ),
        (
            "[servers.a-key-of-thirty-characters-abc]\ncommand = \"x\"",
            &["not a valid key", "up to 23"],
        ),
        ("[servers.My_Server]\ncommand = \"x\"", &["`My_Server` is not a valid key"]),
        ("[servers.a]\ncommand = \"x\"\nisolate = \"share\"", &["did you mean `shared`"]),
    ] {
        assert_mentions(&Pegboard::with(config).fail(&["config", "check"]), parts);
    }
}

#[test]
fn a_call_to_a_hidden_tool_never_reaches_its_server() {
    let board = Pegboard::new();
    let journal = Journal::new(&board, "p");
    let profile = "[profiles.default]\nallowed_tools = [\"p__whoami\"]\n";
    board.configure(&(puppet::entry("p", &["--journal", &journal.path]) + profile));
    let web = board.web();

    let mut replies = Vec::new();
    for (tool, args, web) in [
        ("p__echo", &["stdio"][..], web.clone()),
        ("echo", &["stdio", "--server", "p"], web.at("/mcp/p")),
    ] {
        let params = json!({"name": tool, "arguments": {}});
        let mut agents = Era::BOTH.map(|era| Agent::start(board.command(args), era, json!({})));
        replies.extend(agents.each_mut().map(|agent| agent.request("tools/call", params.clone())));
        for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
            let mut client = Client::start(board.command(args));
            client.initialize(revision);
            replies.push(client.request("tools/call", params.clone()));
            replies.push(web.session(revision).request("tools/call", params.clone()).1);
        }
        replies.push(call_over_http(&web, tool, json!({})));
    }

    for reply in replies {
        assert_eq!(reply["error"]["code"], -32602, "{reply}");
    }
    board.run(&["call", "p__whoami"]);
    assert_eq!(journal.count("tools/call"), 1);
}
