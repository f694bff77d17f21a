//! pegboard's own export: JSON Lines, as `docs/import.md` describes them.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use pegboard_store::{Item, ListId, TaskId};
use serde::Deserialize;

use super::Reading;
use super::line_format::{Line, VERSION};

#[derive(Deserialize)]
struct Header {
    r#type: String,
    #[serde(default)]
    version: serde_json::Value,
}

fn header(line: &str) -> Option<Header> {
    serde_json::from_str(line).ok().filter(|header: &Header| header.r#type == "pegboard")
}

pub fn starts_export(start: &str) -> bool {
    start.trim_start_matches('\u{feff}').trim_start().lines().next().and_then(header).is_some()
}

pub fn write(
    items: impl Iterator<Item = io::Result<Item>>,
    mut output: impl Write,
) -> io::Result<u64> {
    let mut tasks = 0;
    for item in items.chain([Ok(Item::End)]) {
        let line = Line::from(item?);
        tasks += u64::from(matches!(line, Line::Task(_)));
        serde_json::to_writer(&mut output, &line)?;
        output.write_all(b"\n")?;
    }
    output.flush().map(|()| tasks)
}

pub fn read(
    path: &Path,
    input: impl BufRead,
    list: Option<ListId>,
    ship: &mut dyn FnMut(Item) -> Result<()>,
    progress: &mut dyn FnMut(usize),
) -> Result<Reading> {
    let at = |number| format!("{}, line {number}", path.display());
    let (mut lines_of, mut links, mut last) =
        (HashMap::<TaskId, usize>::new(), Vec::new(), (0, false));
    for (line, number) in input.lines().zip(1..) {
        let parse = || {
            let line = line?;
            let line = line.trim_start_matches('\u{feff}').trim();
            if let Some(Header { version, .. }) = (last.0 == 0).then(|| header(line)).flatten() {
                ensure!(
                    version.as_u64().is_none_or(|it| it <= VERSION),
                    "the export has version {version}; upgrade pegboard"
                );
            }
            ensure!(
                !last.1 || line.is_empty(),
                "it comes after the export's last line; import each export alone"
            );
            let item = (!line.is_empty()).then(|| serde_json::from_str::<Line>(line)).transpose();
            let item = item.map_err(|error| {
                anyhow::anyhow!(
                    "{}; correct it, or export again",
                    error.to_string().replace("line 1 ", "")
                )
            })?;
            Ok(item.map(|line| Item::from(line).checked()).transpose()?)
        };
        let Some(mut item) = parse().with_context(|| at(number))? else { continue };
        last = (number, item == Item::End);
        match (&mut item, &list) {
            (Item::End, _) | (Item::List(_), Some(_)) => continue,
            (Item::Key(key), Some(list)) => key.list = list.clone(),
            (Item::Task(parcel), _) => {
                let head = &mut parcel.task.head;
                head.list = list.as_ref().unwrap_or(&head.list).clone();
                if let Some(earlier) = lines_of.insert(head.id, number) {
                    bail!("{}: {} is also on line {earlier}; remove one", at(number), head.id);
                }
                links.extend(
                    head.depends_on.iter().chain(&head.parent).map(|target| (number, *target)),
                );
                progress(lines_of.len());
            }
            _ => {}
        }
        ship(item)?;
    }
    ensure!(
        last.1,
        "{}: the export ends here, without its last line {{\"type\":\"end\"}}; copy or export it again",
        at(last.0)
    );
    if let Some((number, target)) =
        links.into_iter().find(|(_, target)| !lines_of.contains_key(target))
    {
        bail!("{}: it links to {target}, which is not in the file; remove the link", at(number));
    }
    Ok(Reading {
        format: "pegboard",
        tasks: lines_of.len() as u64,
        deleted: 0,
        notes: Vec::new(),
        list,
    })
}
