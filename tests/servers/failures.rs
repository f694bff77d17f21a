//! A server fails alone, and no call is made twice.

use super::*;

#[test]
fn servers_that_cannot_start_say_why_and_the_rest_serve() {
    let board = Pegboard::new();
    let dying = json!([["stderr", "no licence found\n", 1], ["exit", 3]]).to_string();
    let broken = [
        (
            "absent",
            "[servers.absent]\ncommand = \"no-such-program\"\n".to_owned(),
            "no-such-program",
        ),
        ("blank", "[servers.blank]\n".to_owned(), "`command`"),
        ("both", puppet::entry("both", &[]) + "url = \"http://127.0.0.1:0/\"\n", "`url`"),
        ("dying", puppet::entry("dying", &["--first", &dying]), "3"),
        (
            "homeless",
            puppet::entry("homeless", &[]) + "cwd = \"no-such-folder\"\n",
            "no-such-folder",
        ),
        ("keyless", puppet::entry("keyless", &["--name", "${UNSET}"]), "UNSET"),
        (
            "mute",
            puppet::entry("mute", &["--ignore", "tools/list"]) + "start_timeout = \"1s\"\n",
            "start_timeout",
        ),
    ];
    let entries: String = broken.iter().map(|(_, entry, _)| entry.as_str()).collect();
    board.configure(&(entries + &puppet::entry("a", &[]) + &puppet::entry("z", &[])));
    let mut client = board.client();

    let names = client.tool_names();

    for (key, _, cause) in broken {
        let row = server(&board, key);
        assert_eq!(row["state"], "failed", "{row}");
        assert_mentions(row["error"].as_str().unwrap(), &[cause]);
        assert_mentions(&client.error(&format!("{key}__echo"), json!({})), &[key]);
        assert!(!names.contains(&format!("{key}__echo")));
    }
    assert_eq!(
        server(&board, "dying")["stderr"].as_array().unwrap().last().unwrap(),
        "no licence found"
    );
    assert_mentions(&board.run(&["status"]), &["no licence found"]);
    for tool in ["a__whoami", "z__whoami", "tasks__list_tasks"] {
        client.text(tool, json!({}));
    }
}

#[test]
fn a_server_that_never_comes_up_holds_up_neither_calls_nor_the_list() {
    let board = Pegboard::new();
    let hanging = puppet::entry(
        "hanging",
        &["--first", &json!([["wait", file(&board, "never")]]).to_string()],
    );
    board.configure(&(hanging + "start_timeout = \"1h\"\n" + &puppet::entry("p", &[])));
    let mut client = board.client();

    assert_eq!(client.text("p__echo", json!({"text": "a"})), "a");
    assert!(client.has_tool("p__echo"));
}

#[test]
fn a_failing_server_is_retried_with_back_off_until_it_works() {
    let board = Pegboard::new();
    let (attempts, mended) = (file(&board, "attempts"), file(&board, "mended"));
    let script = format!("echo >> '{attempts}'; test -e '{mended}' && exec \"$@\"");
    board.configure(&wrapped(&board, "p", &script));
    let (mut client, calls) = (board.client(), 50);

    for _ in 0..calls {
        client.error("p__echo", json!({}));
    }

    let attempts = fs::read_to_string(attempts).unwrap().lines().count();
    assert!(attempts < calls / 2, "{attempts} starts");
    fs::write(mended, "").unwrap();
    wait_until(|| client.has_tool("p__echo"));
    assert_eq!(client.text("p__echo", json!({"text": "a"})), "a");
}

#[test]
fn a_call_whose_server_crashes_or_hangs_up_is_not_repeated() {
    // Over HTTP the first is cut before its reply begins, and the second within it.
    for steps in [json!([["cut"]]), json!([["progress", 1], ["cut"]])] {
        let matrix = Matrix::new();
        matrix.each(|agent, key| {
            let acts = || matrix.journal(key).text().matches("\"cut\"").count();
            let before = acts();
            wait_until(|| agent.call(&format!("{key}__echo"), json!({}))["isError"] == false);

            let result = agent.act(key, steps.clone())["result"].take();

            assert_eq!(result["isError"], true, "{result}");
            assert_mentions(&text_of(&result), &[key]);
            wait_until(|| agent.call(&format!("{key}__echo"), json!({}))["isError"] == false);
            assert_eq!(acts(), before + 1);
        });
    }
}

#[test]
fn a_crash_ends_all_calls_of_that_process_and_no_other_callers() {
    let board = Pegboard::with(&puppet::entry("p", &[]));
    let [mut unlucky, mut other] = Era::BOTH.map(|era| Agent::new(&board, era));
    let pid = other.whoami("p")["pid"].take();
    let waiting = unlucky.begin("p", json!([["progress", 1], ["wait", file(&board, "never")]]));
    unlucky.client.notification("progress");

    let crash = unlucky.act("p", json!([["stderr", "last words\n", 1], ["exit", 9]]));

    for reply in [crash, unlucky.reply(waiting.id)] {
        assert_eq!(reply["result"]["isError"], true, "{reply}");
    }
    assert_eq!(other.whoami("p")["pid"], pid);
    wait_until(|| server(&board, "p")["stderr"].to_string().contains("last words"));
}

#[test]
fn a_call_that_hangs_times_out_and_is_cancelled() {
    let matrix = Matrix::with(&[], "timeout = \"1s\"");
    let mut agent = Agent::new(&matrix.board, Era::Old);

    let calls =
        KINDS.map(|key| (key, agent.begin(key, json!([["wait", file(&matrix.board, "never")]]))));

    for (key, call) in calls {
        let result = agent.reply(call.id)["result"].take();
        assert_eq!(result["isError"], true, "{result}");
        assert_mentions(&text_of(&result), &[key, "timeout"]);
        wait_until(|| matrix.journal(key).count("gave up") == 1);
        assert_eq!(matrix.journal(key).count("tools/call"), 1);
    }
}

#[test]
fn progress_renews_the_timeout() {
    let board = Pegboard::with(&(puppet::entry("p", &[]) + "timeout = \"3s\""));
    let mut agent = Agent::new(&board, Era::Old);
    let steps = (0..40).flat_map(|step| [json!(["progress", step]), json!(["sleep", 100])]);

    let call = agent.begin("p", steps.collect());

    assert_eq!(agent.finish(call), json!([]));
}

#[test]
fn junk_on_stdout_is_passed_over() {
    let junk =
        "Listening!\n\n{\"level\":30}\n[1\n{\"jsonrpc\":\"2.0\",\"id\":\"stray\",\"result\":{}}\n";
    let steps = json!([["stdout", junk, 100]]);
    let board = Pegboard::new();
    let script = format!("printf '\\377\\376\\r\\n'; exec \"$@\" --first '{steps}'");
    board.configure(&wrapped(&board, "p", &script));
    let mut agent = Agent::new(&board, Era::Old);
    let pid = agent.whoami("p")["pid"].take();

    let call = agent.begin("p", steps);

    assert_eq!(agent.finish(call), json!([]));
    assert_eq!(agent.whoami("p")["pid"], pid);
}

#[test]
fn an_error_without_an_id_fails_the_only_call() {
    let board = Pegboard::with(&(puppet::entry("p", &["--era", "old"]) + "isolate = \"shared\""));
    let error = json!({"code": -32700, "message": "Parse error"});
    let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": null, "error": error}));
    let mut agent = Agent::new(&board, Era::Old);
    // From then on, no request for a list is under way.
    assert_eq!(server(&board, "p")["state"], "ready");

    let reply = agent.act("p", json!([["stdout", line, 1], ["wait", file(&board, "never")]]));

    assert_eq!(reply["error"], error, "{reply}");
}

#[test]
fn a_flood_on_stderr_leaves_only_its_last_lines() {
    let board = Pegboard::with(&puppet::entry("p", &[]));
    let mut agent = Agent::new(&board, Era::Old);
    let steps = json!([
        ["stderr", "chatter\n", 100_000],
        ["stderr", "x".repeat(1000), 1000],
        ["stderr", "\nthe end\n", 1]
    ]);

    let call = agent.begin("p", steps);

    agent.finish(call);
    wait_until(|| server(&board, "p")["stderr"].to_string().ends_with("\"the end\"]"));
    assert!(server(&board, "p").to_string().len() + board.log().len() < 500_000);
}

#[test]
fn a_line_without_end_costs_its_process_and_no_more_memory_than_a_message() {
    let board = Pegboard::with(
        &(puppet::entry("p", &[]) + "timeout = \"1h\"\n" + &puppet::entry("other", &[])),
    );
    let mut agent = Agent::new(&board, Era::Old);
    agent.list("tools");
    let bystander = agent.whoami("other")["pid"].take();
    let pid = agent.whoami("p")["pid"].take();
    #[cfg(target_os = "linux")]
    let before = peak_mebibytes(board.pid());

    let call = agent.begin("p", json!([["stdout", "x".repeat(1 << 16), u32::MAX]]));

    assert_eq!(agent.whoami("other")["pid"], bystander);
    let result = agent.reply(call.id)["result"].take();
    assert_eq!(result["isError"], true, "{result}");
    assert_mentions(&text_of(&result), &["16 MiB"]);
    wait_until(|| !is_running(&pid));
    wait_until(|| agent.call("p__echo", json!({}))["isError"] == false);
    #[cfg(target_os = "linux")]
    assert!(peak_mebibytes(board.pid()) < before + 80, "the whole line was held");
}

#[test]
fn a_result_past_the_limit_is_a_tool_error() {
    let matrix = Matrix::new();
    let mut client = matrix.board.client();

    let large = json!(["large", 17 << 20]);
    // After a log message, the reply over HTTP is an event instead of plain JSON.
    for (key, steps) in [
        ("old-child", json!([large])),
        ("new-http", json!([large])),
        ("old-http", json!([["log", "info", ""], large])),
    ] {
        assert_mentions(
            &client.error(&format!("{key}__act"), json!({"steps": steps})),
            &["16 MiB"],
        );
        client.text(&format!("{key}__whoami"), json!({}));
    }
}
