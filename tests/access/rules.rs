//! Rules that `approve --always` saves.

use serde_json::json;

use super::approvals::ASKING;
use super::{client_as, deciding, rows};
use crate::support::{Pegboard, assert_mentions};

#[test]
fn a_saved_rule_is_for_one_profile_and_tool_and_lasts_until_it_is_revoked() {
    let board = Pegboard::with(&format!("{ASKING}[profiles.other]\notherwise = 'ask'"));
    let asks = |profile: &str, tool: &str, verdict: &[&str]| {
        let mut client = client_as(&board, profile);
        let text = format!("{verdict:?}");
        !deciding(&board, verdict, || client.result(tool, json!({"text": text}))).1.is_empty()
    };

    assert!(asks("p", "text__encode", &["approve", "--always"]));
    board.kill();

    let [rule] = rows(&board, &["rules"]).try_into().unwrap();
    let id = rule["id"].as_str().unwrap();
    assert_eq!([&rule["profile"], &rule["tool"]], ["p", "text__encode"]);
    rule["createdAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_mentions(&board.run(&["rules"]), &[id, "text__encode"]);
    assert_eq!(
        [("p", "text__encode"), ("p", "text__hash"), ("other", "text__encode")]
            .map(|(profile, tool)| asks(profile, tool, &["deny"])),
        [false, true, true]
    );

    board.run(&["rules", "revoke", id]);
    assert!(asks("p", "text__encode", &["deny"]));
    board.kill();
    assert!(rows(&board, &["rules"]).is_empty());
    assert_mentions(&board.fail(&["rules", "revoke", id]), &["no rule"]);
}
