//! Plugin calls over stdio, beside hyper-mcp.

use std::iter::repeat_n;
use std::time::Instant;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::driver::{Driver, Work, own_memory, peak_memory};
use crate::hosts::{Guests, HyperMcp, Pegboard};
use crate::report::Target::{self, ShareAtMost, TimesBetter};
use crate::report::{Report, Unit};

pub const SHORT: &str = "write to ann@example.com, please";
const MANY: usize = 50;

/// The same call under each host's name for the tool.
fn on_both(tool: &str, text: &str, answer: &str) -> [Work; 2] {
    ["p0__", "p0-"].map(|prefix| {
        Work::call(&format!("{prefix}{tool}"), json!({"text": text}), &json!(answer).to_string())
    })
}

fn filled(piece: &str, bytes: usize) -> String {
    piece.repeat(bytes / piece.len())
}

pub fn prose(bytes: usize) -> String {
    filled(
        "« Déjà vu », she said: \"the café's naïve menu\"\n\tC:\\notes\\été.txt has 42 lines.\n",
        bytes,
    )
}

pub fn calls(guests: &Guests, report: &mut Report) {
    let (board, peer) = (Pegboard::with(&guests.component, 1), HyperMcp::with(&guests.extism, 1));
    board.run(&["stop"]);
    let (mut ours, mut theirs) = (board.client(), peer.client());
    let [our_echo, their_echo] = on_both("echo", SHORT, SHORT);
    ours.latency(&our_echo, 2000);
    theirs.latency(&their_echo, 2000);
    let their_memory = (HyperMcp::NAME, peak_memory(theirs.pid()));
    report.row(
        "Peak memory of the host, 1 plugin",
        Unit::Bytes,
        ShareAtMost(0.7),
        peak_memory(board.pid()),
        their_memory,
    );
    report.row(
        "Peak memory of each `stdio`",
        Unit::Bytes,
        ShareAtMost(0.15),
        peak_memory(ours.pid()),
        their_memory,
    );

    let their_own = (HyperMcp::NAME, own_memory(theirs.pid()));
    report.row(
        "Unshared memory of each `stdio`",
        Unit::Bytes,
        Target::None,
        own_memory(ours.pid()),
        their_own,
    );

    let their_rate = (HyperMcp::NAME, || theirs.rate(repeat_n(&their_echo, 5000), 16));
    report.compare(
        "`echo`, 16 in flight",
        Unit::PerSecond,
        TimesBetter(5.0),
        || ours.rate(repeat_n(&our_echo, 20_000), 16),
        their_rate,
    );

    let (page, ascii, prose) =
        (filled("plain words ", 16 << 10), filled("plain words ", 1 << 20), prose(1 << 20));
    let digest = data_encoding::HEXLOWER.encode(&Sha256::digest(&page));
    for (name, [our_work, their_work], calls, times) in [
        ("`echo`, 32 bytes", on_both("echo", SHORT, SHORT), 2000, 3.0),
        ("`grep`, 32 bytes", on_both("grep", SHORT, "1"), 2000, 3.0),
        ("`sha256`, 16 KiB", on_both("sha256", &page, &digest), 500, 2.0),
        ("`echo`, 1 MiB of ASCII", on_both("echo", &ascii, &ascii), 20, 2.5),
        (
            "`echo`, 1 MiB with quotes, line ends and accents",
            on_both("echo", &prose, &prose),
            20,
            2.5,
        ),
    ] {
        let their_latency = (HyperMcp::NAME, || theirs.latency(&their_work, calls));
        report.compare(
            name,
            Unit::Seconds,
            TimesBetter(times),
            || ours.latency(&our_work, calls),
            their_latency,
        );
    }
}

/// Seconds from starting the server's process to the reply to the last of `works`.
pub fn launched(start: impl FnOnce() -> Driver, works: &[&Work]) -> f64 {
    let began = Instant::now();
    let mut client = start();
    for work in works {
        client.time(work);
    }
    began.elapsed().as_secs_f64()
}

pub fn launch(guests: &Guests, report: &mut Report) {
    let (board, peer) = (Pegboard::with(&guests.component, 1), HyperMcp::with(&guests.extism, 1));
    let ([our_echo, their_echo], list) = (on_both("echo", SHORT, SHORT), Work::list("echo"));
    let ours = || launched(|| board.client(), &[&list, &our_echo]);
    let theirs = (HyperMcp::NAME, || launched(|| peer.client(), &[&list, &their_echo]));
    report.compare(
        "Launch to first result, host running",
        Unit::Seconds,
        TimesBetter(5.0),
        ours,
        theirs,
    );
    let from_nothing = || {
        board.run(&["stop"]);
        ours()
    };
    report.compare(
        "Launch to first result, no host",
        Unit::Seconds,
        TimesBetter(2.0),
        from_nothing,
        theirs,
    );
}

pub fn many(guests: &Guests, report: &mut Report) {
    let (board, peer) =
        (Pegboard::with(&guests.component, MANY), HyperMcp::with(&guests.extism, MANY));
    let list = Work::list(&format!("p{}", MANY - 1));
    let from_nothing = || {
        board.run(&["stop"]);
        launched(|| board.client(), &[&list])
    };
    let theirs = (HyperMcp::NAME, || launched(|| peer.client(), &[&list]));
    report.compare(
        "50 plugins, launch to first list, no host",
        Unit::Seconds,
        TimesBetter(10.0),
        from_nothing,
        theirs,
    );

    let (mut ours, mut theirs) = (board.client(), peer.client());
    let their_latency = (HyperMcp::NAME, || theirs.latency(&list, 50));
    report.compare(
        "50 plugins, `tools/list`",
        Unit::Seconds,
        TimesBetter(5.0),
        || ours.latency(&list, 50),
        their_latency,
    );
    let (listed, their_memory) =
        (peak_memory(board.pid()), (HyperMcp::NAME, peak_memory(theirs.pid())));
    report.row("Peak memory, 50 plugins", Unit::Bytes, ShareAtMost(0.2), listed, their_memory);

    for number in 0..MANY {
        ours.time(&Work::call(&format!("p{number}__echo"), json!({"text": SHORT}), SHORT));
        theirs.time(&Work::call(&format!("p{number}-echo"), json!({"text": SHORT}), SHORT));
    }
    let their_memory = (HyperMcp::NAME, peak_memory(theirs.pid()));
    report.row(
        "Peak memory, 50 plugins, each called",
        Unit::Bytes,
        Target::None,
        peak_memory(board.pid()),
        their_memory,
    );
}

/// The times of calls with a pause before each, as when the host has to be woken.
pub fn paced(client: &mut Driver, work: &Work) -> impl Iterator<Item = f64> {
    std::iter::repeat_with(|| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        client.time(work)
    })
}

pub fn fairness(guests: &Guests, report: &mut Report) {
    let board = Pegboard::with(&guests.sampler, 2);
    let mut client = board.client();
    client.time(&Work::call("tasks__add_task", json!({"title": "a"}), "T-1"));
    for key in ["p0", "p1"] {
        client.send(&Work::call(&format!("{key}__spin"), json!({}), ""));
    }
    let get = Work::call("tasks__get_task", json!({"taskId": 1}), "T-1");
    let slowest = paced(&mut client, &get).take(2000).fold(0.0, f64::max);
    report.row(
        "Slowest of 2,000 `get_task`, two plugins spinning",
        Unit::Seconds,
        ShareAtMost(1.0),
        slowest,
        ("the limit", 0.02),
    );
}
