//! Many plugins, tools and clients, each beside a tenth as many.

use std::fs;
use std::time::Instant;

use serde_json::json;

use crate::driver::{Driver, Work, peak_memory};
use crate::hosts::{Guests, Pegboard};
use crate::plugins::{SHORT, launched};
use crate::report::Target::ShareAtMost;
use crate::report::{Report, Target, Unit};

/// Ten times the job, with room for the machine's noise.
pub const LINEAR: Target = ShareAtMost(13.0);

fn compare<T>(
    report: &mut Report,
    row: &str,
    [large, small]: &mut [T; 2],
    measure: impl Fn(&mut T) -> f64,
) {
    report.compare(
        row,
        Unit::Seconds,
        LINEAR,
        || measure(large),
        ("a tenth as many", || measure(small)),
    );
}

/// A plain component with this many functions, each of which gives its argument back.
fn component(board: &Pegboard, tools: usize) -> std::path::PathBuf {
    let exports: String = (0..tools).map(|number| {
        format!(r#"(func (export "t{number}") (param "value" u32) (result u32) (canon lift (core func $i "same")))"#)
    }).collect();
    let module = r#"(core module $m (func (export "same") (param i32) (result i32) local.get 0)) (core instance $i (instantiate $m))"#;
    let path = board.0.path().join("many.wasm");
    fs::write(&path, wat::parse_str(format!("(component {module} {exports})")).unwrap()).unwrap();
    path
}

/// From saving the config until every client has heard of it.
fn reload(board: &Pegboard, clients: &mut [Driver]) -> f64 {
    let path = board.0.path().join("pegboard.toml");
    let (text, off) = (fs::read_to_string(&path).unwrap(), "[plugins.p0]\nenabled = false\n");
    let toggled = if text.contains(off) {
        text.replace(off, "[plugins.p0]\n")
    } else {
        text.replace("[plugins.p0]\n", off)
    };
    let began = Instant::now();
    fs::write(&path, toggled).unwrap();
    clients.iter_mut().for_each(|client| client.await_line("tools/list_changed"));
    began.elapsed().as_secs_f64()
}

pub fn run(guests: &Guests, report: &mut Report) {
    let plugins = [100, 10].map(|copies| Pegboard::with(&guests.sampler, copies));
    let tools = [1000, 100].map(|count| {
        let board = Pegboard::with(&guests.component, 0);
        board.append(&format!("[plugins.p0]\nsource = {:?}\n", component(&board, count)));
        board
    });
    for (name, boards, call) in [
        ("100 plugins", plugins, Work::call("p9__echo", json!({"text": SHORT}), SHORT)),
        ("1,000 tools", tools, Work::call("p0__t99", json!({"value": 12345}), "12345")),
    ] {
        let list = Work::list("inputSchema");
        compare(
            report,
            &format!("{name}: launch to first list, no host"),
            &mut boards.each_ref(),
            |board| {
                board.run(&["stop"]);
                launched(|| board.client(), &[&list])
            },
        );
        let mut sides = boards.each_ref().map(|board| (board, [board.client()]));
        compare(report, &format!("{name}: `tools/list`"), &mut sides, |(_, [client])| {
            client.latency(&list, 50)
        });
        compare(report, &format!("{name}: a call"), &mut sides, |(_, [client])| {
            client.latency(&call, 500)
        });
        compare(
            report,
            &format!("{name}: from a save to `list_changed`"),
            &mut sides,
            |(board, clients)| reload(board, clients),
        );
    }

    let (echo, list) = (Work::call("p0__echo", json!({"text": SHORT}), SHORT), Work::list("echo"));
    let mut crowds = [500, 50].map(|count| {
        let board = Pegboard::with(&guests.component, 1);
        let mut clients: Vec<_> = (0..count).map(|_| board.client()).collect();
        clients.iter_mut().for_each(|client| _ = client.time(&list));
        (board, clients)
    });
    compare(report, "500 clients: one of them calls", &mut crowds, |(_, clients)| {
        clients[0].latency(&echo, 500)
    });
    compare(report, "500 clients: each calls once", &mut crowds, |(_, clients)| {
        clients.iter_mut().map(|client| client.time(&echo)).sum()
    });
    compare(
        report,
        "500 clients: from a save to the last `list_changed`",
        &mut crowds,
        |(board, clients)| reload(board, clients),
    );
    let [large, small] = crowds.each_ref().map(|(board, _)| peak_memory(board.pid()));
    report.row(
        "500 clients: peak memory of the host",
        Unit::Bytes,
        LINEAR,
        large,
        ("a tenth as many", small),
    );
}
