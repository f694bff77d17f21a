//! What a profile sees, and how its rules decide a call.

use serde_json::json;

use super::peer::Peer;
use super::{client_as, column, deciding, reconfigure, rows, succeeded, titles, unruly, web_as};
use crate::support::{Pegboard, assert_mentions, text_of};

#[test]
fn allowed_tools_is_absent_empty_or_a_list() {
    let cases = [
        ("absent", "", &["decode", "diff", "encode", "hash", "regex"][..]),
        ("empty", "allowed_tools = []", &[]),
        (
            "some",
            "allowed_tools = ['text__hash', 'text__*code', 'text__h*', 'tasks__get_task', 'Read']",
            &["decode", "encode", "hash"],
        ),
    ];
    let board = Pegboard::with(
        &cases.map(|(name, line, _)| format!("[profiles.{name}]\n{line}\n")).concat(),
    );
    let mut built_in = board.client().tool_names();
    built_in.retain(|name| name.starts_with("tasks__"));

    for (profile, _, expected) in cases {
        let listed = column(&rows(&board, &["tools", "--profile", profile]), "name");
        for mut peer in Peer::all(&board, profile, None) {
            assert_eq!(peer.tool_names(), listed, "{profile}");
        }
        let (first, rest) = listed.split_at(built_in.len());
        let mut rest: Vec<_> = rest.iter().map(|it| it.trim_start_matches("text__")).collect();
        rest.sort_unstable();
        assert_eq!((first, &*rest), (&*built_in, expected), "{profile}");
    }
}

#[test]
fn auto_deny_comes_first_then_auto_approve_and_saved_rules_then_otherwise() {
    // The profile, whether a rule is saved, whether the operator is asked, and the reply.
    let cases = [
        ("", false, false, "YQ=="),
        ("otherwise = 'allow'\nauto_deny = ['text__hash']", false, false, "YQ=="),
        ("otherwise = 'ask'", false, true, "denied"),
        ("otherwise = 'deny'", false, false, "otherwise"),
        ("otherwise = 'deny'\nallowed_tools = ['text__encode']", false, false, "otherwise"),
        ("otherwise = 'ask'", true, false, "YQ=="),
        ("otherwise = 'deny'", true, false, "YQ=="),
        ("otherwise = 'ask'\nauto_approve = ['text__*']", false, false, "YQ=="),
        ("otherwise = 'deny'\nauto_approve = ['*code']", false, false, "YQ=="),
        ("otherwise = 'deny'\nauto_approve = ['text__enc']", false, false, "otherwise"),
        ("otherwise = 'ask'\nauto_deny = ['text__e*']", true, false, "auto_deny"),
        ("auto_approve = ['text__encode']\nauto_deny = ['*']", false, false, "auto_deny"),
        ("auto_approve = ['*']\nallowed_tools = []", true, false, "unknown tool"),
    ];
    let entry = |number, lines: &str| format!("[profiles.p{number}]\n{lines}\n");
    let board = Pegboard::with(
        &(0..cases.len()).map(|it| entry(it, "otherwise = 'ask'")).collect::<String>(),
    );
    let call = |number, verdict: &[&str]| {
        let mut client = client_as(&board, &format!("p{number}"));
        let call = json!({"name": "text__encode", "arguments": {"text": "a"}});
        deciding(&board, verdict, || client.request("tools/call", call))
    };
    for (number, _) in cases.iter().enumerate().filter(|(_, case)| case.1) {
        call(number, &["approve", "--always"]);
    }
    let entries = cases.iter().enumerate().map(|(number, case)| entry(number, case.0));
    reconfigure(&board, &entries.collect::<String>());

    for (number, (lines, _, asks, expected)) in cases.into_iter().enumerate() {
        let (reply, asked) = call(number, &["deny"]);
        assert!(reply.to_string().contains(expected), "{lines}: {reply}");
        assert_eq!(
            (asked.len(), succeeded(&reply), reply["error"].is_object()),
            (usize::from(asks), expected == "YQ==", expected == "unknown tool"),
            "{lines}: {reply}"
        );
    }
}

#[test]
fn a_read_only_hint_approves_nothing() {
    let board = Pegboard::with(&(unruly() + "[profiles.p]\notherwise = 'ask'"));
    let mut client = client_as(&board, "p");
    let tools = client.tools();

    for name in ["u__count", "tasks__list_tasks"] {
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        let (_, asked) = deciding(&board, &["deny"], || client.error(name, json!({})));
        assert_eq!(column(&asked, "tool"), [name]);
    }
}

#[test]
fn the_default_profile_binds_whoever_names_none_but_not_the_operators_task_commands() {
    let board = Pegboard::with("[profiles.default]\nauto_deny = ['tasks__add_task']");
    let add = json!({"title": "refused"});

    for refusal in [
        board.client().error("tasks__add_task", add.clone()),
        text_of(&Peer::session(&board.web()).call("tasks__add_task", add.clone())["result"]),
        board.fail(&["call", "tasks__add_task", &add.to_string()]),
    ] {
        assert_mentions(&refusal, &["auto_deny"]);
    }
    board.run(&["task", "add", "mine"]);
    assert_eq!(titles(&board), ["mine"]);
}

#[test]
fn an_unknown_profile_is_an_error() {
    let board = Pegboard::with("[profiles.known]");

    for args in [
        &["stdio"][..],
        &["tools"],
        &["call", "tasks__list_tags"],
        &["key", "new", "k"],
        &["connect", "cursor", "--http"],
    ] {
        assert_mentions(&board.fail(&[args, &["--profile", "nobody"]].concat()), &["nobody"]);
    }
    assert!(rows(&board, &["key", "list"]).iter().all(|key| key["profile"] == "default"));

    board.configure("[lists.a]\nprofile = 'nobody'");
    assert_mentions(&board.fail(&["config", "check"]), &["nobody"]);
}

#[test]
fn a_removed_profile_leaves_its_callers_nothing_until_it_is_back() {
    let board = Pegboard::with("[profiles.p]");
    board.run(&["task", "add", "fern"]);
    let mut peers = Peer::all(&board, "p", None);
    assert!(peers.iter_mut().all(|peer| succeeded(&peer.request("tools/list", json!({})))));

    reconfigure(&board, "");

    for peer in &mut peers {
        let replies = [
            peer.call("tasks__add_task", json!({"title": "refused"})),
            peer.request("resources/read", json!({"uri": "pegboard://tasks"})),
        ];
        assert!(!replies.iter().any(succeeded), "{replies:?}");
        assert!(peer.request("tools/list", json!({}))["result"]["tools"][0].is_null());
    }
    assert_eq!(titles(&board), ["fern"]);

    reconfigure(&board, "[profiles.p]");
    assert!(peers.iter_mut().all(|peer| succeeded(&peer.call("tasks__list_tags", json!({})))));
}

#[test]
fn changed_rights_are_announced_and_hold_from_the_next_call() {
    let allowing = |tool| format!("[profiles.p]\nallowed_tools = ['{tool}']\n[profiles.other]");
    let board = Pegboard::with(&allowing("text__hash"));
    board.plugin("text");
    let (mut peers, mut bystander) = (Peer::all(&board, "p", None), client_as(&board, "other"));
    bystander.tools();
    for peer in &mut peers {
        assert!(succeeded(&peer.call("text__hash", json!({"text": "a"}))));
        peer.tool_names();
        peer.listen(&[]);
    }

    board.configure(&allowing("text__encode"));

    for peer in &mut peers {
        peer.hear("tools/list_changed");
        assert_eq!(peer.tool_names().last().unwrap(), "text__encode");
        assert!(succeeded(&peer.call("text__encode", json!({"text": "a"}))));
        assert!(peer.call("text__hash", json!({"text": "a"}))["error"].is_object());
    }
    bystander.request("ping", json!({}));
    assert!(bystander.unclaimed.is_empty(), "{:?}", bystander.unclaimed);
}

#[test]
fn a_list_that_depends_on_the_key_is_not_for_shared_caches() {
    let board = Pegboard::with("[profiles.p]\nallowed_tools = []");
    let mut peer = Peer::stateless(&web_as(&board, "k", "p"));

    for method in ["tools/list", "resources/list", "prompts/list"] {
        assert_eq!(peer.request(method, json!({}))["result"]["cacheScope"], "private", "{method}");
    }
}

#[test]
fn config_check_warns_of_each_pattern_that_matches_nothing() {
    let board = Pegboard::with(
        "[profiles.p]\n\
         allowed_tools = ['text__*', 'txet__*']\n\
         auto_approve = ['text__hash', 'text__hush']\n\
         auto_deny = ['tasks__delete_*', 'tasks__remove_*']",
    );
    board.plugin("text");

    let output = board.command(&["config", "check"]).output().unwrap();

    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let warnings: Vec<_> = printed.lines().filter(|line| line.starts_with("warning: ")).collect();
    assert_eq!(warnings.len(), 3, "{printed}");
    assert_mentions(&warnings.concat(), &["txet__*", "text__hush", "tasks__remove_*"]);
}

#[test]
fn a_command_under_a_profile_cannot_finish_anothers_claim() {
    let board = Pegboard::with("[profiles.p]");
    let mut worker = board.client();
    worker.queue("fern", json!({}));
    worker.tasks("claim_task", json!({"taskId": 1}));

    let finish = r#"{"taskId": 1, "status": "done"}"#;
    assert_mentions(
        &board.fail(&["call", "--profile", "p", "tasks__finish_task", finish]),
        &["claim"],
    );

    assert_eq!(worker.task(1)["status"], "running");
}
