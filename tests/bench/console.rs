//! The console's pages, with 100,000 tasks and a full audit trail.

use std::io::{BufRead, BufReader};
use std::iter::repeat_n;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::browser::Browser;
use crate::driver::Work;
use crate::hosts::Guests;
use crate::report::Target::ShareAtMost;
use crate::report::{Report, Unit, median};
use crate::tasks::{RARE, filled};

const TASKS: usize = 100_000;
const LOADS: usize = 21;

pub fn pages(guests: &Guests, report: &mut Report) {
    let (board, mut client) = filled(guests, TASKS);
    let mut call =
        |tool: &str, arguments| client.time(&Work::call(tool, arguments, r#""isError":false"#));
    for id in (1..=TASKS).step_by(50) {
        let status = ["manual", "done", "failed", "cancelled"][id / 50 % 4];
        call("tasks__update_task_status", json!({"taskId": id, "status": status}));
    }
    call("tasks__update_task", json!({"taskId": 500, "dependsOn": Vec::from_iter(100..150)}));
    for number in 0..200 {
        call(
            "tasks__add_comment",
            json!({"taskId": 500, "text": format!("**Note** {number}\n\n- a\n- b").repeat(20)}),
        );
    }
    let hash = Work::call("text__hash", json!({"text": ""}), "e3b0");
    client.rate(repeat_n(&hash, 500_000), 16);
    let link = || String::from_utf8(board.run(&["console", "--print"])).unwrap();
    let browser = Browser::signed_in(&link());

    let search = format!("/?q={RARE}");
    for (name, path, expected) in [
        ("Board", "/", "T-100000"),
        ("Board, searching for a rare word", &search, "T-101"),
        ("Board, searching for a prefix that most tasks have", "/?q=s", "10,000+"),
        ("Table", "/?view=table", "T-100000"),
        ("Table, far back and by status", "/?view=table&status=done&before=T-30000", "T-29851"),
        ("A task with 200 comments and 50 dependencies", "/tasks/T-500", "nearest 20"),
        ("Tools", "/tools", "text"),
        ("A plugin", "/tools/text", "regex"),
        ("Inbox", "/inbox", "No call is waiting"),
        ("Schedules", "/schedules", "Schedules"),
        ("Audit, of 500,000 calls", "/audit", "text__hash"),
        ("Audit, with a filter that nothing matches", "/audit?outcome=denied", "No call matches"),
        ("Connect", "/connect", "claude mcp add"),
    ] {
        let load = |_| {
            let began = Instant::now();
            assert!(browser.page(path).contains(expected), "{path} lacks {expected}");
            began.elapsed().as_secs_f64()
        };
        report.row(
            name,
            Unit::Seconds,
            ShareAtMost(1.0),
            median((0..LOADS).map(load).collect()),
            ("the limit", 0.05),
        );
    }

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients/support/board-watcher.js");
    let mut watcher = Command::new("node")
        .args([script, link().trim()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut shown = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    shown.next();
    let changes = (0..LOADS).map(|number| {
        std::thread::sleep(Duration::from_millis(300));
        let (title, began) = (format!("Fresh {number}"), Instant::now());
        client.time(&Work::call("tasks__add_task", json!({"title": title}), &title));
        assert_eq!(shown.next(), Some(title));
        began.elapsed().as_secs_f64()
    });
    let name = "From sending `add_task` until the board in Chromium shows it";
    report.row(
        name,
        Unit::Seconds,
        ShareAtMost(1.0),
        median(changes.collect()),
        ("the limit", 0.2),
    );
    watcher.wait().unwrap();

    let bytes = ["console.css", "console.js", "icon.svg"]
        .map(|it| browser.page(&format!("/assets/{it}")))
        .concat()
        .len();
    report.row("All assets", Unit::Bytes, ShareAtMost(1.0), bytes as f64, ("the limit", 200_000.0));
}
