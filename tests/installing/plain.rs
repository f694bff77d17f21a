//! Components that know nothing of pegboard.

use std::fs;

use serde_json::{Value, json};
use wit_parser::{PackageMetadata, Resolve};

use super::*;
use crate::support::site::Site;

/// With its WIT comments in a section at the end, as `wit-docs-inject` adds them.
static GARDEN: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = guests::build("plain", "wasm32-wasip2");
    let mut resolve = Resolve::new();
    let wit = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/plain/wit");
    let package = resolve.push_dir(wit).unwrap().0;
    let docs = PackageMetadata::extract(&resolve, package).encode().unwrap();
    let escaped: String = docs.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let section =
        wat::parse_str(format!("(component (@custom \"package-docs\" \"{escaped}\"))")).unwrap();
    let path = built.with_file_name("garden.wasm");
    fs::write(&path, [&fs::read(built).unwrap(), &section[8..]].concat()).unwrap();
    path
});

fn plan() -> Value {
    json!({
        "spots": [{"distance": 3, "label": null}, {"distance": 255, "label": "é"}],
        "season": "autumn",
        "care": ["prune"],
        "plant": {"tag": "fern", "val": 4},
        "pair": ["日", 0.5],
        "yield": {"tag": "ok", "val": i64::MIN},
    })
}

#[test]
fn exported_functions_are_tools_with_their_types_and_comments() {
    let board = Pegboard::with(&entry("g", &GARDEN));
    let tools = board.client().tools();
    let tool = |name: &str| tools.iter().find(|it| it["name"] == name).expect(name);

    let greet = json!({"name": "g__greet", "description": "Greets a visitor.", "inputSchema": {
        "type": "object", "required": ["name"], "additionalProperties": false,
        "properties": {"name": {"type": "string"}, "times": {"type": "integer", "minimum": 0, "maximum": 255}}}});
    assert_eq!(*tool("g__greet"), greet);
    assert_eq!(tool("g__copy")["description"], "Gives the plan back.");
    let spot =
        &tool("g__copy")["inputSchema"]["properties"]["plan"]["properties"]["spots"]["items"];
    assert_eq!(spot["description"], "A place in the garden.");
    assert_eq!(spot["properties"]["distance"]["description"], "Metres from the gate.");
    assert_eq!(tool("g__status-of")["description"], "Calls `status-of`.");
    assert_mentions(board.plugin("g")["error"].as_str().unwrap(), &["hose", "resource"]);
}

#[test]
fn values_cross_in_both_directions() {
    let board = Pegboard::with(&entry("g", &GARDEN));
    let mut client = board.client();

    assert_eq!(
        client.text("g__greet", json!({"name": "Ada", "times": "2"})),
        "Hello, Ada!Hello, Ada!"
    );
    assert_eq!(client.result("g__copy", json!({"plan": plan()}))["structuredContent"], plan());
    assert_eq!(
        [client.text("g__name", json!({})), client.text("g__beds_name", json!({}))],
        ["the garden", "the beds"]
    );
    assert_eq!(client.text("g__bytes", json!({"count": 1 << 20})).len(), (2 << 20) + 1);
    assert_mentions(&client.error("g__bytes", json!({"count": 50 << 20})), &["too large"]);
    for (field, wrong, cause) in [
        ("pair", json!(vec![0; 1_100_001]), "more than 1100000 values"),
        (
            "spots",
            json!([{"distance": 256}]),
            "`plan.spots[0].distance` must be an integer from 0 to 255",
        ),
        ("plant", json!({"tag": "tree"}), "`plan.plant.tag` must be one of: moss, fern"),
        ("plant", json!({"tag": "moss", "val": 1}), "`plan.plant.val` must be left out"),
        ("pair", json!(["ab", 1]), "`plan.pair[0]` must be one character"),
        ("pair", json!(["a"]), "`plan.pair` must be an array of 2 items"),
    ] {
        let mut plan = plan();
        plan[field] = wrong;
        assert_mentions(&client.error("g__copy", json!({"plan": plan})), &[cause]);
    }
}

#[test]
fn it_gets_just_what_the_operator_grants() {
    let (site, board, folder) = (Site::start(None), Pegboard::new(), tempfile::tempdir().unwrap());
    let file = json!({"path": folder.path().join("note")});
    fs::write(folder.path().join("note"), "ferns").unwrap();
    let host = json!({"authority": format!("127.0.0.1:{}", site.port)});
    let said = board.run(&["plugin", "add", GARDEN.to_str().unwrap(), "--yes"]);
    assert_mentions(&said, &["a plain component", "added `garden`"]);
    let mut client = board.client();

    let grant = client.error("garden__status-of", host.clone()).lines().last().unwrap().to_owned();
    client.error("garden__read-file", file.clone());
    assert_eq!(client.text("garden__setting", json!({"name": "HOME"})), "[null,null]");
    assert_eq!(site.connections.load(std::sync::atomic::Ordering::Relaxed), 0);

    board.configure(&format!(
        "{}{grant}\nallow.read = [{:?}]\nconfig.UNITS = 'metric'",
        entry("garden", &GARDEN),
        folder.path()
    ));
    board.plugin("garden");

    assert_eq!(client.text("garden__status-of", host), "200");
    assert_eq!(client.text("garden__read-file", file), "ferns");
    assert_eq!(client.text("garden__setting", json!({"name": "UNITS"})), r#"["metric","metric"]"#);
}
