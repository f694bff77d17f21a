//! Each caller has a process of its own, unless the entry says otherwise.

use super::*;

fn whoami(web: &Web, key: &str) -> Value {
    json_of(&call_over_http(web, &format!("{key}__whoami"), json!({}))["result"])
}

fn folder(board: &Pegboard, name: &str) -> String {
    fs::create_dir_all(file(board, name)).unwrap();
    file(board, name)
}

fn agent_in(board: &Pegboard, folder: &str, era: Era) -> Agent {
    let mut command = board.command(&["stdio"]);
    command.current_dir(folder);
    Agent::start(command, era, json!({}))
}

#[test]
fn a_process_starts_in_its_callers_folder_unless_it_has_a_cwd_or_is_shared() {
    let board = Pegboard::new();
    let [a, b, fixed] = ["a", "b", "fixed"].map(|name| folder(&board, name));
    let entry = |key, settings: &str| puppet::entry(key, &["--era", "old"]) + settings + "\n";
    let entries = [
        entry("own", ""),
        entry("fixed", "cwd = \"~/fixed\""),
        entry("shared", "isolate = \"shared\""),
    ];
    board.configure(&entries.concat());
    let mut agents = [agent_in(&board, &a, Era::Old), agent_in(&board, &b, Era::New)];
    let mut seen = |key, field| agents.each_mut().map(|agent| agent.whoami(key)[field].take());

    assert_eq!(seen("own", "cwd"), [a.as_str(), &b]);
    assert_eq!(seen("fixed", "cwd"), [fixed.as_str(); 2]);
    assert!(seen("shared", "cwd").iter().all(|cwd| *cwd != a && *cwd != b));
    for (key, is_shared) in [("own", false), ("fixed", false), ("shared", true)] {
        let pids = seen(key, "pid");
        assert_eq!((pids[0] == pids[1], seen(key, "pid")), (is_shared, pids), "{key}");
    }
}

#[test]
fn a_client_that_leaves_takes_only_its_own_process_along() {
    let board = Pegboard::with(
        &(puppet::entry("own", &[]) + &puppet::entry("shared", &[]) + "isolate = \"shared\""),
    );
    let [mut leaving, mut staying] = [(); 2].map(|()| Agent::new(&board, Era::Old));
    let pids = |agent: &mut Agent| ["own", "shared"].map(|key| agent.whoami(key)["pid"].take());
    let ([ended, _], kept) = (pids(&mut leaving), pids(&mut staying));

    drop(leaving);

    wait_until(|| !is_running(&ended));
    assert_eq!(pids(&mut staying), kept);
}

#[test]
fn calls_that_arrive_together_start_one_process() {
    let board = Pegboard::with(&puppet::entry("p", &[]));
    let mut client = board.client();

    let calls = [(); 20].map(|()| client.send_call("p__whoami", json!({})));

    let pids = calls.map(|id| json_of(&client.reply(id)["result"])["pid"].take());
    assert!(pids.iter().all(|pid| *pid == pids[0]), "{pids:?}");
}

#[test]
fn a_key_is_one_caller_and_so_are_the_commands_from_one_folder() {
    let board = Pegboard::with(&puppet::entry("p", &["--era", "old"]));
    let (ada, bob) = (web_as(&board, "ada", "default"), web_as(&board, "bob", "default"));
    let in_session =
        ada.session("2025-11-25").request("tools/call", json!({"name": "p__whoami"})).1;
    assert_eq!(whoami(&ada, "p")["pid"], json_of(&in_session["result"])["pid"]);
    assert_ne!(whoami(&ada, "p")["pid"], whoami(&bob, "p")["pid"]);

    let [first, again, other] = ["a", "a", "b"].map(|name| {
        let output =
            board.command(&["call", "p__whoami"]).current_dir(folder(&board, name)).output();
        let mut seen: Value = stdout_of(output.unwrap()).parse().unwrap();
        assert_eq!(seen["cwd"], file(&board, name));
        seen["pid"].take()
    });
    assert!(first == again && first != other);
}

#[test]
fn linger_ends_a_keys_idle_process_but_not_a_busy_one_or_a_connected_clients() {
    let board = Pegboard::with(&(puppet::entry("p", &[]) + "linger = \"200ms\""));
    let (web, mut connected) = (board.web(), Agent::new(&board, Era::Old));
    let kept = connected.whoami("p")["pid"].take();

    let busy = call_over_http(&web, "p__act", json!({"steps": [["sleep", 1000]]}));
    assert_eq!(json_of(&busy["result"]), json!([]));
    let idle = whoami(&web, "p")["pid"].take();

    wait_until(|| !is_running(&idle));
    assert_ne!(whoami(&web, "p")["pid"], idle);
    assert_eq!(connected.whoami("p")["pid"], kept);
}

#[test]
fn each_key_has_its_own_token_and_fails_alone_without_one() {
    let (remote, token) = (Remote::start(&[]), "\"${file:tokens/{caller}}\"");
    let child = puppet::entry("child", &[]);
    let board = Pegboard::with(&format!(
        "{child}env.TOKEN = {token}\n{}headers.X-Token = {token}",
        remote.entry("http")
    ));
    fs::create_dir(board.path("tokens")).unwrap();
    for name in ["ada", "bob", "default"] {
        fs::write(board.path("tokens").join(name), format!("of {name}\n")).unwrap();
    }

    let refused =
        call_over_http(&web_as(&board, "eve", "default"), "child__whoami", json!({}))["result"]
            .take();
    assert_eq!(refused["isError"], true, "{refused}");
    assert_mentions(&text_of(&refused), &["tokens/eve"]);

    for name in ["ada", "bob"] {
        let web = web_as(&board, name, "default");
        let tokens = [
            whoami(&web, "child")["env"]["TOKEN"].take(),
            whoami(&web, "http")["headers"]["x-token"].take(),
        ];
        assert_eq!(tokens, [format!("of {name}").as_str(); 2]);
    }
    let mut agent = Agent::new(&board, Era::Old);
    assert!(agent.client.has_tool("child__whoami"));
    assert_eq!(agent.whoami("child")["env"]["TOKEN"], "of default");
}

#[test]
fn a_process_without_a_folder_starts_in_a_work_folder_and_not_in_the_home() {
    let board = Pegboard::with(
        &(puppet::entry("own", &[]) + &puppet::entry("shared", &[]) + "isolate = \"shared\""),
    );
    let web = web_as(&board, "ada", "default");

    for (key, folder) in [("own", "work/ada"), ("shared", "work/_shared")] {
        assert_eq!(whoami(&web, key)["cwd"], json!(board.path(folder)));
    }
}

#[test]
fn a_caller_with_its_own_lists_keeps_its_tools_after_a_failed_restart() {
    let board = Pegboard::new();
    let hitch = file(&board, "hitch");
    board.configure(&wrapped(&board, "p", &format!("rm '{hitch}' && exit 1; exec \"$@\"")));
    let mut agent = Agent::new(&board, Era::Old);
    let tool = json!({"name": "more", "inputSchema": {"type": "object"}});
    agent.act("p", json!([["offer", "tools", tool], ["announce", "tools/list_changed", {}]]));
    wait_until(|| agent.client.has_tool("p__more"));

    agent.act("p", json!([["touch", hitch], ["exit", 1]]));
    wait_until(|| {
        agent.call("p__echo", json!({}));
        !fs::exists(&hitch).unwrap()
    });

    assert!(agent.client.has_tool("p__echo"));
    wait_until(|| agent.call("p__echo", json!({}))["isError"] == false);
}
