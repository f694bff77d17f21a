//! `tables` and the stand-up example. `fetch` and `files` are with their capabilities.

use serde_json::json;

use super::start;
use crate::support::{Pegboard, assert_mentions, entry, guests};

#[test]
fn shipped_plugins_are_off_until_enabled() {
    let board = Pegboard::new();
    assert_mentions(&board.fail(&["call", "tables__list_tables"]), &["plugin enable tables"]);
    board.run(&["plugin", "enable", "tables"]);
    board.plugin("tables");
    assert_eq!(board.run(&["call", "tables__list_tables"]), "{\"tables\":[]}\n");
}

#[test]
fn tables_are_typed_atomic_and_shared_within_a_list() {
    let (board, mut client) = start("tables", "[lists.garden]\n[plugins.tables]");
    assert_eq!(board.plugin("tables")["error"], json!(null));
    let columns = json!([{"name": "name", "type": "text"}, {"name": "price", "type": "number"}]);
    client.text("tables__create_table", json!({"table": "fruit", "columns": columns}));
    let rows = json!([{"name": "=1+1", "price": 0.1}, {"name": "pear", "price": 3}]);
    client.text("tables__add_rows", json!({"table": "fruit", "rows": rows}));
    let mistyped = json!({"table": "fruit", "rows": [{"name": "fig"}, {"price": "much"}]});
    assert_mentions(&client.error("tables__add_rows", mistyped), &["price"]);
    client.text(
        "tables__import_csv",
        json!({"table": "fruit", "csv": "\u{feff}name;price\r\nplum;2,5\r\n"}),
    );
    client.text(
        "tables__update_rows",
        json!({"table": "fruit", "where": {"name": "pear"}, "set": {"price": 4}}),
    );

    let mut other = board.client();
    let page = other.result(
        "tables__query_table",
        json!({"table": "fruit", "where": {"price": {"gt": 1}}, "sort": ["-price"]}),
    );
    assert_eq!(
        page["structuredContent"]["rows"],
        json!([{"id": 2, "name": "pear", "price": 4}, {"id": 3, "name": "plum", "price": 2.5}])
    );
    let totals = json!([{"op": "count"}, {"op": "sum", "column": "price"}]);
    let summed = other.result(
        "tables__query_table",
        json!({"table": "fruit", "where": {"price": {"gt": 1}}, "aggregate": totals}),
    );
    assert_eq!(summed["structuredContent"]["rows"], json!([{"count": 2, "sum_price": 6.5}]));
    let grouped = other.result(
        "tables__query_table",
        json!({"table": "fruit", "where": {"name": "pear"}, "group": ["name"]}),
    );
    assert_eq!(grouped["structuredContent"]["rows"], json!([{"name": "pear", "count": 1}]));
    other.text("tables__delete_rows", json!({"table": "fruit", "where": {"price": {"gt": 1}}}));
    let exported = other.result("tables__export_csv", json!({"table": "fruit"}));
    assert_eq!(exported["structuredContent"]["csv"], "\"name\",\"price\"\n\"'=1+1\",0.1\n");
    assert_eq!(other.text("tables__list_tables", json!({"list": "garden"})), "{\"tables\":[]}");
    assert_mentions(&other.error("tables__list_tables", json!({"list": "nowhere"})), &["nowhere"]);
}

#[test]
fn the_example_reports_on_tasks() {
    let config = entry("standup", &guests::build("pegboard-standup", "wasm32-wasip2"));
    let (_board, mut client) = start("standup", &(config + "allow.tools = ['tasks__list_tasks']"));
    client.queue("Weed", json!({}));
    let report = client.text("standup__report", json!({}));
    assert_mentions(&report, &["## Ready next (1)\n- T-1 Weed"]);
    let read = client.request("resources/read", json!({"uri": "standup+standup://inbox"}));
    assert_eq!(read["result"]["contents"][0]["text"], report);
}
