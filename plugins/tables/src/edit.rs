//! The tools that change rows. They rely on the host to undo the writes of a call that fails.

use std::collections::BTreeSet;

use pegboard_sdk::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::filter::{Filter, Object};
use crate::table::{List, Row, Table, id_of};

/// Keeps the list of new ids within a reply.
const MOST_ROWS: usize = 2000;

/// Adds rows to a table, all or none, and returns their ids.
#[pegboard_sdk::tool(destructive = false, open_world = false)]
pub fn add_rows(
    table: &str,
    /// Objects of column to value. Dates are YYYY-MM-DD, and a column left out is empty.
    rows: Vec<Object>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    ensure!(rows.len() <= MOST_ROWS, "add up to {MOST_ROWS} rows at a time, or use import_csv");
    let mut table = List::choose(list)?.open(table)?;
    let mut ids = Vec::new();
    for (number, values) in (1..).zip(&rows) {
        let place = || format!("row {number}");
        let mut row = table.blank_row();
        for (at, cell) in cells(&table, values).with_context(place)? {
            row[at] = cell;
        }
        ids.push(table.append(row).with_context(place)?);
    }
    table.save()?;
    Ok(json!({"ids": ids}))
}

/// Sets cells in the rows chosen by either `ids` or `where`.
#[pegboard_sdk::tool(destructive, idempotent, open_world = false)]
pub fn update_rows(
    table: &str,
    ids: Option<Vec<u64>>,
    /// As in query_table, such as {"status": "open", "price": {"lt": 5}}.
    r#where: Option<Object>,
    /// Column to new value. Null empties a cell.
    set: Object,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    ensure!(!set.is_empty(), "`set` is empty; give a column and its new value");
    let table = List::choose(list)?.open(table)?;
    let cells = cells(&table, &set).context("in `set`")?;
    let updated = each_chosen(&table, ids, r#where, |mut row| {
        for (at, cell) in &cells {
            row[*at] = cell.clone();
        }
        table.write(&row).with_context(|| format!("the row with the id {}", id_of(&row)))
    })?;
    Ok(json!({"updated": updated}))
}

/// Deletes the rows chosen by either `ids` or `where`.
#[pegboard_sdk::tool(destructive, open_world = false)]
pub fn delete_rows(
    table: &str,
    ids: Option<Vec<u64>>,
    /// As in query_table, such as {"status": "open", "price": {"lt": 5}}.
    r#where: Option<Object>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let mut table = List::choose(list)?.open(table)?;
    let deleted = each_chosen(&table, ids, r#where, |row| table.remove(&row))?;
    table.count = table.count.saturating_sub(deleted);
    table.save()?;
    Ok(json!({"deleted": deleted}))
}

fn cells(table: &Table, values: &Object) -> Result<Vec<(usize, Value)>> {
    let cell = |(name, value): (&String, &Value)| {
        ensure!(name != "id", "the table assigns `id`; leave it out");
        let (at, kind) = table.field(name)?;
        Ok((at, kind.accept(value).with_context(|| format!("column `{name}`"))?))
    };
    values.iter().map(cell).collect()
}

fn each_chosen(
    table: &Table,
    ids: Option<Vec<u64>>,
    conditions: Option<Object>,
    mut change: impl FnMut(Row) -> Result<()>,
) -> Result<u64> {
    let filter = Filter::parse(table, conditions.as_ref())?;
    let step = |count, row: Result<Row>| change(row?).map(|()| count + 1);
    match (ids, filter.is_empty()) {
        (Some(ids), true) => {
            BTreeSet::from_iter(ids).into_iter().map(|id| table.row(id)).try_fold(0, step)
        }
        (None, false) => filter.rows(table, 0).try_fold(0, step),
        (Some(_), false) => bail!("give `ids` or `where`, not both"),
        (None, true) => {
            bail!("choose rows with `ids` or `where`; {{\"id\": {{\"gt\": 0}}}} matches every row")
        }
    }
}
