//! What a caller cannot see or is denied, it cannot reach in any way.

use serde_json::{Value, json};

use super::audit::trail;
use super::peer::Peer;
use super::{
    assert_omits, client_as, column, decide, deciding, reconfigure, rows, status_of, succeeded,
    unruly, waiting, web_as,
};
use crate::support::puppet::{self, Journal};
use crate::support::{Pegboard, assert_mentions, text_of};

const PROFILES: &str = "[profiles.blind]\nallowed_tools = ['u__relay']\n\
                        [profiles.narrow]\nallowed_tools = ['u__relay', 'srv__echo']\n\
                        [profiles.denied]\nauto_deny = ['srv__*', 'u__count', 'u__*/*']\n\
                        [profiles.wide]\nallowed_tools = ['u__*', 'srv__*']\n";
/// Clients would refuse it, so it is listed under an alias.
const AWKWARD: &str = "admin.users/list";

/// A host with the server `srv` and the plugin `u`, what `srv` receives, and its tool's alias.
fn start(profiles: &str) -> (Pegboard, Journal, String) {
    let board = Pegboard::new();
    let journal = Journal::new(&board, "srv");
    let tools = json!([{"name": AWKWARD, "inputSchema": {"type": "object"}}]).to_string();
    let server = puppet::entry("srv", &["--journal", &journal.path, "--tools", &tools]);
    reconfigure(&board, &format!("{server}{}{profiles}", unruly()));
    let alias = board.client().tool_names().into_iter().find(|it| it.starts_with("srv__admin_"));
    (board, journal, alias.unwrap())
}

fn call(tool: &str) -> (&'static str, Value) {
    ("tools/call", json!({"name": tool, "arguments": {}}))
}

fn consultations(uri: &str, template: &str, prompt: &str) -> [(&'static str, Value); 4] {
    let argument = json!({"name": "day", "value": "m"});
    let complete = |subject| ("completion/complete", json!({"ref": subject, "argument": argument}));
    [
        ("resources/read", json!({"uri": uri})),
        ("prompts/get", json!({"name": prompt, "arguments": {"who": "me", "day": "monday"}})),
        complete(json!({"type": "ref/prompt", "name": prompt})),
        complete(json!({"type": "ref/resource", "uri": template})),
    ]
}

/// Every way to the server and the plugin, except their tools `echo` and `relay` themselves.
fn merged_requests(alias: &str) -> Vec<(&'static str, Value)> {
    let original = format!("srv__{AWKWARD}");
    let tools = ["srv__whoami", alias, &original, "u__count"];
    let relay = |tool| ("tools/call", json!({"name": "u__relay", "arguments": {"tool": tool}}));
    [
        &tools.map(call)[..],
        &tools.map(relay)[..3],
        &consultations("srv+puppet://note", "srv+puppet://notes/{name}", "srv__greet"),
        &consultations("u+note://today", "u+note://day/{day}", "u__plan"),
        &["puppet://note", "puppet://notes/a"].map(|uri| ("resources/read", json!({"uri": uri}))),
    ]
    .concat()
}

/// A completion of something unknown is empty, and no error.
fn is_served(peer: &mut Peer, (method, params): &(&str, Value)) -> bool {
    let reply = peer.request(method, params.clone());
    succeeded(&reply) && reply["result"]["completion"]["values"] != json!([])
}

fn assert_untouched(journal: &Journal) {
    for method in [
        "tools/call",
        "resources/read",
        "resources/subscribe",
        "prompts/get",
        "completion/complete",
    ] {
        assert_eq!(journal.entries(method), [] as [Value; 0]);
    }
}

#[test]
fn nothing_hidden_or_denied_is_reached_on_any_transport_or_in_either_era() {
    let (board, journal, alias) = start(PROFILES);
    let (requests, uri) = (merged_requests(&alias), "srv+puppet://note");

    for profile in ["blind", "narrow", "denied"] {
        for mut peer in Peer::all(&board, profile, None) {
            for request in &requests {
                assert!(!is_served(&mut peer, request), "{profile}: {request:?}");
            }
            assert_eq!(peer.listen(&[uri, "puppet://note"]), json!([]), "{profile}");
        }
    }
    assert_untouched(&journal);

    for mut peer in Peer::all(&board, "wide", None) {
        for request in &requests {
            assert!(is_served(&mut peer, request), "{request:?}");
        }
        assert_eq!(peer.listen(&[uri]), json!([uri]));
    }
}

#[test]
fn what_is_hidden_is_unlisted_and_answered_as_if_it_did_not_exist() {
    let (board, _, alias) = start(&format!("[plugins.text]\nenabled = false\n{PROFILES}"));
    let lists = ["tools/list", "resources/list", "resources/templates/list", "prompts/list"];

    for mut peer in Peer::all(&board, "blind", None) {
        for method in lists {
            let listed = peer.request(method, json!({})).to_string();
            assert_omits(&listed, &["srv", "puppet", "u__count", "u__plan", "note://"]);
        }
        let unknown = peer.call("none__none", json!({})).to_string();
        assert_mentions(&unknown, &["unknown tool", "-32602"]);
        for tool in ["srv__whoami", "srv__whoam", &alias, "u__count", "text__hash"] {
            assert_eq!(peer.call(tool, json!({})).to_string(), unknown.replace("none__none", tool));
        }
    }
    for tool in ["srv__whoami", "text__hash"] {
        assert_mentions(&board.fail(&["call", "--profile", "blind", tool]), &["unknown tool"]);
    }
}

#[test]
fn a_sources_own_endpoint_shows_no_more_than_the_merged_one() {
    let (board, journal, _) = start(PROFILES);

    let web = web_as(&board, "k", "blind");
    assert_eq!(status_of(&web.at("/mcp/srv")), 404);
    let (stateless, params) = web.at("/mcp/srv").stateless("tools/list", json!({}));
    assert_eq!(stateless.post("tools/list", params).status(), 404);
    let refusal = |key| board.fail(&["stdio", "--profile", "blind", "--server", key]);
    assert_eq!(refusal("srv"), refusal("none").replace("none", "srv"));

    let mut peers = Peer::all(&board, "narrow", Some("srv"));
    let consultations = consultations("puppet://note", "puppet://notes/{name}", "greet");
    for peer in &mut peers {
        assert_eq!(peer.tool_names(), ["echo"]);
        for request in ["whoami", "srv__whoami", AWKWARD].map(call).iter().chain(&consultations) {
            assert!(!is_served(peer, request), "{request:?}");
        }
        assert_eq!(peer.listen(&["puppet://note"]), json!([]));
    }
    assert_untouched(&journal);
    assert!(peers.iter_mut().all(|peer| is_served(peer, &call("echo"))));
}

#[test]
fn rules_judge_the_merged_original_name_whichever_name_is_called() {
    let rules = format!("auto_deny = ['srv__{AWKWARD}']\nauto_approve = ['srv__echo']");
    let (board, journal, alias) = start(&format!("[profiles.p]\n{rules}\notherwise = 'deny'"));

    assert_mentions(&client_as(&board, "p").error(&alias, json!({})), &["auto_deny"]);
    for mut peer in Peer::all(&board, "p", Some("srv")) {
        let own_name = peer.tool_names().into_iter().find(|it| it.starts_with("admin")).unwrap();
        assert_mentions(&text_of(&peer.call(&own_name, json!({}))["result"]), &["auto_deny"]);
        assert!(is_served(&mut peer, &call("echo")));
    }
    assert_eq!(journal.count("tools/call"), 4);
}

#[test]
fn resources_and_prompts_wait_for_approval_like_tools() {
    let (board, journal, _) = start("[profiles.p]\notherwise = 'ask'");
    let mut peer = Peer::stateless(&web_as(&board, "k", "p"));
    let [read, get, ..] = consultations("srv+puppet://note", "", "srv__greet");

    for (verdict, runs) in [("deny", false), ("approve", true)] {
        for request @ (method, _) in [&read, &get] {
            let (served, asked) = deciding(&board, &[verdict], || is_served(&mut peer, request));
            assert_eq!(column(&asked, "tool"), [format!("srv__{method}")]);
            assert_eq!((served, journal.count(method)), (runs, usize::from(runs)));
        }
    }
}

#[test]
fn approvals_rules_and_the_audit_trail_use_the_original_name() {
    let (board, _, alias) = start("[profiles.p]\notherwise = 'ask'");
    let (mut client, original) = (client_as(&board, "p"), format!("srv__{AWKWARD}"));

    let id = client.send_call(&alias, json!({}));
    let [approval] = waiting(&board);
    decide(&board, &["approve", "--always"], &approval);

    assert!(succeeded(&client.reply(id)));
    let [record] = trail(&board, &[]);
    for row in [&approval, &rows(&board, &["rules"])[0], &record] {
        assert_eq!(row["tool"], original);
    }
}
