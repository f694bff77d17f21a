//! The same calls through each way in, beside stdio.

use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::driver::Work;
use crate::hosts::{Guests, Pegboard};
use crate::plugins::{SHORT, prose};
use crate::report::{Report, Target, Unit, median};
use crate::tasks::{RARE, filled};

/// A name for the row, the tool, its arguments, and text that the answer must hold.
type Call<'a> = (&'a str, &'a str, Value, &'a str);

pub fn run(guests: &Guests, report: &mut Report) {
    let echoes = [
        ("`echo`, 32 bytes", "p0__echo", json!({"text": SHORT}), SHORT),
        ("`echo`, 1 MiB", "p0__echo", json!({"text": prose(1 << 20)}), "42 lines"),
    ];
    compare(&Pegboard::with(&guests.component, 1), &echoes, "", report);
    for (size, name) in [(1000, "1,000"), (100_000, "100,000")] {
        on_tasks(&filled(guests, size).0, name, report);
    }
}

pub fn on_tasks(board: &Pegboard, size: &str, report: &mut Report) {
    let calls = [
        ("Get", "tasks__get_task", json!({"taskId": 777}), "createdAt"),
        ("List 50", "tasks__list_tasks", json!({}), "T-50"),
        ("Search", "tasks__list_tasks", json!({"query": RARE}), "T-101"),
        ("Add", "tasks__add_task", json!({"title": SHORT}), SHORT),
    ];
    compare(board, &calls, &format!(", at {size}"), report);
}

fn compare(board: &Pegboard, calls: &[Call], suffix: &str, report: &mut Report) {
    let url = board.status()["url"].as_str().unwrap().to_owned();
    let key = std::fs::read_to_string(board.0.path().join("key")).unwrap();
    let (agent, mut stdio) = (Browser::agent(), board.client());
    let post = |headers: &[(&str, &str)], body: &str| {
        let request =
            agent.post(&url).content_type("application/json").header("x-pegboard-key", key.trim());
        headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, *value))
            .send(body)
            .unwrap()
    };
    let opened = post(
        &[],
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#,
    );
    let session = [("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap())];
    let console = Browser::signed_in(str::from_utf8(&board.run(&["console", "--print"])).unwrap());

    for (name, tool, arguments, expected) in calls {
        let message = |meta: Value| {
            let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
        };
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        let (old, new, json) = (message(json!({})), message(meta), arguments.to_string());
        let stateless = [
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/call"),
            ("mcp-name", *tool),
        ];
        let over_http = |headers, body| post(headers, body).body_mut().read_to_string().unwrap();
        let by_command = || {
            let mut command = board.command(&["call", tool, "-"]);
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            child.stdin.take().unwrap().write_all(json.as_bytes()).unwrap();
            String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
        };
        let ways: [(&str, &dyn Fn() -> String); 4] = [
            ("HTTP, 2026-07-28", &|| over_http(&stateless[..], &new)),
            ("HTTP, in a session", &|| over_http(&session[..], &old)),
            ("`pegboard call`", &by_command),
            ("the console's form", &|| console.post("try", &[("tool", tool), ("json", &json)]).1),
        ];
        let (work, repeats) =
            (Work::call(tool, arguments.clone(), expected), if json.len() > 1000 { 3 } else { 15 });
        for (way, call) in ways {
            let time = |_| {
                let (began, answer) = (Instant::now(), call());
                let took = began.elapsed().as_secs_f64();
                assert!(answer.contains(expected), "{way}: {answer:.300}");
                took
            };
            let (row, beside) =
                (format!("{name}{suffix}: {way}"), ("stdio", || stdio.latency(&work, repeats)));
            report.compare(
                &row,
                Unit::Seconds,
                Target::None,
                || median((0..repeats).map(time).collect()),
                beside,
            );
        }
    }
}
