//! How servers start, and how their lists are remembered.

use super::*;

#[test]
fn servers_start_in_parallel() {
    let (board, keys) = (Pegboard::new(), ["a", "b", "c", "d", "e"]);
    // None serves until all have started.
    let entries = keys.map(|key| {
        let mut steps = vec![json!(["touch", file(&board, key)])];
        steps.extend(keys.map(|other| json!(["wait", file(&board, other)])));
        puppet::entry(key, &["--first", &json!(steps).to_string()]) + "start_timeout = \"1h\"\n"
    });
    board.configure(&entries.concat());

    for key in keys {
        assert_eq!(server(&board, key)["state"], "ready");
    }
}

#[test]
fn the_first_list_waits_for_a_server_that_is_new() {
    let board = Pegboard::with(&puppet::entry("p", &["--first", r#"[["sleep", 500]]"#]));

    assert!(board.client().has_tool("p__echo"));
}

#[test]
fn a_server_that_is_slow_to_start_is_still_spoken_to_in_its_clients_era() {
    let board = Pegboard::with(&puppet::entry("p", &["--first", r#"[["sleep", 3000]]"#]));
    server(&board, "p");

    for (era, name) in [(Era::New, "new"), (Era::Old, "old")] {
        assert_eq!(Agent::new(&board, era).whoami("p")["era"], name);
    }
}

#[test]
fn remembered_lists_serve_until_the_server_is_up_and_are_then_corrected() {
    let board = Pegboard::new();
    board.configure(&wrapped(&board, "p", "exec \"$@\""));
    assert_eq!(server(&board, "p")["tools"], 3);
    board.run(&["stop"]);
    let gate = file(&board, "gate");
    let steps = json!([["wait", gate], ["offer", "tools", {"name": "more", "inputSchema": {"type": "object"}}]]);
    wrapped(&board, "p", &format!("exec \"$@\" --first '{steps}'"));

    let mut agent = Agent::new(&board, Era::Old);

    assert!(agent.client.has_tool("p__echo") && !agent.client.has_tool("p__more"));
    assert!(values_of(&agent.list("prompts"), "name").contains(&"p__greet".to_owned()));
    let early = agent.client.send_call("p__echo", json!({"text": "patient"}));
    fs::write(gate, "").unwrap();
    assert_eq!(text_of(&agent.reply(early)["result"]), "patient");
    agent.client.notification("tools/list_changed");
    wait_until(|| agent.client.has_tool("p__more"));
}

#[test]
fn the_lists_of_another_command_under_the_same_key_are_not_served() {
    let tools = json!([{"name": "former", "inputSchema": {"type": "object"}}]).to_string();
    let board = Pegboard::with(&puppet::entry("p", &["--tools", &tools]));
    assert!(board.client().has_tool("p__former"));
    board.run(&["stop"]);

    board.configure(&puppet::entry("p", &["--first", r#"[["sleep", 500]]"#]));

    assert!(!board.client().has_tool("p__former"));
}

#[test]
fn listing_starts_nothing_beyond_the_one_process_that_is_asked_for_its_lists() {
    let board = Pegboard::new();
    let journal = Journal::new(&board, "p");
    board.configure(&puppet::entry("p", &["--journal", &journal.path]));

    let clients = [(); 3].map(|()| board.client());

    assert!(clients.into_iter().all(|mut client| client.has_tool("p__echo")));
    wait_until(|| !is_running(&journal.entries("start")[0]["pid"]));
    assert_eq!(journal.count("start"), 1);
}

#[test]
fn a_reload_or_a_restart_disturbs_only_the_server_that_it_is_about() {
    let kept = puppet::entry("kept", &[]);
    let board = Pegboard::with(&(puppet::entry("changed", &[]) + &kept));
    let (mut agent, gate) = (Agent::new(&board, Era::Old), file(&board, "gate"));
    let [kept_pid, first_pid] = ["kept", "changed"].map(|key| agent.whoami(key)["pid"].take());
    let call = agent.begin("kept", json!([["progress", 1], ["wait", gate]]));
    agent.client.notification("progress");

    let others = puppet::entry("changed", &["--name", "second"]) + &puppet::entry("added", &[]);
    board.configure(&format!("# moved\n{kept}{others}"));
    wait_until(|| agent.client.has_tool("added__echo") && !is_running(&first_pid));
    let second = agent.whoami("changed");
    assert_eq!(second["name"], "second");

    board.run(&["server", "restart", "changed"]);
    assert_ne!(agent.whoami("changed")["pid"], second["pid"]);
    wait_until(|| !is_running(&second["pid"]));
    assert_mentions(&board.fail(&["server", "restart", "nothing"]), &["no server"]);

    fs::write(gate, "").unwrap();
    agent.finish(call);
    assert_eq!(agent.whoami("kept")["pid"], kept_pid);
}

#[test]
fn a_stale_call_is_told_that_the_server_is_off() {
    let entry = puppet::entry("p", &[]);
    let board = Pegboard::with(&entry);
    let mut client = board.client();
    assert!(client.has_tool("p__echo"));

    board.configure(&(entry + "enabled = false"));

    assert_eq!(server(&board, "p")["state"], "disabled");
    client.notification("tools/list_changed");
    assert_mentions(&client.error("p__echo", json!({})), &["`p`", "is off"]);
    assert!(!client.has_tool("p__echo"));
}
