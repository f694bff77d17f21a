//! Every tool of the shipped plugins. They have no peer, so each is set against itself on a tenth of
//! the input.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::driver::Work;
use crate::hosts::{Guests, Pegboard, folder};
use crate::plugins::prose;
use crate::report::{Report, Unit, median};
use crate::scale::LINEAR;
use crate::site::Site;

const ROUNDS: usize = 7;

/// In an order that leaves things as it found them. `scale` is 10 or 1.
fn calls(scale: usize, dir: &Path, site: &Site) -> Vec<(&'static str, &'static str, Value)> {
    let text = prose((1 << 20) * scale / 10);
    let numbered: String =
        text.lines().enumerate().map(|(number, line)| format!("{number} {line}\n")).collect();
    let (file, many) = (dir.join(format!("{scale}.txt")), dir.join(scale.to_string()));
    fs::create_dir(&many).unwrap();
    (0..100 * scale)
        .for_each(|number| fs::write(many.join(number.to_string()), prose(4096)).unwrap());
    let csv: String =
        (0..1000 * scale).map(|row| format!("plant {row},{}.5,2027-01-02\n", row % 97)).collect();
    let rows: Vec<_> =
        (0..200 * scale).map(|row| json!({"name": format!("seed {row}"), "price": row})).collect();
    let columns: Vec<_> =
        (0..10 * scale).map(|it| json!({"name": format!("c{it}"), "type": "text"})).collect();
    let dear = json!({"price": {"gte": 50}});
    vec![
        ("text__hash", "1 MiB", json!({"text": text})),
        ("text__diff", "1 MiB", json!({"old": numbered, "new": numbered.replace("00 ", "00! ")})),
        (
            "text__regex",
            "1 MiB",
            json!({"text": text, "pattern": r"(\d+) lines", "replacement": "$1 rows"}),
        ),
        ("text__encode", "1 MiB", json!({"text": text})),
        ("text__decode", "1 MiB", json!({"text": data_encoding::BASE64.encode(text.as_bytes())})),
        ("files__write", "1 MiB", json!({"path": file, "content": text})),
        ("files__edit", "1 MiB", json!({"path": file, "old": "menu", "new": "bill", "all": true})),
        ("files__read", "1 MiB", json!({"path": file, "limit": 2 << 20})),
        ("files__list", "1,000 files", json!({"path": many})),
        ("files__search", "1,000 files", json!({"path": many, "pattern": "[0-9]{4}"})),
        (
            "fetch__get",
            "1 MiB of HTML",
            json!({"url": site.url(&format!("/paragraphs/{}", 2000 * scale))}),
        ),
        (
            "fetch__request",
            "1 MiB each way",
            json!({"method": "POST", "url": site.url("/"), "body": text}),
        ),
        (
            "tables__import_csv",
            "10,000 rows",
            json!({"table": "t", "csv": format!("name,price,sown\n{csv}")}),
        ),
        ("tables__add_rows", "2,000 rows", json!({"table": "t", "rows": rows})),
        (
            "tables__query_table",
            "sorting 12,000 rows",
            json!({"table": "t", "sort": ["-price", "name"]}),
        ),
        ("tables__export_csv", "1,000 rows", json!({"table": "t", "limit": 100 * scale})),
        (
            "tables__update_rows",
            "half of 12,000 rows",
            json!({"table": "t", "where": dear, "set": {"name": "dear"}}),
        ),
        ("tables__delete_rows", "half of 12,000 rows", json!({"table": "t", "where": dear})),
        ("tables__list_tables", "with 5,000 rows", json!({})),
        ("tables__delete_table", "5,000 rows", json!({"table": "t"})),
        ("tables__create_table", "100 columns", json!({"table": "wide", "columns": columns})),
        ("tables__delete_table", "100 columns", json!({"table": "wide"})),
    ]
}

pub fn run(guests: &Guests, report: &mut Report) {
    let (board, site, dir) = (Pegboard::with(&guests.component, 0), Site::start(None), folder());
    board.append(&format!(
        "[plugins.tables]\n[plugins.fetch]\nallow.hosts = ['127.0.0.1:{}']\n[plugins.files]\nallow.write = [{:?}]\n",
        site.port,
        dir.path()
    ));
    let (mut client, sides) =
        (board.client(), [10, 1].map(|scale| calls(scale, dir.path(), &site)));
    let mut time = |(tool, _, arguments): &(&str, &str, Value)| {
        client.time(&Work::call(tool, arguments.clone(), r#""isError":false"#))
    };
    let rounds: Vec<[Vec<f64>; 2]> = (0..ROUNDS)
        .map(|_| sides.each_ref().map(|calls| calls.iter().map(&mut time).collect()))
        .collect();
    for (index, (tool, size, _)) in sides[0].iter().enumerate() {
        let [large, small] =
            [0, 1].map(|side| median(rounds.iter().map(|it| it[side][index]).collect()));
        report.row(
            &format!("`{tool}`, {size}"),
            Unit::Seconds,
            LINEAR,
            large,
            ("a tenth of the input", small),
        );
    }
}
