//! Storage, nested calls, HTTP, files and tables, each beside the work that it builds on.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::json;

use crate::driver::Work;
use crate::hosts::{Guests, Pegboard, folder};
use crate::plugins::SHORT;
use crate::prose::Prose;
use crate::report::Target::{self, ShareAtMost};
use crate::report::{Report, Unit, median};
use crate::site::Site;

pub fn run(guests: &Guests, report: &mut Report) {
    let (board, site) = (Pegboard::with(&guests.component, 1), Site::start(None));
    let (notes, mut prose) = (folder(), Prose::new(4));
    for number in 0..1000 {
        let text: String = (0..40).map(|_| prose.task().1 + "\n").collect();
        fs::write(notes.path().join(format!("{number}.txt")), text).unwrap();
    }
    let entries = format!(
        "[plugins.u]\nsource = {:?}\nallow.tools = ['p0__echo']\n[plugins.fetch]\nallow.hosts = ['127.0.0.1:{}']\n[plugins.tables]\n[plugins.files]\nallow.read = [{:?}]\n",
        guests.unruly,
        site.port,
        notes.path()
    );
    board.append(&entries);
    let authority = format!("127.0.0.1:{}", site.port);
    board.append(&format!(
        "[plugins.bare]\nsource = {:?}\nallow.hosts = ['{authority}']\n",
        guests.plain
    ));

    let (mut ours, mut other) = (board.client(), board.client());
    let echo = Work::call("p0__echo", json!({"text": SHORT}), SHORT);
    let succeeding = |tool, arguments| Work::call(tool, arguments, r#""isError":false"#);
    for (table, thousands) in [("small", 1), ("medium", 10), ("large", 100)] {
        let csv: String =
            (0..1000).map(|row| format!("plant {row},{}.5,2027-01-02\n", row % 97)).collect();
        let import = succeeding(
            "tables__import_csv",
            json!({"table": table, "csv": format!("name,price,sown\n{csv}")}),
        );
        ours.latency(&import, thousands);
    }
    let page = |table| succeeding("tables__query_table", json!({"table": table}));
    let sum = |table| {
        succeeding(
            "tables__query_table",
            json!({"table": table, "aggregate": [{"op": "sum", "column": "price"}]}),
        )
    };
    let add = succeeding("tasks__add_task", json!({"title": SHORT}));
    let relay =
        Work::call("u__relay", json!({"tool": "p0__echo", "arguments": {"text": SHORT}}), SHORT);
    let read = succeeding("files__read", json!({"path": notes.path().join("0.txt")}));
    let rows = [
        ("`files__read` of 40 lines", read, "`echo`", &echo, Target::None, 500),
        (
            "Write a stored value",
            succeeding("u__increment", json!({})),
            "Adding a task",
            &add,
            ShareAtMost(1.2),
            200,
        ),
        (
            "Read a stored value",
            succeeding("u__count", json!({})),
            "`echo`",
            &echo,
            ShareAtMost(1.5),
            2000,
        ),
        ("Call another plugin", relay, "`echo`", &echo, ShareAtMost(2.0), 2000),
        (
            "`query_table`, first page of 100,000 rows",
            page("large"),
            "Of 1,000",
            &page("small"),
            ShareAtMost(3.0),
            100,
        ),
        (
            "`query_table`, sum of 100,000 rows",
            sum("large"),
            "Of 10,000",
            &sum("medium"),
            Target::None,
            3,
        ),
    ];
    for (name, work, peer, base, target, calls) in rows {
        report.compare(
            name,
            Unit::Seconds,
            target,
            || ours.latency(&work, calls),
            (peer, || other.latency(base, calls)),
        );
    }

    let search = Work::call(
        "files__search",
        json!({"path": notes.path(), "pattern": "[0-9]{4}"}),
        r#""matches":[]"#,
    );
    let grep = || {
        let began = Instant::now();
        Command::new("grep").args(["-rE", "[0-9]{4}"]).arg(notes.path()).output().unwrap();
        began.elapsed().as_secs_f64()
    };
    report.compare(
        "`files__search` of 1,000 such files",
        Unit::Seconds,
        Target::None,
        || ours.time(&search),
        ("`grep -r`", grep),
    );

    let (url, agent) = (site.url("/text"), ureq::agent());
    let get = Work::call("fetch__get", json!({"url": url}), "GET /text");
    let native = |_| {
        let began = Instant::now();
        agent.get(&url).call().unwrap().body_mut().read_to_string().unwrap();
        began.elapsed().as_secs_f64()
    };
    let native = ("ureq, keeping its connection", || median((0..1000).map(native).collect()));
    let bare = Work::call("bare__status-of", json!({"authority": authority}), "200");
    for (name, work, target) in [
        ("`fetch__get` on loopback", get, ShareAtMost(3.0)),
        (
            "The least that `wasi:http` allows: no headers, and only the status read",
            bare,
            Target::None,
        ),
    ] {
        report.compare(name, Unit::Seconds, target, || ours.latency(&work, 1000), native);
    }
}
