//! The benchmark's tools for hyper-mcp.

#[path = "../../../work.rs"]
mod work;

use extism_pdk::{FnResult, Json, plugin_fn};
use serde::Deserialize;
use serde_json::{Value, json};

const TOOLS: [(&str, &str); 3] = [
    ("echo", "Returns the text."),
    ("sha256", "Hashes the text."),
    ("grep", "Counts mail addresses."),
];

#[derive(Deserialize)]
struct Wrapped {
    request: Call,
}

#[derive(Deserialize)]
struct Call {
    name: String,
    arguments: Text,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

#[plugin_fn]
pub fn list_tools(_: ()) -> FnResult<Json<Value>> {
    let schema =
        json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let tools = TOOLS.map(|(name, description)| json!({"name": name, "description": description, "inputSchema": schema}));
    Ok(Json(json!({"tools": tools})))
}

#[plugin_fn]
pub fn call_tool(Json(Wrapped { request }): Json<Wrapped>) -> FnResult<Vec<u8>> {
    let Text { text } = request.arguments;
    let answer = match &*request.name {
        "sha256" => work::digest(&text),
        "grep" => work::count_addresses(&text),
        _ => text,
    };
    let mut result = br#"{"content":[{"type":"text","text":"#.to_vec();
    serde_json::to_writer(&mut result, &answer)?;
    result.extend(b"}]}");
    Ok(result)
}
