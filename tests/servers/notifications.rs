//! Progress, cancellation, logging and news of changes, each for the right caller.

use super::*;

#[test]
fn progress_reaches_its_own_caller_though_two_use_one_token_on_one_server() {
    let matrix = Matrix::with(&[], "isolate = \"shared\"");

    matrix.each(|agent, key| {
        let gate = file(&matrix.board, &format!("{key}-{:?}", agent.era));
        let mut other = Agent::new(&matrix.board, agent.era);
        let call = agent.begin(key, json!([["progress", 0.25], ["wait", gate], ["progress", 2]]));
        let first = agent.client.notification("progress")["params"].take();

        other.act(key, json!([["progress", 0.75], ["touch", gate]]));
        agent.finish(call);

        let told =
            |step: Value| json!({"progressToken": "token", "progress": step, "message": "busy"});
        assert_eq!(first, told(json!(0.25)));
        assert_eq!(
            [agent.heard("progress"), other.heard("progress")],
            [[told(json!(2))], [told(json!(0.75))]]
        );
    });
}

#[test]
fn a_cancellation_stops_its_own_call_and_no_other() {
    let matrix = Matrix::with(&[], "isolate = \"shared\"");

    matrix.each(|agent, key| {
        let (journal, gate) =
            (matrix.journal(key), file(&matrix.board, &format!("{key}-{:?}", agent.era)));
        let (before, mut other) = (journal.count("gave up"), Agent::new(&matrix.board, agent.era));
        let [cancelled, kept] = [&mut *agent, &mut other].map(|agent| {
            let call = agent.begin(key, json!([["progress", 1], ["wait", gate]]));
            agent.client.notification("progress");
            call
        });

        agent.client.cancel(cancelled.id);

        wait_until(|| journal.count("gave up") == before + 1);
        fs::write(&gate, "").unwrap();
        other.finish(kept);
        agent.whoami(key);
        assert!(agent.client.unclaimed.iter().all(|message| message["id"] != cancelled.id));
    });
}

#[test]
fn log_messages_pass_only_from_the_level_that_a_client_set() {
    let steps = json!([["log", "debug", "chatter"], ["log", "error", {"fern": "wilted"}]]);

    Matrix::new().each(|agent, key| {
        agent.act(key, steps.clone());
        assert!(agent.heard("message").is_empty());

        agent.set_log_level("warning");
        agent.act(key, steps.clone());

        let told = agent.client.notification("message")["params"].take();
        assert_eq!((&told["level"], &told["data"]), (&json!("error"), &json!({"fern": "wilted"})));
    });
}

#[test]
fn a_changed_list_is_announced_and_read_again() {
    Matrix::new().each(|agent, key| {
        let name = format!("{:?}", agent.era);
        agent.list("tools");
        agent.listen(&[]);

        for (section, field, separator, item) in [
            ("tools", "name", "__", json!({"name": name, "inputSchema": {"type": "object"}})),
            ("prompts", "name", "__", json!({"name": name})),
            ("resources", "uri", "+", json!({"uri": format!("puppet://{name}"), "name": name})),
        ] {
            let kind = format!("{section}/list_changed");
            agent.list(section);
            agent.heard(&kind);

            agent.act(key, json!([["offer", section, item], ["announce", kind, {}]]));

            let expected = format!("{key}{separator}{}", item[field].as_str().unwrap());
            // On HTTP, what the previous client added may be announced first.
            wait_until(|| {
                agent.client.notification(&kind);
                values_of(&agent.list(section), field).contains(&expected)
            });
        }
        assert_eq!(json_of(&agent.call(&format!("{key}__{name}"), json!({})))["name"], name);
    });
}

#[test]
fn a_change_in_a_callers_own_process_is_its_alone_and_in_a_shared_one_everybodys() {
    let entries =
        puppet::entry("own", &[]) + &puppet::entry("shared", &[]) + "isolate = \"shared\"";
    let board = Pegboard::with(&entries);
    let [mut changer, mut other] = [(); 2].map(|()| Agent::new(&board, Era::Old));
    let tool = json!({"name": "more", "inputSchema": {"type": "object"}});
    let steps = json!([["offer", "tools", tool], ["announce", "tools/list_changed", {}]]);
    for agent in [&mut changer, &mut other] {
        agent.list("tools");
        agent.heard("tools/list_changed");
    }

    changer.act("own", steps.clone());
    changer.client.notification("tools/list_changed");
    assert!(changer.client.has_tool("own__more") && !other.client.has_tool("own__more"));
    assert!(!board.client().has_tool("own__more"));
    assert!(other.heard("tools/list_changed").is_empty());

    changer.act("shared", steps);
    other.client.notification("tools/list_changed");
    assert!(other.client.has_tool("shared__more"));
}

#[test]
fn an_update_reaches_only_those_who_subscribed() {
    for isolate in ["caller", "shared"] {
        let matrix = Matrix::with(&[], &format!("isolate = \"{isolate}\""));
        matrix.each(|agent, key| {
            let (uri, mut other) =
                (format!("{key}+puppet://note"), Agent::new(&matrix.board, agent.era));
            other.listen(&[&format!("{key}+puppet://notes/other")]);
            agent.listen(&[&uri]);

            agent.act(key, json!([["announce", "resources/updated", {"uri": "puppet://note"}]]));

            assert_eq!(agent.client.notification("resources/updated")["params"]["uri"], uri);
            other.whoami(key);
            assert!(other.heard("resources/updated").is_empty());
        });
    }
}

#[test]
fn a_subscription_on_a_shared_server_outlasts_another_callers_and_a_crash() {
    let board = Pegboard::with(&(puppet::entry("p", &["--era", "old"]) + "isolate = \"shared\""));
    let [mut staying, mut leaving] = [(); 2].map(|()| Agent::new(&board, Era::Old));
    let announce = json!([["announce", "resources/updated", {"uri": "puppet://note"}]]);
    staying.listen(&["p+puppet://note"]);
    leaving.listen(&["p+puppet://note"]);

    leaving.result("resources/unsubscribe", json!({"uri": "p+puppet://note"}));
    leaving.act("p", announce.clone());
    staying.client.notification("resources/updated");

    leaving.act("p", json!([["exit", 1]]));
    wait_until(|| leaving.act("p", announce.clone())["result"]["isError"] == false);
    staying.client.notification("resources/updated");
    assert!(leaving.heard("resources/updated").is_empty());
}
