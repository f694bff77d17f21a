//! The task store: beside Backlog.md, beside bare redb, and beside itself at a million tasks.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::driver::{Driver, Work, peak_memory};
use crate::hosts::{Backlog, Guests, Pegboard, folder};
use crate::prose::Prose;
use crate::report::Target::{self, ShareAtLeast, ShareAtMost, TimesBetter};
use crate::report::{Report, Unit, median};
use crate::scale::LINEAR;

const SMALL: usize = 1000;
const LARGE: usize = 1_000_000;
const IMPORTED: usize = 100_000;
/// In three tasks of each store.
pub const RARE: &str = "zeppelin";

fn text_of_store(size: usize) -> impl Iterator<Item = (String, String)> {
    let mut prose = Prose::new(1);
    (0..size).map(move |number| match prose.task() {
        (title, description) if number % (size / 3) == 100 => {
            (title, format!("{description} {RARE}"))
        }
        task => task,
    })
}

pub fn filled(guests: &Guests, size: usize) -> (Pegboard, Driver) {
    let board = Pegboard::with(&guests.component, 0);
    let (mut client, mut texts) = (board.client(), text_of_store(size));
    for _ in 0..size / 1000 {
        let tasks = texts.by_ref().take(1000).map(|(title, description)| json!({"title": title, "description": description, "queueImmediately": true}));
        client.time(&Work::call(
            "tasks__add_tasks",
            json!({"tasks": tasks.collect::<Value>()}),
            "ids",
        ));
    }
    (board, client)
}

/// Makes calls that differ from each other, as real ones do.
struct Calls {
    prose: Prose,
    random: fastrand::Rng,
    size: usize,
}

type Maker = fn(&mut Calls) -> Work;

impl Calls {
    fn new(size: usize) -> Self {
        Self { prose: Prose::new(2), random: fastrand::Rng::with_seed(3), size }
    }

    fn latency(&mut self, client: &mut Driver, make: Maker, calls: usize) -> f64 {
        median((0..calls).map(|_| client.time(&make(self))).collect())
    }

    fn add_with(&mut self, tool: &str) -> Work {
        let (title, description) = self.prose.task();
        Work::call(tool, json!({"title": title, "description": description}), &title)
    }

    fn id(&mut self) -> usize {
        self.random.usize(1..=self.size)
    }
}

const ADD: Maker = |calls| calls.add_with("tasks__add_task");
const GET: Maker =
    |calls| Work::call("tasks__get_task", json!({"taskId": calls.id()}), "createdAt");
const LIST: Maker = |_| Work::call("tasks__list_tasks", json!({}), "T-50");
const SEARCH: Maker = |_| Work::call("tasks__list_tasks", json!({"query": RARE}), r#""total":3,"#);
const CLAIM: Maker = |_| Work::call("tasks__claim_task", json!({}), "claimId");

pub fn beside_backlog(guests: &Guests, report: &mut Report) {
    let ((board, mut ours), peer) = (filled(guests, SMALL), Backlog::with(text_of_store(SMALL)));
    let mut theirs = Driver::start(peer.command(&["mcp", "start"]));
    let (mut our_calls, mut their_calls) = (Calls::new(SMALL), Calls::new(SMALL));
    let rows: [(&str, Maker, Maker, f64); 4] = [
        (
            "Get a task",
            GET,
            |calls| {
                Work::call(
                    "task_view",
                    json!({"id": format!("TASK-{}", calls.id())}),
                    "Description",
                )
            },
            1000.0,
        ),
        ("List 50", LIST, |_| Work::call("task_list", json!({"limit": 50}), "TASK-50"), 200.0),
        (
            "Search for a word",
            SEARCH,
            |_| Work::call("task_search", json!({"query": RARE}), "TASK-101"),
            100.0,
        ),
        ("Add a task", ADD, |calls| calls.add_with("task_create"), 200.0),
    ];
    for (name, our_work, their_work, times) in rows {
        let beside = (Backlog::NAME, || their_calls.latency(&mut theirs, their_work, 5));
        report.compare(
            name,
            Unit::Seconds,
            TimesBetter(times),
            || our_calls.latency(&mut ours, our_work, 50),
            beside,
        );
    }
    drop(theirs);
    let beside = (Backlog::NAME, || run_time(peer.command(&["task", "view", "500", "--plain"])));
    report.compare(
        "Show a task from the command line",
        Unit::Seconds,
        TimesBetter(50.0),
        || run_time(board.command(&["task", "show", "500"])),
        beside,
    );
}

pub fn writes(guests: &Guests, report: &mut Report) {
    let ((_board, mut client), mut bare, mut calls) =
        (filled(guests, SMALL), BareRedb::new(), Calls::new(SMALL));
    bare.commit(SMALL);
    let beside = ("a bare redb commit", || median((0..50).map(|_| bare.commit(1)).collect()));
    report.compare(
        "Add a task",
        Unit::Seconds,
        ShareAtMost(2.5),
        || calls.latency(&mut client, ADD, 50),
        beside,
    );

    let mut rate = |depth| {
        let works: Vec<_> = (0..640).map(|_| ADD(&mut calls)).collect();
        let (_board, mut client) = filled(guests, SMALL);
        client.rate(works.iter(), depth)
    };
    let (together, alone) = (0..7).map(|_| (rate(32), rate(1))).unzip();
    report.row(
        "Add, 32 in flight",
        Unit::PerSecond,
        ShareAtLeast(5.0),
        median(together),
        ("one at a time", median(alone)),
    );
}

/// A file of beads.
fn write_issues(file: &std::path::Path, count: usize) {
    let records = text_of_store(count).zip(0..).map(|((title, description), number)| {
        let id = format!("b-{number}");
        let needs = (number % 2 == 1).then(|| json!({"issue_id": id, "depends_on_id": format!("b-{}", number / 2), "type": "blocks"}));
        let record = json!({"id": id, "title": title, "description": description, "priority": number % 5, "labels": [format!("area-{}", number % 20)],
            "status": if number % 3 == 0 { "open" } else { "closed" }, "created_at": "2025-06-01T12:00:00Z", "dependencies": needs.as_slice()});
        format!("{record}\n")
    });
    fs::write(file, records.collect::<String>()).unwrap();
}

pub fn import(guests: &Guests, report: &mut Report) {
    let files = [IMPORTED, IMPORTED / 10].map(|count| {
        let source = folder();
        write_issues(&source.path().join("issues.jsonl"), count);
        source
    });
    let imported = |source: &tempfile::TempDir| {
        let (board, file) =
            (Pegboard::with(&guests.component, 0), source.path().join("issues.jsonl"));
        (run_time(board.command(&["import", file.to_str().unwrap()])), board)
    };
    let beside = ("redb's bulk rate", || IMPORTED as f64 / BareRedb::new().commit(IMPORTED));
    report.compare(
        "Import 100,000 tasks",
        Unit::PerSecond,
        ShareAtLeast(0.1),
        || IMPORTED as f64 / imported(&files[0]).0,
        beside,
    );

    let [(large_time, large), (small_time, small)] = files.each_ref().map(imported);
    const BESIDE: &str = "10,000 tasks";
    report.row("`import`, 100,000 tasks", Unit::Seconds, LINEAR, large_time, (BESIDE, small_time));
    for args in [
        &["export", "saved.jsonl"][..],
        &["backup", "saved.redb"],
        &["doctor"],
        &["restore", "saved.redb"],
    ] {
        let time = |board: &Pegboard| {
            let mut command = board.command(args);
            command.current_dir(board.0.path());
            run_time(command)
        };
        let row = format!("`{}`, 100,000 tasks", args[0]);
        report.compare(&row, Unit::Seconds, LINEAR, || time(&large), (BESIDE, || time(&small)));
    }
}

pub fn million(guests: &Guests, report: &mut Report) {
    let ((large_board, mut large), (small_board, mut small)) =
        (filled(guests, LARGE), filled(guests, SMALL));
    let (mut on_large, mut on_small) = (Calls::new(LARGE), Calls::new(SMALL));
    const BESIDE: &str = "1,000 tasks";
    let common: Maker = |_| Work::call("tasks__list_tasks", json!({"query": "che"}), "nextCursor");
    for (name, work, target) in [
        ("Get", GET, ShareAtMost(3.0)),
        ("List 50", LIST, ShareAtMost(3.0)),
        ("Search for a rare word", SEARCH, ShareAtMost(3.0)),
        ("Search for a prefix that most tasks have", common, Target::None),
        ("Add", ADD, ShareAtMost(3.0)),
        ("Claim", CLAIM, ShareAtMost(3.0)),
    ] {
        let beside = (BESIDE, || on_small.latency(&mut small, work, 50));
        report.compare(
            &format!("{name}, at 1,000,000"),
            Unit::Seconds,
            target,
            || on_large.latency(&mut large, work, 50),
            beside,
        );
    }
    let limit = ("the limit", f64::from(256 << 20));
    report.row(
        "Peak memory of the host, at 1,000,000",
        Unit::Bytes,
        ShareAtMost(1.0),
        peak_memory(large_board.pid()),
        limit,
    );
    drop((large, small));
    crate::interfaces::on_tasks(&large_board, "1,000,000", report);
    let restart = |board: &Pegboard| {
        board.run(&["stop"]);
        run_time(board.command(&["task", "show", "1"]))
    };
    report.compare(
        "Start and show a task, at 1,000,000",
        Unit::Seconds,
        Target::None,
        || restart(&large_board),
        (BESIDE, || restart(&small_board)),
    );
}

fn run_time(mut command: Command) -> f64 {
    let began = Instant::now();
    let output = command.output().unwrap();
    assert!(output.status.success() && !output.stdout.is_empty(), "{output:?}");
    began.elapsed().as_secs_f64()
}

/// The floor: a row is a record and two index entries, committed with redb's defaults.
struct BareRedb {
    database: redb::Database,
    rows: u64,
    _folder: tempfile::TempDir,
}

impl BareRedb {
    fn new() -> Self {
        let folder = folder();
        Self {
            database: redb::Database::create(folder.path().join("bare")).unwrap(),
            rows: 0,
            _folder: folder,
        }
    }

    fn commit(&mut self, rows: usize) -> f64 {
        let began = Instant::now();
        let transaction = self.database.begin_write().unwrap();
        let mut records =
            transaction.open_table(redb::TableDefinition::<u64, &[u8]>::new("records")).unwrap();
        let mut indexes = ["list", "status"].map(|name| {
            transaction.open_table(redb::TableDefinition::<(&str, u64), ()>::new(name)).unwrap()
        });
        for _ in 0..rows {
            self.rows += 1;
            records.insert(self.rows, &[0; 300][..]).unwrap();
            indexes
                .iter_mut()
                .for_each(|index| drop(index.insert(("inbox", self.rows), ()).unwrap()));
        }
        drop((records, indexes));
        transaction.commit().unwrap();
        began.elapsed().as_secs_f64()
    }
}
