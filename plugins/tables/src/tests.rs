//! The tools as a caller sees them. Each test's thread has its own storage.

use pegboard_sdk::{Result, storage};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{edit, export, manage};

const FRUIT: &str =
    "name,price,ripe,picked\nfig,2.5,true,2024-01-02\npear,-1,false,\nplum,,true,\n";

fn arg<T: DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

fn import(table: &str, csv: &str) -> Result<Value> {
    crate::import::import_csv(table, csv, None, None)
}

fn query(table: &str, it: Value) -> Result<Value> {
    crate::query::query_table(
        table,
        arg(&it["where"]),
        arg(&it["sort"]),
        arg(&it["columns"]),
        arg(&it["limit"]),
        arg(&it["cursor"]),
        arg(&it["group"]),
        arg(&it["aggregate"]),
        None,
    )
}

fn rows(table: &str) -> Value {
    query(table, json!({})).unwrap()["rows"].take()
}

fn ids(page: &Value) -> Vec<u64> {
    page["rows"].as_array().unwrap().iter().map(|row| arg(&row["id"])).collect()
}

fn error(result: Result<Value>) -> String {
    format!("{:#}", result.unwrap_err())
}

#[test]
fn a_table_is_created_filled_changed_and_deleted() -> Result<()> {
    let columns = json!([{"name": "name", "type": "text"}, {"name": "price", "type": "number"}]);
    let made = manage::create_table("fruit", arg(&columns), None)?;
    assert_eq!(made, json!({"table": "fruit", "columns": columns, "total": 0}));
    assert_eq!(manage::list_tables(None, None)?, json!({"tables": [made]}));
    assert_eq!(manage::list_tables(None, Some("in".into()))?, json!({"tables": []}));
    let new = json!([{"name": "fig", "price": 2.5}, {"name": "pear"}]);
    assert_eq!(edit::add_rows("fruit", arg(&new), None)?, json!({"ids": [1, 2]}));
    let (pear, set) = (json!({"name": "pear"}), json!({"price": -1}));
    let updated = edit::update_rows("fruit", None, arg(&pear), arg(&set), None)?;
    assert_eq!(updated, json!({"updated": 1}));
    assert_eq!(
        export::export_csv("fruit", None, None, None, None, None)?,
        json!({"csv": "\"name\",\"price\"\n\"fig\",2.5\n\"pear\",-1\n", "total": 2})
    );
    assert!(edit::delete_rows("fruit", None, arg(&json!({})), None).is_err());
    assert_eq!(edit::delete_rows("fruit", Some(vec![1, 1]), None, None)?, json!({"deleted": 1}));
    assert_eq!(
        query("fruit", json!({}))?,
        json!({"rows": [{"id": 2, "name": "pear", "price": -1}], "total": 1})
    );
    assert_eq!(import("fruit", "name,price\nplum,3")?, json!({"added": 1, "columns": columns}));
    assert_eq!(manage::delete_table("fruit", None)?, json!({"deleted": 2}));
    assert_eq!(storage::scan("", None).count(), 1);
    Ok(())
}

#[test]
fn filters_choose_rows() -> Result<()> {
    import("t", FRUIT)?;
    for (conditions, expected) in [
        (json!({"ripe": true}), vec![1, 3]),
        (json!({"price": null}), vec![3]),
        (json!({"price": {"ne": -1.0}}), vec![1, 3]),
        (json!({"price": {"gt": -1, "lte": 2.5}}), vec![1]),
        (json!({"picked": {"gte": "2024-01-02"}}), vec![1]),
        (json!({"name": {"contains": "P"}, "id": {"in": [3, 1]}}), vec![3]),
    ] {
        assert_eq!(ids(&query("t", json!({"where": conditions}))?), expected, "{conditions}");
    }
    Ok(())
}

#[test]
fn a_cursor_outlives_its_row_and_fits_only_its_query() -> Result<()> {
    import("t", "n,x\n1,a\n2,a\n,a\n2,a\n2,a\n")?;
    let first = query("t", json!({"sort": ["-n"], "limit": 2}))?;
    assert_eq!(ids(&first), [2, 4]);
    edit::delete_rows("t", Some(vec![4]), None, None)?;
    let rest = query("t", json!({"sort": ["-n"], "cursor": first["nextCursor"]}))?;
    assert_eq!((ids(&rest), rest.get("nextCursor")), (vec![5, 1, 3], None));
    assert!(query("t", json!({"cursor": first["nextCursor"]})).is_err());
    Ok(())
}

#[test]
fn long_rows_come_in_short_pages() -> Result<()> {
    import("t", &format!("a\n{}", format!("{}\n", "x".repeat(1000)).repeat(60)))?;
    let (mut seen, mut page) = (Vec::new(), json!({}));
    while seen.is_empty() || page["nextCursor"].is_string() {
        page = query("t", json!({"cursor": page["nextCursor"]}))?;
        assert!(page.to_string().len() < 24_000);
        seen.extend(ids(&page));
    }
    assert_eq!(seen, Vec::from_iter(1..=60));
    Ok(())
}

#[test]
fn aggregates_keep_integers_exact() -> Result<()> {
    import("t", "g,n\na,9007199254740993\na,2\nb,0.5\nb,1\nb,\n")?;
    let of = |op| json!({"op": op, "column": "n"});
    let all = json!([{"op": "count"}, of("sum"), of("min")]);
    assert_eq!(
        query("t", json!({"group": ["g"], "aggregate": all, "sort": ["-count"]}))?["rows"],
        json!([
            {"g": "b", "count": 3, "sum_n": 1.5, "min_n": 0.5},
            {"g": "a", "count": 2, "sum_n": 9007199254740995u64, "min_n": 2},
        ])
    );
    let page = query("t", json!({"where": {"g": "b"}, "aggregate": [of("avg"), of("max")]}))?;
    assert_eq!(page["rows"], json!([{"avg_n": 0.75, "max_n": 1}]));
    assert!(edit::add_rows("t", arg(&json!([{"n": 1e20}])), None).is_err());
    Ok(())
}

#[test]
fn untidy_files_give_the_same_rows() -> Result<()> {
    import("clean", FRUIT)?;
    for csv in [
        format!("\u{feff}{}", FRUIT.replace('\n', "\r\n\r\n")),
        format!("sep=|\n{}", FRUIT.replace(',', "|")),
        format!("\n,,,\n{}", FRUIT.replace('\n', ",\n")),
        FRUIT.replace(',', ";").replace('.', ","),
        FRUIT.replace(',', "\t"),
        FRUIT.replace("price", " price "),
        FRUIT.replace(",-", ",−"),
        FRUIT.replace(',', ", "),
    ] {
        import("t", &csv)?;
        assert_eq!(rows("t"), rows("clean"), "{csv}");
        manage::delete_table("t", None)?;
    }
    Ok(())
}

#[test]
fn doubtful_values_stay_text_or_are_refused() -> Result<()> {
    import("t", "id;a;b;c;d\n007;01/02/2024;1,234;1.234;99999999999999999999")?;
    assert_eq!(
        rows("t"),
        json!([{"id": 1, "csv_id": "007", "a": "01/02/2024", "b": "1,234", "c": "1.234",
            "d": "99999999999999999999"}])
    );
    import("fruit", FRUIT)?;
    for (csv, start) in [
        ("picked\r\n\r\n01/02/2024", "line 3: column `picked`: \"01/02/2024\" is not a calendar"),
        ("name;price\na;1,234", "line 2: column `price`: \"1,234\" may be thousands"),
        ("name,price\na,1,234", "line 2: a value has no column name"),
        ("name,price\n\"a,1\nb,2", "line 2: a quoted value does not end"),
    ] {
        assert_eq!(&error(import("fruit", csv))[..start.len()], start);
    }
    Ok(())
}

#[test]
fn exported_text_is_no_formula_and_reads_back() -> Result<()> {
    let columns = json!([{"name": "=a", "type": "text"}, {"name": "n", "type": "number"}]);
    manage::create_table("t", arg(&columns), None)?;
    let texts = ["=1+1", "'=1", " @x", "12", "'tis", "a\"\n;b", " "];
    edit::add_rows("t", arg(&texts.map(|it| json!({"=a": it, "n": -0.1})).into()), None)?;
    let csv: String = arg(&export::export_csv("t", None, None, None, None, None)?["csv"]);
    let fields = ["'=1+1", "''=1", "' @x", "'12", "'tis", "a\"\"\n;b", "' "];
    assert_eq!(
        csv,
        format!("\"'=a\",\"n\"\n{}", fields.map(|it| format!("\"{it}\",-0.1\n")).concat())
    );
    import("copy", &csv)?;
    assert_eq!(rows("copy"), rows("t"));
    Ok(())
}

#[test]
fn an_import_warns_of_mixed_columns_and_totals() -> Result<()> {
    assert_eq!(
        import("t", "name,n\nfig,n/a\nTotal,2")?["warnings"],
        json!([
            "column `n` is text because of line 2: \"n/a\" is not a plain number; write it like \
             -1234.5, without grouping or units",
            "line 3 looks like totals; if it is, delete the last row",
        ])
    );
    Ok(())
}
