//! Ids, cursors, patterns and sources.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use pegboard::access::policy::could_match_in;
use pegboard::config::{EntryKey, Name};
use pegboard_agents::native::Use;
use pegboard_registry::{Digest, Remote};
use pegboard_sandbox::HostPattern;
use pegboard_store::{ClaimId, Cursor, ListId, TaskId};
use wildmatch::WildMatch;

use super::*;

fn assert_round_trips<T: FromStr + Display + Debug + PartialEq>(seeds: &[&str]) {
    let check = |text: &String| {
        let Ok(parsed) = text.parse::<T>() else { return false };
        assert_eq!(parsed.to_string().parse::<T>().ok(), Some(parsed));
        true
    };
    fuzz(200, |it| it.text(seeds), check);
}

#[test]
fn ids_and_cursors_read_back_as_they_are_shown() {
    assert_round_trips::<TaskId>(&["T-42", "t-7", "#1", "18446744073709551615"]);
    assert_round_trips::<ClaimId>(&["T-42.9f3c00000000abcd"]);
    assert_round_trips::<Cursor>(&["T-42", "T-42.2.17"]);
    assert_round_trips::<ListId>(&["inbox", "Küche 2"]);
    assert_round_trips::<EntryKey>(&["git", "my-server-2"]);
    assert_round_trips::<Name>(&["default", "ci_2@build.example"]);
}

#[test]
fn sources_and_hosts_read_back_as_they_are_shown() {
    let digest = format!("sha256:{}", "0a".repeat(32));
    let pinned = format!("oci://registry.example:5000/a/b-c:1.0@{digest}");
    assert_round_trips::<Digest>(&[&digest]);
    assert_round_trips::<Remote>(&[&pinned, "https://a.example/w.wasm?v=1", "http://[::1]:80/w"]);
    assert_round_trips::<HostPattern>(&[
        "Api.example.",
        "*.example:8443",
        "*",
        "10.0.0.1:80",
        "[::1]:80",
        "::ffff:10.0.0.1",
    ]);
}

#[test]
fn an_address_with_a_final_dot_is_the_same_host() {
    assert_eq!("[0::1].:80".parse::<HostPattern>(), "[::1]:80".parse());
}

#[test]
fn a_source_is_not_passed_over_for_a_pattern_that_matches_its_tool() {
    let key: EntryKey = "git".parse().unwrap();
    let check = |pattern: &String| {
        let matches = WildMatch::new(pattern).matches("git__log");
        assert!(!matches || could_match_in(pattern, &key));
        matches
    };
    fuzz(200, |it| it.text(&["git__*", "*__log", "g?t__log", "*"]), check);
}

#[test]
fn the_rule_saved_for_a_native_tool_covers_its_use_and_as_a_denial_catches_it() {
    let dir = tempfile::tempdir().unwrap();
    let commands = ["cargo test --all", "A=1 git log | head -n 3 && echo 'a b' \"$(date)\" > out"];
    let paths = ["src/main.rs", "docs/../a [1].md", "src/**/*.rs"];
    let uses: [(&str, &str, &[&str]); 7] = [
        ("Bash", "command", &commands),
        ("PowerShell", "command", &commands),
        ("Edit", "file_path", &paths),
        ("Grep", "path", &paths),
        ("Glob", "pattern", &paths),
        ("WebFetch", "url", &["https://docs.example:8443/a?b#c"]),
        ("Skill", "skill", &["review"]),
    ];
    let make = |it: &mut Mutator| {
        let (tool, field, seeds) = *it.pick(&uses);
        let pattern = format!("{tool}({})", it.text(seeds));
        json!({"tool": tool, "input": {field: it.text(seeds)}, "pattern": pattern})
    };
    fuzz(200, make, |case| {
        let text = |field: &str| case[field].as_str().unwrap().to_owned();
        let used = Use::new(&text("tool"), &case["input"], dir.path());
        let (own, other) = ([used.as_pattern()], [text("pattern")]);
        assert!(used.is_covered_by(&own), "{own:?} does not cover it");
        assert!(used.caught_by(&own).is_some(), "{own:?} does not catch it");
        let is_caught = used.caught_by(&other).is_some();
        assert!(is_caught || !used.is_covered_by(&other), "it is covered, and not caught");
        is_caught
    });
}
