//! Another server behind pegboard and behind FastMCP's proxy, and what policy and audit cost.

use std::iter::repeat_n;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::driver::{Driver, Work};
use crate::hosts::{Guests, Pegboard};
use crate::plugins::{SHORT, prose};
use crate::report::Target::{self, ShareAtMost, TimesBetter};
use crate::report::{Report, Unit};

const FASTMCP: &str = "FastMCP";
const PATTERNS: usize = 100;

fn installed(name: &str) -> String {
    std::env::var(name).expect("start the benchmark with tests/bench/run")
}

fn everything(transport: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(installed("EVERYTHING")).arg(transport);
    command
}

fn fastmcp(entry: &Value) -> Driver {
    let mut command = Command::new(installed("PEERS_PYTHON"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/clients/servers/fastmcp_proxy.py"));
    command.arg(entry.to_string()).env("FASTMCP_LOG_LEVEL", "ERROR");
    Driver::start(command)
}

fn echo(prefix: &str, text: &str) -> Work {
    let answer = json!(format!("Echo: {text}")).to_string();
    Work::call(&format!("{prefix}echo"), json!({"message": text}), &answer)
}

pub fn beside_fastmcp(guests: &Guests, report: &mut Report) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut remote = everything("streamableHttp");
    let mut remote = remote
        .env("PORT", port.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert!(remote.try_wait().unwrap().is_none(), "server-everything has ended");
    }
    let (board, script, url) = (
        Pegboard::with(&guests.component, 0),
        installed("EVERYTHING"),
        format!("http://127.0.0.1:{port}/mcp"),
    );
    let path = std::env::var("PATH").unwrap();
    board.append(&format!("[servers.child]\ncommand = 'node'\nargs = [{script:?}]\nenv.PATH = {path:?}\n[servers.remote]\nurl = {url:?}\n"));

    let child = json!({"command": "node", "args": [script]});
    let (mut ours, mut direct) = (board.client(), Driver::start(everything("stdio")));
    let (mut theirs, mut theirs_remote) = (fastmcp(&child), fastmcp(&json!({"url": url})));
    let (short, long) = (echo("", SHORT), echo("", &prose(1 << 20)));
    let (our_short, our_long) = (echo("child__", SHORT), echo("child__", &prose(1 << 20)));
    // Node.js compiles what it runs often.
    for (driver, work) in [(&mut ours, &our_short), (&mut direct, &short), (&mut theirs, &short)] {
        driver.latency(work, 3000);
    }
    for (name, work, base, target, calls) in [
        ("`echo` of server-everything", &our_short, &short, TimesBetter(15.0), 300),
        ("The same, 1 MiB", &our_long, &long, Target::None, 5),
    ] {
        report.compare(
            name,
            Unit::Seconds,
            target,
            || ours.latency(work, calls),
            (FASTMCP, || theirs.latency(base, calls)),
        );
        report.compare(
            name,
            Unit::Seconds,
            Target::None,
            || ours.latency(work, calls),
            ("no proxy", || direct.latency(base, calls)),
        );
    }
    let their_rate = (FASTMCP, || theirs.rate(repeat_n(&short, 300), 16));
    report.compare(
        "`echo`, 16 in flight",
        Unit::PerSecond,
        Target::None,
        || ours.rate(repeat_n(&our_short, 5000), 16),
        their_rate,
    );

    let our_remote = echo("remote__", SHORT);
    let their_remote = (FASTMCP, || theirs_remote.latency(&short, 20));
    report.compare(
        "`echo`, with the server on HTTP",
        Unit::Seconds,
        Target::None,
        || ours.latency(&our_remote, 200),
        their_remote,
    );
    drop((ours, theirs, theirs_remote));

    let first_list = |start: &dyn Fn() -> Driver| {
        let began = Instant::now();
        let mut driver = start();
        driver.time(&Work::list("get-sum"));
        began.elapsed().as_secs_f64()
    };
    let cold = || {
        board.run(&["stop"]);
        let took = first_list(&|| board.client());
        board.run(&["stop"]);
        took
    };
    report.compare(
        "Launch to first list, no host",
        Unit::Seconds,
        Target::None,
        cold,
        (FASTMCP, || first_list(&|| fastmcp(&child))),
    );
    remote.kill().unwrap();
    remote.wait().unwrap();
}

pub fn policy(guests: &Guests, report: &mut Report) {
    // The one that matches comes last.
    let patterns = |last: &str| {
        json!(
            (1..PATTERNS)
                .map(|it| format!("*{it}__t*l_{it}"))
                .chain([last.to_owned()])
                .collect::<Vec<_>>()
        )
    };
    let (seen, denied) = (patterns("p0__*"), patterns("p0__grep"));
    let rules = format!(
        "[profiles.default]\nallowed_tools = {seen}\nauto_approve = {seen}\nauto_deny = {denied}\notherwise = 'ask'\n"
    );
    let [strict, open] =
        [&rules, "audit = false"].map(|it| Pegboard::under(it, &guests.component, 1));

    let (mut ours, mut other) = (strict.client(), open.client());
    let echo = Work::call("p0__echo", json!({"text": SHORT}), SHORT);
    let name = "A plugin's `echo`, with audit and 100 patterns in each list";
    report.compare(
        name,
        Unit::Seconds,
        ShareAtMost(1.1),
        || ours.latency(&echo, 20_000),
        ("neither", || other.latency(&echo, 20_000)),
    );
    let base = ("neither", || other.rate(repeat_n(&echo, 100_000), 16));
    report.compare(
        "The same, 16 in flight",
        Unit::PerSecond,
        Target::None,
        || ours.rate(repeat_n(&echo, 100_000), 16),
        base,
    );
}
