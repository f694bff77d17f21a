//! CSV out.
//!
//! Invariant: a spreadsheet and `import_csv` both read exported text as text. Text that either
//! would take for something else gets a leading apostrophe, which [`unguard`] removes.

use pegboard_sdk::Result;
use serde_json::{Value, json};

use crate::cell::Kind;
use crate::filter::{Filter, Object};
use crate::page::{MOST_ROWS, Pager, Request};
use crate::table::List;

/// Returns a table's rows as CSV, without their ids, in pages that each start with the header.
/// Text that looks like a formula or another type gets a leading ', which import_csv removes.
#[pegboard_sdk::tool(read_only, open_world = false)]
pub fn export_csv(
    table: &str,
    /// As in query_table, such as {"status": "open", "price": {"lt": 5}}.
    r#where: Option<Object>,
    /// Such as ["-price", "name"]. A leading - means descending.
    sort: Option<Vec<String>>,
    /// Rows in a page, up to 1000. Without it, a page has up to about 24 KB.
    limit: Option<usize>,
    /// The `nextCursor` of the previous page of the same export.
    cursor: Option<String>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let table = List::choose(list)?.open(table)?;
    let filter = Filter::parse(&table, r#where.as_ref())?;
    let query = json!([table.number, r#where.unwrap_or_default()]);
    let request = Request { sort, limit, default_limit: MOST_ROWS, cursor, query };
    let pager = Pager::new(&table.names(), 0..1, request)?;
    let header = Vec::from_iter(table.columns.iter().map(|it| quoted(&it.name))).join(",");
    let line = |row: &Vec<Value>| {
        let fields = table.columns.iter().zip(&row[1..]).map(|(column, cell)| match cell {
            Value::Null => String::new(),
            Value::String(text) if column.kind == Kind::Text => quoted(text),
            Value::String(date) => date.clone(),
            other => other.to_string(),
        });
        Value::from(Vec::from_iter(fields).join(",") + "\n")
    };
    Ok(pager.reply(pager.read(&table, &filter)?, line, |lines| {
        let lines: String = lines.iter().filter_map(Value::as_str).collect();
        json!({"csv": format!("{header}\n{lines}")})
    }))
}

pub fn unguard(field: &str) -> &str {
    field.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(field)
}

/// Always quoted, so that a semicolon or tab in the text does not start a new cell.
fn quoted(text: &str) -> String {
    let guard = if needs_guard(text) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

fn needs_guard(text: &str) -> bool {
    // Text that already looks guarded needs a guard too, or import would shorten it.
    let text = text.trim_start_matches('\'');
    let typed = |kind: &Kind| kind.parse(text, Some('.')).is_ok();
    text.starts_with(['\t', '\r', '\n'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || !text.is_empty() && [Kind::Number, Kind::Boolean, Kind::Date].iter().any(typed)
}
