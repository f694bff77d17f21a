//! `runs` and `task log`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use jiff::Timestamp;

use super::*;
use crate::access::{HOSTILE, assert_inert};

#[test]
fn every_run_is_recorded_and_outlasts_the_host() {
    let shop = Workshop::new();
    let (failed, done) = (shop.queue("echo $((40 + 2)) weeds >&2; exit 1"), shop.drain());
    let reason = shop.reason(&failed);
    shop.resume(&failed, "hold");
    let run = shop.held(&failed);
    let running = rows(&shop, &["runs"]).pop().unwrap();
    assert_eq!(fields(&running, &["outcome", "endedAt"]), json!(["running", null]));
    run.release("echo none left");
    shop.result(&failed);

    shop.kill();

    let runs = shop.runs();
    let shown = ["taskId", "runtime", "profile", "isResumed", "outcome", "failureReason"];
    assert_eq!(
        runs.iter().map(|run| fields(run, &shown)).collect::<Value>(),
        json!([
            [failed, "sh", "worker", false, "failed", reason],
            [done, "sh", "worker", false, "done", null],
            [failed, "sh", "worker", true, "done", null],
        ])
    );
    let times = runs.iter().flat_map(|run| [&run["startedAt"], &run["endedAt"]]);
    assert!(times.map(|time| text(time).parse::<Timestamp>().unwrap()).is_sorted());
    assert_eq!(rows(&shop, &["runs", "--task", &done]), runs[1..2]);
    assert_eq!(rows(&shop, &["runs", "--limit", "2"]), runs[1..]);
    assert_mentions(&shop.run(&["runs"]), &[&failed, &done, "failed", "done"]);
    assert_mentions(&shop.run(&["task", "log", &failed]), &["42 weeds", "none left"]);
    assert_mentions(&shop.fail(&["task", "log", "T-99"]), &["T-99"]);
}

#[test]
fn following_a_log_shows_each_line_as_it_comes_and_ends_with_the_run() {
    let shop = Workshop::new();
    let run = shop.hold();
    run.release("echo early; hold");
    let mut follow = shop.command(&["task", "log", &run.id, "--follow"]);
    let mut follow = follow.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines().map(Result::unwrap);
    let (sender, seen) = std::sync::mpsc::channel();
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));

    for (word, next) in [("early", "echo aside >&2; hold"), ("aside", "echo late")] {
        while !seen.recv_timeout(PATIENCE).unwrap().contains(word) {}
        shop.held(&run.id).release(next);
    }

    wait_until(|| follow.try_wait().unwrap().is_some());
    assert!(follow.wait().unwrap().success());
    assert_mentions(&seen.iter().collect::<String>(), &["late"]);
}

#[test]
fn a_long_transcript_loses_its_oldest_lines() {
    const PRINTED: usize = 24 << 20;
    let shop = Workshop::new();
    let run = shop.hold();

    let line = "x".repeat(1000);
    run.release(&format!("{{ echo oldest; yes {line} | head -c {PRINTED}; echo newest; }} >&2"));

    shop.result(&run.id);
    let log = shop.run(&["task", "log", &run.id]);
    assert!(log.len() < PRINTED / 2, "{} bytes", log.len());
    assert_eq!(["oldest", "newest"].map(|word| log.contains(word)), [false, true]);
}

#[test]
fn what_a_run_printed_is_inert_before_the_operator() {
    let shop = Workshop::new();
    let hostile = HOSTILE.replace('\n', " ");
    fs::write(shop.file("hostile"), hostile).unwrap();
    let id = shop.queue("cat ~/hostile >&2; exit 1");
    shop.reason(&id);

    for command in [&["task", "log", &id][..], &["task", "show", &id], &["runs"], &["inbox"]] {
        let printed = shop.run(command);
        assert!(!printed.is_empty());
        assert_inert(&printed);
    }
}
