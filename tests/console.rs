//! Who gets into the console, and what its pages and forms do. `tests/clients/console.test.js` uses
//! a real browser.

use std::fs;
use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::support::browser::Browser;
use crate::support::*;

const PAGES: [&str; 8] =
    ["/", "/tasks/T-1", "/tools", "/tools/tasks", "/inbox", "/schedules", "/audit", "/connect"];

fn sign_in(board: &Pegboard) -> Browser {
    Browser::signed_in(&board.run(&["console", "--print"]))
}

#[test]
fn a_link_works_once_and_gives_a_cookie_that_scripts_and_other_sites_cannot_use() {
    let board = Pegboard::new();
    let link = board.run(&["console", "--print"]);
    let follow = |link: &str| Browser::agent().get(link.trim()).call().unwrap();

    let (first, second) = (follow(&link), follow(&link));

    let cookie = first.headers()["set-cookie"].to_str().unwrap();
    assert_mentions(cookie, &["; HttpOnly", "; SameSite=Strict"]);
    assert_eq!((second.status().as_u16(), second.headers().get("set-cookie")), (401, None));
    assert_eq!(follow(&link.replace("token=", "token=0")).status(), 401);
    let secrets =
        [cookie.split(['=', ';']).nth(1).unwrap(), link.trim().rsplit('=').next().unwrap()];
    let kept = fs::read_to_string(board.path("data/console.json")).unwrap() + &board.log();
    assert!(!secrets.iter().any(|secret| kept.contains(secret)));
}

#[test]
fn no_key_opens_the_console_even_where_none_is_needed_for_mcp() {
    for auth in ["", "auth = 'none'"] {
        let board = Pegboard::with(auth);
        board.run(&["task", "add", "A private plan"]);
        let (web, operator) = (board.web(), sign_in(&board));
        let name = operator.cookie.split('=').next().unwrap();

        for path in PAGES.into_iter().chain(["/events"]) {
            for web in [
                web.clone(),
                web.without("authorization"),
                web.with("cookie", &format!("{name}={}", web.key)),
            ] {
                let mut response = web.at(path).send("GET", "");
                assert_eq!(response.status(), 401, "{path}");
                assert!(!response.body_mut().read_to_string().unwrap().contains("private"));
            }
        }
        let with_key = web.at("/do/call/delete_task").with("origin", &operator.origin);
        assert_eq!(with_key.send("POST", "a.taskId=1").status(), 401);
        assert_mentions(&operator.page("/"), &["A private plan"]);
    }
    let board = Pegboard::new();
    let with_cookie = board.web().without("authorization").with("cookie", &sign_in(&board).cookie);
    assert_eq!(with_cookie.request("tools/list", json!({})).0, 401);
}

#[test]
fn a_change_needs_a_post_from_the_console_s_own_page() {
    let board = Pegboard::new();
    board.run(&["task", "add", "Stays"]);
    let operator = sign_in(&board);
    let web = board.web().without("authorization").with("cookie", &operator.cookie);
    let web = web.at("/do/call/delete_task?a.taskId=1").with("origin", &operator.origin);
    let own = web.with("x-pegboard-proof", &operator.proof);

    for (request, method, status) in [
        (&web, "POST", 401),
        (&web.with("x-pegboard-proof", &sign_in(&board).proof), "POST", 401),
        (&own.without("origin"), "POST", 403),
        (&own.with("origin", "http://127.0.0.1:1"), "POST", 403),
        (&own.with("origin", "null"), "POST", 403),
        (&own.with("host", "rebound.example"), "POST", 403),
        (&own, "GET", 404),
    ] {
        assert_eq!(request.send(method, "a.taskId=1").status(), status);
    }

    assert_mentions(&operator.page("/"), &["Stays"]);
    assert_eq!(own.send("POST", "a.taskId=1").status(), 200);
    assert_eq!(operator.get("/tasks/T-1").status(), 404);
}

#[test]
fn every_page_forbids_inline_script_and_framing_and_its_assets_are_small() {
    let board = Pegboard::new();
    board.run(&["task", "add", "a"]);
    let operator = sign_in(&board);

    for path in PAGES {
        let response = operator.get(path);
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        assert_eq!(response.status(), 200, "{path}");
        assert_mentions(
            policy,
            &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"],
        );
    }
    let assets =
        ["console.css", "console.js", "icon.svg"].map(|it| operator.page(&format!("/assets/{it}")));
    assert!(assets.concat().len() < 200_000);
}

#[test]
fn signing_out_ends_the_session_and_its_stream() {
    let board = Pegboard::new();
    let (first, second) = (sign_in(&board), sign_in(&board));
    let stream = BufReader::new(first.get("/events").into_body().into_reader());

    assert_eq!(first.post("sign-out", &[]).0, 200);

    assert!(stream.lines().map(Result::unwrap).any(|line| line == "data: state"));
    assert_eq!([first.get("/").status(), second.get("/").status()], [401, 200]);
    board.run(&["console", "--sign-out"]);
    assert_eq!(second.get("/").status(), 401);
}

#[test]
fn the_table_pages_from_the_newest_task_through_every_match() {
    let board = Pegboard::new();
    let tasks: Vec<_> = (1..=500).map(|n| json!({"title": format!("t{n}"), "tags": if n % 2 == 0 { ["even"] } else { ["odd"] }})).collect();
    board.client().tasks("add_tasks", json!({"tasks": tasks}));
    let (operator, mut path, mut seen) =
        (sign_in(&board), Some("/?view=table&tag=even".to_owned()), Vec::new());

    while let Some(page) = path.map(|it| operator.page(&it)) {
        seen.extend(
            page.split("<tr id=\"T-")
                .skip(1)
                .map(|it| it.split('"').next().unwrap().parse::<u32>().unwrap()),
        );
        path = page
            .split_once("\">Older")
            .map(|(before, _)| before.rsplit('"').next().unwrap().replace("&amp;", "&"));
    }

    assert_eq!(seen, (1..=250).rev().map(|n| n * 2).collect::<Vec<_>>());
    assert_mentions(&operator.page("/?q=t499"), &["id=\"T-499\""]);
    assert_mentions(&operator.page("/?q=T-3"), &[">t3</a>"]);
    assert_mentions(&operator.page("/?list=nowhere"), &["no list"]);
}

#[test]
fn forms_obey_the_same_rules_as_tools_and_are_audited() {
    let board = Pegboard::new();
    let (operator, mut agent) = (sign_in(&board), board.client());

    let fields = [
        ("a.title", "007"),
        ("a.tags", "a, b c,"),
        ("a.priority", "0"),
        ("a.parentId", ""),
        ("a.queueImmediately", "true"),
    ];
    assert_eq!(operator.post("add-task", &fields).0, 200);

    let task = agent.task(1);
    let expected = json!(["007", ["a", "b c"], 0, "queued", "operator"]);
    assert_eq!(
        Value::from_iter(
            ["title", "tags", "priority", "status", "createdBy"].map(|it| task[it].clone())
        ),
        expected
    );
    let (status, why) = operator
        .post("edit-task", &[("a.taskId", "T-1"), ("a.dependsOn", "T-1"), ("was.a.dependsOn", "")]);
    assert_eq!(status, 422, "{why}");
    agent.tasks("claim_task", json!({}));
    assert_mentions(&operator.post("call/delete_task", &[("a.taskId", "T-1")]).1, &["running"]);
    assert_mentions(
        &board.run(&["audit", "--caller", "operator"]),
        &["operator (console)", "tasks__add_task"],
    );
}

#[test]
fn a_server_of_a_profile_is_switched_in_its_own_entry_and_a_shadow_is_explained() {
    let own = |key| format!("[profiles.p.servers.{key}]\n{}", puppet::settings(&[]));
    let board = Pegboard::with(&format!(
        "[profiles.p]\nallowed_tools = ['text__hash', 'own__*']\nauto_deny = ['tasks__del*']\n{}{}",
        own("own"),
        own("text")
    ));
    let operator = sign_in(&board);
    board.plugin("text");

    let switch = [("kind", "server"), ("key", "own"), ("of", "p"), ("enabled", "false")];
    assert_eq!(operator.post("switch", &switch).0, 200);

    let config: toml::Table = board.config().parse().unwrap();
    assert_eq!(config["profiles"]["p"]["servers"]["own"]["enabled"].as_bool(), Some(false));
    let seen = operator.page("/tools?as=p");
    assert_mentions(
        &seen,
        &["text__hash", "4 hidden", "tasks__del*", "[plugins.text] has the same key"],
    );
    assert!(!seen.contains("text__diff"));
    assert_eq!(
        operator.post("switch", &[("kind", "plugin"), ("key", "tasks"), ("enabled", "false")]).0,
        422
    );
    assert_mentions(
        &operator.post("try", &[("tool", "text__diff"), ("as", "p")]).1,
        &["unknown tool"],
    );
}

#[test]
fn the_audit_page_reads_back_through_both_files() {
    let board = Pegboard::new();
    let operator = sign_in(&board);
    let line = |n| {
        format!(
            "{}\n",
            json!({"at": "2027-01-01T00:00:00Z", "caller": format!("c{n}é"), "via": "key", "profile": null, "tool": "a__b", "ms": 1, "outcome": "ok"})
        )
    };
    fs::write(
        board.path("data/audit.jsonl.1"),
        (0..25_000).map(line).collect::<String>() + "{\"at\"",
    )
    .unwrap();

    assert_mentions(&operator.page("/audit"), &["c24999é", "c24900é"]);
    assert_mentions(
        &operator.page("/audit?caller=c0%C3%A9"),
        &["No call matches", "latest 20,000", "Look further back"],
    );
    assert_mentions(&operator.page("/audit?caller=c0%C3%A9&step=1"), &[">c0é</bdi>"]);
    assert_eq!(board.run(&["audit", "-n", "30000"]).matches("a__b").count(), 25_000);
}
