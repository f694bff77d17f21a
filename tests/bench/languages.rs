//! Python and JavaScript plugins, beside a Rust one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Instant;

use serde_json::json;

use crate::driver::Work;
use crate::hosts::{Guests, Pegboard, folder};
use crate::plugins::{SHORT, launched, paced, prose};
use crate::report::Target::{self, ShareAtMost};
use crate::report::{Report, Unit};

/// The fixtures, built as an author would.
static COMPONENTS: LazyLock<[(&str, PathBuf); 2]> = LazyLock::new(|| {
    let board = Pegboard(folder());
    [("Python", "python", "plugin.py"), ("JavaScript", "js", "plugin.js")].map(
        |(name, language, file)| {
            let project = board.0.path().join(language);
            let fixture =
                Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(language);
            board.run(&["plugin", "new", project.to_str().unwrap(), "--lang", language]);
            fs::copy(fixture.join(file), project.join(file)).unwrap();
            let built =
                String::from_utf8(board.run(&["plugin", "build", project.to_str().unwrap()]))
                    .unwrap();
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(language).with_extension("wasm");
            fs::rename(built.trim(), &kept).unwrap();
            (name, kept)
        },
    )
});

const SUPPLIES: &str =
    "config.url = 'https://api.example'\ncredentials.'api.example'.Authorization = 'none'\n";

fn echo(key: &str, text: &str) -> Work {
    Work::call(&format!("{key}__echo"), json!({"text": text}), &json!(text).to_string())
}

pub fn calls(guests: &Guests, report: &mut Report) {
    let (components, rust) = (&*COMPONENTS, Pegboard::with(&guests.component, 1));
    for (name, component) in components {
        let board = Pegboard::with(&guests.component, 0);
        board.append(&format!("[plugins.p0]\nsource = {component:?}\n{SUPPLIES}"));
        let (mut ours, mut theirs) = (board.client(), rust.client());
        for (size, text, calls, target) in [
            ("32 bytes", SHORT, 5000, ShareAtMost(5.0)),
            ("16 KiB of prose", &prose(16 << 10), 100, Target::None),
        ] {
            let work = echo("p0", text);
            let beside = ("Rust", || theirs.latency(&work, calls));
            report.compare(
                &format!("{name}: `echo`, {size}"),
                Unit::Seconds,
                target,
                || ours.latency(&work, calls),
                beside,
            );
        }
        drop((ours, theirs));

        let (list, work) = (Work::list("echo"), echo("p0", SHORT));
        for (host, stops) in [("host running", false), ("no host", true)] {
            let launch = |board: &Pegboard| {
                if stops {
                    board.run(&["stop"]);
                }
                launched(|| board.client(), &[&list, &work])
            };
            let row = format!("{name}: launch to first result, {host}");
            report.compare(
                &row,
                Unit::Seconds,
                ShareAtMost(5.0),
                || launch(&board),
                ("Rust", || launch(&rust)),
            );
        }
    }
}

pub fn compiling(guests: &Guests, report: &mut Report) {
    for (name, component) in &*COMPONENTS {
        let board = Pegboard::with(&guests.component, 1);
        let (mut client, work) = (board.client(), echo("p0", SHORT));
        let spread = |times: &mut dyn Iterator<Item = f64>| {
            let mut times: Vec<_> = times.collect();
            times.sort_by(f64::total_cmp);
            [times[times.len() / 2], times[times.len() * 99 / 100], times[times.len() - 1]]
        };
        let at_rest = spread(&mut paced(&mut client, &work).take(5000));

        let (config, began) = (board.0.path().join("pegboard.toml"), Instant::now());
        let entry = format!("[plugins.large]\nsource = {component:?}\n{SUPPLIES}");
        fs::write(&config, fs::read_to_string(&config).unwrap() + &entry).unwrap();
        let mut first_call = board.command(&["call", "large__echo", r#"{"text": ""}"#]);
        let meanwhile = std::thread::scope(|scope| {
            let loading = scope.spawn(|| {
                board.settle();
                assert!(first_call.stdout(Stdio::null()).status().unwrap().success());
            });
            spread(&mut paced(&mut client, &work).take_while(|_| !loading.is_finished()))
        });

        let took = began.elapsed().as_secs_f64();
        for (index, which) in ["median", "99th percentile", "slowest"].into_iter().enumerate() {
            let row =
                format!("A Rust `echo` while the {name} plugin compiles ({took:.0} s): {which}");
            report.row(
                &row,
                Unit::Seconds,
                Target::None,
                meanwhile[index],
                ("at rest", at_rest[index]),
            );
        }
    }
}
