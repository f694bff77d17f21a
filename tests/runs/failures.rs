//! Each way to fail gives a reason that a person can act on.

use super::*;

#[test]
fn a_run_that_cannot_be_prepared_says_what_is_missing() {
    let shop = Workshop::new();
    let usual = shop.config("");

    for (config, named) in [
        (usual.replace("/bin/sh", "/nowhere/agent"), &["/nowhere/agent"][..]),
        (usual.replace("/bin/sh", "no-such-agent"), &["no-such-agent", "`path`"]),
        (usual.replace("'/bin/sh'", &format!("{:?}", shop.file("agent.sh"))), &["agent.sh"]),
        (usual.replace("~/work", "~/gone"), &["gone", "dir"]),
        (shop.config("runtimes.sh.env.TOKEN = '${UNSET}'"), &["UNSET"]),
        (shop.config("lists.work.worktree = true"), &["git", "worktree"]),
    ] {
        reconfigure(&shop, &config);
        assert_mentions(&shop.reason(&shop.queue("")), named);
    }
    assert!(shop.started().is_empty());
    assert_eq!(column(&shop.runs(), "outcome"), ["failed"; 6]);
}

#[test]
fn a_command_that_fails_is_reported_with_its_last_words() {
    let shop = Workshop::new();

    for (script, named) in [
        ("echo no seeds >&2; exit 17", &["17", "no seeds"][..]),
        ("kill -KILL $$", &["signal"]),
        ("yes", &["output"]),
        ("cat /dev/zero", &["output"]),
    ] {
        let reason = shop.reason(&shop.queue(script));
        assert_mentions(&reason, named);
        assert!(reason.len() < 8192, "{script}");
    }
}

#[test]
fn a_command_need_not_read_its_prompt_or_print_text() {
    let shop = Workshop::new();
    fs::write(shop.file("agent.sh"), r"printf 'caf\351 ok'").unwrap();
    let long = json!({"listId": "work", "tags": ["agent"], "description": "long ".repeat(100_000)});

    shop.client().queue("Weed", long);

    assert_eq!(shop.result("T-1"), "caf\u{fffd} ok");
}

#[test]
fn an_agent_cli_that_prints_garbage_or_never_stops_fails() {
    for kind in ["claude-code", "codex"] {
        let shop = Workshop::new();
        shop.configure(&shop.config("").replace("'command'", &format!("'{kind}'")));

        for (script, named) in [
            ("printf 'Please %s in' log", "`kind`"),
            (r#"echo '{"type": 7}'; printf '\377{"type":'"#, "`kind`"),
            ("", "result"),
            ("yes", "output"),
            ("cat /dev/zero", "output"),
        ] {
            println!("{kind}: {script}");
            let reason = shop.reason(&shop.queue(script));
            assert_mentions(&reason, &[named]);
            assert!(reason.len() < 8192);
        }
        assert_mentions(&shop.reason("T-1"), &["Please log in"]);
    }
}

#[test]
fn an_approval_that_timed_out_fails_the_run_and_names_the_line_that_mends_it() {
    let shop = Workshop::with("approval_timeout = '50ms'");
    let encode = r#"pegboard call text__encode '{"text": "hi"}'"#;
    let claim_success = r#"pegboard call tasks__finish_task '{"taskId": 1, "status": "done"}'"#;
    let id = shop.queue(&format!("{encode}; {claim_success}; exit 0"));

    assert_mentions(&shop.reason(&id), &["text__encode", "auto_approve", "[profiles.worker]"]);

    shop.reconfigure("profiles.worker.auto_approve = ['text__encode']");
    shop.resume(&id, encode);
    assert_eq!(shop.result(&id), "aGk=");
}

#[test]
fn an_agent_that_reports_failure_has_failed_at_once_whatever_its_exit_code() {
    let shop = Workshop::new();
    let run = shop.hold();

    run.tasks("finish_task", json!({"taskId": run.id, "status": "failed", "result": "No seeds"}));

    let outcome = || fields(&shop.task(&run.id), &["status", "failureReason"]);
    assert_eq!(outcome(), json!(["failed", "No seeds"]));
    run.release("echo fine");
    assert_eq!(column(&shop.runs(), "outcome"), ["failed"]);
    assert_eq!(outcome(), json!(["failed", "No seeds"]));
}

#[test]
fn an_agent_that_reports_success_is_believed_once_it_has_ended_well() {
    let shop = Workshop::new();

    for (status, script) in [("done", "echo chatter"), ("done", "exit 17"), ("queued", "exit 17")] {
        let run = shop.hold();
        run.tasks("finish_task", json!({"taskId": run.id, "status": status, "result": "Sown"}));
        assert_eq!(shop.task(&run.id)["status"], "running");

        run.release(script);

        match script {
            "exit 17" => assert_mentions(&shop.reason(&run.id), &["17"]),
            _ => assert_eq!(shop.result(&run.id), "Sown"),
        }
    }
}

#[test]
fn a_failure_keeps_the_result_that_there_was() {
    let shop = Workshop::new();
    let id = shop.queue("echo harvest");
    shop.result(&id);
    shop.resume(&id, "exit 3");
    assert_eq!(shop.ended(&id, "failed")["result"], "harvest");

    let run = shop.hold();
    run.tasks("finish_task", json!({"taskId": run.id, "status": "done", "result": "sown"}));
    run.release("exit 3");
    assert_eq!(shop.ended(&run.id, "failed")["result"], "sown");
}

#[test]
fn the_log_of_a_hang_has_its_unfinished_line() {
    let shop = Workshop::new();
    // One write, so that both have been read once the first is in the log.
    let id = shop.queue(r"printf '%s\n%s' opening$$ Passphrase$$ >&2; hold");
    let pid = text(&shop.held(&id).env["PID"]).to_owned();
    let log = || shop.run(&["task", "log", &id]);
    eventually(|| log().contains(&format!("opening{pid}")).then_some(()));

    shop.run(&["task", "cancel", &id]);

    shop.runs();
    assert_mentions(&log(), &[&format!("Passphrase{pid}")]);
}

fn with_mock_claude() -> Workshop {
    let shop = Workshop::new();
    shop.configure(&shop.config("").replace("'command'", "'claude-code'"));
    shop
}

#[test]
fn a_claude_that_starts_without_pegboard_is_ended_at_once() {
    let shop = with_mock_claude();
    let start = json!({"type": "system", "subtype": "init", "mcp_servers": []});

    let id = shop.queue(&format!("echo '{start}'; hold"));

    assert_mentions(&shop.reason(&id), &["did not connect"]);
}

#[test]
fn a_crash_keeps_the_turns_so_far_and_names_a_command_that_works() {
    let shop = with_mock_claude();
    let reply = json!({"type": "assistant", "message": {"id": "a", "usage": {"output_tokens": 7}}});
    let id = shop.queue(&format!("echo '{reply}'; hold"));
    eventually(|| rows(&shop, &["runs"]).pop().filter(|run| run["outputTokens"] == 7));

    shop.kill();

    // It had named no session.
    assert_mentions(&shop.reason(&id), &["interrupted", &format!("pegboard task run {id}")]);
    assert_eq!(fields(&shop.runs()[0], &["turns", "outputTokens"]), json!([1, 7]));
}
