//! Elicitation and sampling.

use super::*;

/// The step that asks, and an answer. Both mention `who`.
fn elicitation(who: &str) -> (Value, Value) {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    (
        json!(["ask", "elicitation/create", {"message": who, "requestedSchema": schema}]),
        json!({"action": "accept", "content": {"name": who}}),
    )
}

fn sampling(who: &str) -> (Value, Value) {
    let content = json!({"type": "text", "text": who});
    let params = json!({"messages": [{"role": "user", "content": content}], "maxTokens": 9});
    (
        json!(["ask", "sampling/createMessage", params]),
        json!({"role": "assistant", "content": content, "model": "fern-1"}),
    )
}

/// Both callers have a question open before either answers, twice in one call.
fn converse(agents: [&mut Agent; 2], key: &str) {
    let mut names = ["first", "second"].into_iter();
    let mut callers = agents.map(|agent| {
        let who = names.next().unwrap();
        let rounds = [elicitation(who), sampling(who)];
        let call = agent.begin(key, json!([rounds[0].0, rounds[1].0]));
        (agent, call, rounds)
    });
    for round in 0..2 {
        let questions = callers.each_mut().map(|(agent, call, _)| agent.question(call));
        for ((agent, call, rounds), question) in callers.iter_mut().zip(questions).rev() {
            let (step, answer) = &rounds[round];
            assert_eq!(
                [&question.request["method"], &question.request["params"]],
                [&step[1], &step[2]]
            );
            agent.answer(call, question, answer);
        }
    }
    for (agent, call, rounds) in callers {
        assert_eq!(agent.finish(call), json!([rounds[0].1, rounds[1].1]));
    }
}

#[test]
fn each_of_two_callers_gets_its_own_questions() {
    let matrix = Matrix::new();

    matrix.each(|agent, key| converse([&mut Agent::new(&matrix.board, agent.era), agent], key));
}

#[test]
fn so_they_do_on_a_shared_server_whose_questions_belong_to_a_call() {
    let matrix = Matrix::with(&[], "isolate = \"shared\"");
    let [mut old, mut new] = Era::BOTH.map(|era| Agent::new(&matrix.board, era));

    for key in ["new-child", "old-http", "new-http"] {
        println!("{key}");
        converse([&mut old, &mut new], key);
    }
}

#[test]
fn a_question_that_could_be_for_either_caller_is_refused() {
    let board = Pegboard::with(&(puppet::entry("p", &["--era", "old"]) + "isolate = \"shared\""));
    let [mut asker, mut bystander] = [(); 2].map(|()| Agent::new(&board, Era::Old));
    let (gate, (step, answer)) = (file(&board, "gate"), elicitation("asker"));
    let waiting = bystander.begin("p", json!([["progress", 1], ["wait", gate]]));
    bystander.client.notification("progress");

    let refused = asker.begin("p", json!([step, ["touch", gate]]));

    assert!(asker.finish(refused)[0]["error"].is_object());
    bystander.finish(waiting);
    assert!(bystander.client.unclaimed.iter().all(|message| message["id"].is_null()));

    let mut alone = asker.begin("p", json!([step]));
    let question = asker.question(&alone);
    asker.answer(&mut alone, question, &answer);
    assert_eq!(asker.finish(alone), json!([answer]));
}

#[test]
fn a_client_that_cannot_answer_is_not_asked() {
    let matrix = Matrix::new();

    for era in Era::BOTH {
        let mut agent = Agent::start(matrix.board.command(&["stdio"]), era, json!({}));
        // A server of the new era reads from each request what it may ask.
        for key in KINDS.iter().filter(|key| era == Era::Old || key.starts_with("old")) {
            for (step, _) in [elicitation("nobody"), sampling("nobody")] {
                let reply = agent.act(key, json!([step]));
                let has_failed = reply["error"].is_object() || reply["result"]["isError"] == true;
                assert!(
                    has_failed || json_of(&reply["result"])[0]["error"].is_object(),
                    "{key}: {reply}"
                );
            }
        }
        assert_eq!(agent.whoami("new-child")["capabilities"], json!({}));
    }
}

#[test]
fn a_call_that_waits_for_an_answer_is_not_begun_again() {
    let matrix = Matrix::new();
    let mut agent = Agent::new(&matrix.board, Era::New);

    for key in ["old-child", "old-http"] {
        let mut call = agent.begin(key, json!([elicitation("once").0]));
        let question = agent.question(&call);
        agent.answer(&mut call, question, &json!({"action": "decline"}));

        assert_eq!(agent.finish(call), json!([{"action": "decline"}]));
        assert_eq!(matrix.journal(key).count("tools/call"), 1);
    }
}

#[test]
fn a_question_outlasts_the_end_of_another_call_of_its_caller() {
    let board = Pegboard::with(&puppet::entry("p", &["--era", "old"]));
    let (mut agent, (step, answer)) = (Agent::new(&board, Era::Old), elicitation("asker"));

    // The child does not say which call asks, so both orders are tried.
    for asker in [0, 1] {
        let [ask, end, ended] =
            ["ask", "end", "ended"].map(|it| file(&board, &format!("{it}{asker}")));
        let mut calls = [0, 1].map(|number| {
            let (gate, then) = if number == asker {
                (&ask, step.clone())
            } else {
                (&end, json!(["touch", ended]))
            };
            let call = agent.begin("p", json!([["progress", 1], ["wait", gate], then]));
            agent.client.notification("progress");
            call
        });
        fs::write(ask, "").unwrap();
        let question = agent.question(&calls[asker]);

        fs::write(end, "").unwrap();
        wait_until(|| fs::exists(&ended).unwrap());
        agent.whoami("p");

        assert!(agent.heard("cancelled").is_empty());
        agent.answer(&mut calls[asker], question, &answer);
        let mut expected = [json!([]), json!([])];
        expected[asker] = json!([answer]);
        assert_eq!(calls.map(|call| agent.finish(call)), expected);
    }
}
