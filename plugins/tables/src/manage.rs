//! The tools for whole tables.

use pegboard_sdk::Result;
use serde_json::{Value, json};

use crate::page::REPLY_BYTES;
use crate::table::{Column, List, Table};

/// Lists the tables of a task list, with their columns and row counts.
#[pegboard_sdk::tool(read_only, open_world = false)]
pub fn list_tables(
    /// The `nextCursor` of the previous page.
    cursor: Option<String>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let (mut tables, mut bytes, mut last) = (Vec::new(), 0, String::new());
    for table in List::choose(list)?.tables(cursor.as_deref()) {
        let table = table?;
        let entry = describe(&table);
        bytes += entry.to_string().len() + 1;
        if bytes > REPLY_BYTES && !tables.is_empty() {
            return Ok(json!({"tables": tables, "nextCursor": last, "note": crate::page::MORE}));
        }
        tables.push(entry);
        last = table.name;
    }
    Ok(json!({"tables": tables}))
}

/// Creates an empty table, shared by all who may see the task list. Rows get an `id` automatically.
#[pegboard_sdk::tool(destructive = false, open_world = false)]
pub fn create_table(
    table: &str,
    columns: Vec<Column>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let table = List::choose(list)?.create(table, columns)?;
    table.save()?;
    Ok(describe(&table))
}

/// Deletes a table and all of its rows for good.
#[pegboard_sdk::tool(destructive, open_world = false)]
pub fn delete_table(
    table: &str,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let table = List::choose(list)?.open(table)?;
    let count = table.count;
    table.delete()?;
    Ok(json!({"deleted": count}))
}

fn describe(table: &Table) -> Value {
    json!({"table": table.name, "columns": table.columns, "total": table.count})
}
