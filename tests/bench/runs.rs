//! How soon a queued task's program starts.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::driver::Work;
use crate::hosts::{Guests, Pegboard, folder};
use crate::report::Target::{self, ShareAtMost};
use crate::report::{Report, Unit, median};

const RUNS: usize = 30;

pub fn start(guests: &Guests, report: &mut Report) {
    let (board, dir) = (Pegboard::with(&guests.component, 0), folder());
    // Reading it returns when the program has written to it.
    let fifo = dir.path().join("started");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let args = ["-c", "echo >started"];
    board.append(&format!(
        "[runs]\nmax_per_day = 1000\n[runtimes.shell]\nkind = 'command'\ncommand = 'sh'\nargs = {}\n\
         [profiles.worker]\nruntime = 'shell'\n[lists.work]\nprofile = 'worker'\ndir = {}\n",
        json!(args),
        json!(dir.path())
    ));
    let mut client = board.client();
    let task =
        json!({"title": "Run", "listId": "work", "tags": ["agent"], "queueImmediately": true});
    let queue = Work::call("tasks__add_task", task, "Run");
    let mut through_pegboard = || {
        let began = Instant::now();
        client.time(&queue);
        fs::read(&fifo).unwrap();
        let took = began.elapsed().as_secs_f64();
        while String::from_utf8(board.run(&["runs", "--json"])).unwrap().contains("running") {}
        took
    };
    let directly = || {
        let began = Instant::now();
        let mut child = Command::new("sh").args(args).current_dir(&dir).spawn().unwrap();
        fs::read(&fifo).unwrap();
        let took = began.elapsed().as_secs_f64();
        child.wait().unwrap();
        took
    };

    let name = "From queuing a task to its program's first output";
    let mut round = || median((0..RUNS).map(|_| through_pegboard()).collect());
    report.compare(name, Unit::Seconds, ShareAtMost(1.0), &mut round, ("the limit", || 0.05));
    let alone = ("starting it directly", || median((0..RUNS).map(|_| directly()).collect()));
    report.compare("The same", Unit::Seconds, Target::None, round, alone);
}
