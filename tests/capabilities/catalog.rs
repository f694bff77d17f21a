use serde_json::{Value, json};

use super::{UNRULY, reconfigure, start, unruly};
use crate::support::{Client, entry};

#[test]
fn two_plugins_catalogs_merge_without_collisions() {
    let (board, mut client) = start("u", &(unruly("") + &entry("v", &UNRULY)));
    let mut listed = |method, section: &str, field: &str| -> Vec<Value> {
        let items = client.request(method, json!({}))["result"][section].take();
        items.as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    };
    assert_eq!(listed("prompts/list", "prompts", "name"), ["u__plan", "v__plan"]);
    assert_eq!(
        listed("resources/list", "resources", "uri")[2..],
        ["u+note://today", "v+note://today"]
    );
    assert_eq!(
        listed("resources/templates/list", "resourceTemplates", "uriTemplate")[2],
        "u+note://day/{day}"
    );

    let read = client.request("resources/read", json!({"uri": "v+note://day/monday"}));
    assert_eq!(
        read["result"]["contents"],
        json!([{"uri": "v+note://day/monday", "mimeType": "text/plain", "text": "plans for monday"}])
    );
    let read = client.request("resources/read", json!({"uri": "v+note://day/a%20rest"}));
    assert_eq!(read["result"]["contents"][0]["text"], "plans for a rest");
    assert_eq!(
        client.request("resources/read", json!({"uri": "v+note://none"}))["error"]["code"],
        -32002
    );
    let prompt =
        client.request("prompts/get", json!({"name": "u__plan", "arguments": {"day": "friday"}}));
    assert_eq!(prompt["result"]["messages"][0]["content"]["text"], "Plan friday");
    for reference in [
        json!({"type": "ref/prompt", "name": "u__plan"}),
        json!({"type": "ref/resource", "uri": "u+note://day/{day}"}),
    ] {
        let completed = client.request(
            "completion/complete",
            json!({"ref": reference, "argument": {"name": "day", "value": "m"}}),
        );
        assert_eq!(completed["result"]["completion"]["values"], json!(["monday"]));
    }
    for name in ["u__plan", "u__nothing", "plan"] {
        assert_eq!(client.request("prompts/get", json!({"name": name}))["error"]["code"], -32602);
    }

    let mut alone = Client::start(board.command(&["stdio", "--server", "u"])).initialized();
    let read = alone.request("resources/read", json!({"uri": "note://today"}));
    assert_eq!(read["result"]["contents"][0]["uri"], "note://today");
    assert!(
        alone.request("resources/read", json!({"uri": "pegboard://tasks"}))["error"].is_object()
    );

    reconfigure(&board, "u", &unruly(""));
    client.notification("prompts/list_changed");
    client.notification("resources/list_changed");
}
