//! The tool that reads rows.

use pegboard_sdk::{Result, ensure};
use serde_json::{Value, json};

use crate::filter::{Filter, Object};
use crate::page::{Pager, Request};
use crate::summary::{Aggregate, Summary};
use crate::table::{List, Row, no_column};

/// Reads a page of a table's rows, or counts, sums and groups them.
#[pegboard_sdk::tool(read_only, open_world = false)]
#[allow(clippy::too_many_arguments, reason = "each is an argument of the tool")]
pub fn query_table(
    table: &str,
    /// Conditions that must all hold, such as {"status": "open", "price": {"gte": 5, "lt": 9}}.
    /// Operators: eq, ne, lt, lte, gt, gte, in, contains (ignores case). Null is an empty cell.
    r#where: Option<Object>,
    /// Columns or aggregates, such as ["-price", "name"]. A leading - means descending.
    sort: Option<Vec<String>>,
    /// The columns to show beside `id`, if not all.
    columns: Option<Vec<String>>,
    /// Rows in a page, up to 1000. Without it, a page has up to 100 rows and about 24 KB.
    limit: Option<usize>,
    /// The `nextCursor` of the previous page of the same query.
    cursor: Option<String>,
    /// Columns to group by. Each group is one row, with a `count` unless `aggregate` is given.
    group: Option<Vec<String>>,
    /// Such as [{"op": "count"}, {"op": "sum", "column": "price"}], for `count` and `sum_price`.
    aggregate: Option<Vec<Aggregate>>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let table = List::choose(list)?.open(table)?;
    let filter = Filter::parse(&table, r#where.as_ref())?;
    let (group, aggregate) = (group.unwrap_or_default(), aggregate.unwrap_or_default());
    let columns = columns.unwrap_or_default();
    let query = json!([table.number, r#where.unwrap_or_default(), group, aggregate]);
    let request = Request { sort, limit, default_limit: 100, cursor, query };

    let (pager, page, names) = if group.is_empty() && aggregate.is_empty() {
        let names = table.names();
        if let Some(unknown) = columns.iter().find(|it| !names.contains(it)) {
            return Err(no_column(unknown, &names).context("in `columns`"));
        }
        let pager = Pager::new(&names, 0..1, request)?;
        let page = pager.read(&table, &filter)?;
        (pager, page, names)
    } else {
        ensure!(columns.is_empty(), "`group` and `aggregate` choose the columns; drop `columns`");
        let summary = Summary::parse(&table, &group, &aggregate)?;
        let pager = Pager::new(&summary.names, 0..summary.group.len(), request)?;
        let page = pager.best(summary.run(filter.rows(&table, 0))?)?;
        (pager, page, summary.names)
    };

    let wanted = |name: &String| columns.is_empty() || name == "id" || columns.contains(name);
    let show = |row: &Row| {
        let cells = names.iter().zip(row).filter(|(name, _)| wanted(name));
        cells.map(|(name, cell)| (name.clone(), cell.clone())).collect()
    };
    Ok(pager.reply(page, show, |rows| json!({"rows": rows})))
}
