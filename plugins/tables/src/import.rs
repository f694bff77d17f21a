//! CSV in. The text is read twice rather than held as rows, to keep memory flat.

use csv::{Position, StringRecord};
use pegboard_sdk::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use crate::cell::{Kind, shown};
use crate::export::unguard;
use crate::sheet::Sheet;
use crate::table::{Column, List, MOST_COLUMNS};

const MOST_WARNINGS: usize = 20;

/// Appends the rows of a CSV text, all or none. A missing table is created, and a column whose
/// values are not all numbers, booleans or dates is text. A column `id` is imported as `csv_id`.
#[pegboard_sdk::tool(destructive = false, open_world = false)]
pub fn import_csv(
    table: &str,
    /// A header line and then rows, separated by commas, semicolons or tabs.
    csv: &str,
    /// The decimal mark, "." or ",", if numbers such as 1,234 are fractions.
    decimal: Option<String>,
    /// A task list's id, if not your default list.
    list: Option<String>,
) -> Result<Value> {
    let list = List::choose(list)?;
    let sheet = Sheet::read(csv)?;
    let decimal = match decimal.as_deref() {
        Some(".") => Some('.'),
        Some(",") => Some(','),
        Some(_) => bail!("give \".\" or \",\" as `decimal`"),
        // Semicolons are the custom where 1.234 means more than a thousand.
        None => (sheet.delimiter != b';').then_some('.'),
    };
    let mut warnings = Vec::new();
    let mut table = match list.find(table)? {
        Some(table) => table,
        None => list.create(table, infer(&sheet, decimal, &mut warnings)?)?,
    };
    let mut fields = Vec::new();
    for (from, name) in &sheet.header {
        let (to, kind) =
            table.field(column_name(name)).map_err(|it| it.context("in the header"))?;
        let repeated = fields.iter().any(|(_, other, _, _)| *other == to);
        ensure!(!repeated, "the header has `{name}` twice; remove one");
        fields.push((*from, to, kind, name));
    }

    let (before, mut last) = (table.count, None);
    for record in sheet.records() {
        let (record, mut row) = (record?, table.blank_row());
        for &(from, to, kind, name) in &fields {
            let field = sheet.field(&record, from);
            row[to] = kind.parse(unguard(field), decimal).map_err(|cause| {
                anyhow!(
                    "{}: column `{name}`: {} {cause}",
                    sheet.place(record.position()),
                    shown(field)
                )
            })?;
        }
        table.append(row).map_err(|it| it.context(sheet.place(record.position())))?;
        last = Some(record);
    }
    table.save()?;
    warnings.truncate(MOST_WARNINGS);
    if let Some(record) = last.filter(looks_like_totals) {
        let place = sheet.place(record.position());
        warnings.push(format!("{place} looks like totals; if it is, delete the last row"));
    }
    let mut reply = json!({"added": table.count - before, "columns": table.columns});
    if !warnings.is_empty() {
        reply["warnings"] = warnings.into();
    }
    Ok(reply)
}

/// What a column's values have shown about one of the types stricter than text.
#[derive(Default)]
struct Evidence {
    fitted: bool,
    /// The first value that did not fit, and why.
    misfit: Option<(Option<Position>, String)>,
}

fn infer(sheet: &Sheet, decimal: Option<char>, warnings: &mut Vec<String>) -> Result<Vec<Column>> {
    const KINDS: [Kind; 3] = [Kind::Number, Kind::Boolean, Kind::Date];
    ensure!(sheet.header.len() <= MOST_COLUMNS, "keep the CSV to {MOST_COLUMNS} columns");
    let mut seen = Vec::from_iter(sheet.header.iter().map(|_| <[Evidence; 3]>::default()));
    for record in sheet.records() {
        let record = record?;
        for (column, (at, _)) in seen.iter_mut().zip(&sheet.header) {
            let field = sheet.field(&record, *at);
            for (evidence, kind) in column.iter_mut().zip(KINDS) {
                match kind.parse(field, decimal) {
                    Ok(cell) => evidence.fitted |= !cell.is_null(),
                    Err(cause) if evidence.misfit.is_none() => {
                        let cause = format!("{} {cause}", shown(field));
                        evidence.misfit = Some((record.position().cloned(), cause));
                    }
                    Err(_) => {}
                }
            }
        }
    }
    let columns = sheet.header.iter().zip(seen).map(|((_, name), column)| {
        let kind = match column.into_iter().zip(KINDS).find(|(it, _)| it.fitted) {
            Some((Evidence { misfit: None, .. }, kind)) => kind,
            Some((Evidence { misfit: Some((position, cause)), .. }, _)) => {
                let place = sheet.place(position.as_ref());
                warnings.push(format!("column `{name}` is text because of {place}: {cause}"));
                Kind::Text
            }
            None => Kind::Text,
        };
        Column { name: column_name(name).to_owned(), kind }
    });
    Ok(columns.collect())
}

fn looks_like_totals(record: &StringRecord) -> bool {
    let label = record.iter().map(str::trim).find(|it| !it.is_empty()).unwrap_or_default();
    let label = label.trim_end_matches(':').to_lowercase();
    ["total", "totals", "grand total", "sum"].contains(&label.as_str())
}

/// A file's ids are data to keep, but the name belongs to the table's own.
fn column_name(header: &str) -> &str {
    if header == "id" { "csv_id" } else { header }
}
