//! Writes the host's messages. Each is one line of JSON, without its line end.

use rmcp::model::{ContentBlock, ErrorCode, ErrorData, ProtocolVersion};
use serde::Serialize;
use serde_json::{Value, json};

use super::Id;
use crate::tool::{Outcome, Part};

/// What each result of revision 2026-07-28 ends with.
const STATELESS_FIELDS: &str = concat!(
    r#","resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"pegboard","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}}"#,
);

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub struct Reply {
    pub json: Vec<u8>,
    pub error: Option<ErrorCode>,
}

impl Reply {
    pub fn result(id: &Id, result: &impl Serialize) -> Self {
        Self::write(Some(id), "result", 0, |line| line.value(result))
    }

    pub fn object(id: &Id, mut result: Value, version: &ProtocolVersion) -> Self {
        if !version.has_initialize() {
            result["resultType"] = "complete".into();
        }
        Self::result(id, &result)
    }

    pub fn error(id: Option<&Id>, error: &ErrorData) -> Self {
        Self { error: Some(error.code), ..Self::write(id, "error", 0, |line| line.value(error)) }
    }

    /// A result whose one field is an array, given as JSON.
    pub fn list(id: &Id, field: &str, items: &[u8], version: &ProtocolVersion) -> Self {
        Self::write(Some(id), "result", items.len(), |line| {
            line.raw("{").value(&field).raw(":").raw(items);
            if !version.has_initialize() {
                line.raw(r#","ttlMs":0,"cacheScope":"private""#).raw(STATELESS_FIELDS);
            }
            line.raw("}")
        })
    }

    pub fn outcome(id: &Id, outcome: &Outcome, version: &ProtocolVersion) -> Self {
        Self::write(Some(id), "result", 0, |line| {
            line.raw(r#"{"content":["#);
            for (index, part) in outcome.parts.iter().enumerate() {
                line.raw(if index == 0 { "" } else { "," });
                match part {
                    Part::Text(text) => line.text_block(text),
                    Part::Json(json) => line.text_block(json.as_str()),
                    Part::Block(block) if is_known_to(block, version) => line.value(block),
                    Part::Block(block) => line.text_block(&json!(block).to_string()),
                };
            }
            line.raw(if outcome.is_error { r#"],"isError":true"# } else { r#"],"isError":false"# });
            if let Some(object) = outcome.structured() {
                line.raw(r#","structuredContent":"#).raw(object);
            }
            line.raw(if version.has_initialize() { "" } else { STATELESS_FIELDS }).raw("}")
        })
    }

    /// Tells a client that the host ended its subscription on purpose.
    pub fn subscription_ended(id: &Id) -> Self {
        Self::write(Some(id), "result", 0, |line| {
            line.raw(r#"{"resultType":"complete","_meta":{"#)
                .value(&SUBSCRIPTION_ID)
                .raw(":")
                .raw(id.as_json())
                .raw("}}")
        })
    }

    fn write(
        id: Option<&Id>,
        field: &str,
        size: usize,
        body: impl FnOnce(&mut Line) -> &mut Line,
    ) -> Self {
        let mut line = Line(Vec::with_capacity(size + 512));
        line.raw(r#"{"jsonrpc":"2.0","#);
        if let Some(id) = id {
            line.raw(r#""id":"#).raw(id.as_json()).raw(",");
        }
        body(line.raw("\"").raw(field).raw("\":")).raw("}");
        Self { json: line.0, error: None }
    }
}

pub fn notification(method: &str, mut params: Value, subscription: Option<&Id>) -> Vec<u8> {
    if let Some(id) = subscription {
        params["_meta"][SUBSCRIPTION_ID] = serde_json::from_str(id.as_json()).unwrap_or_default();
    }
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
        .to_string()
        .into()
}

/// A client rejects a whole result for one block that its revision lacks.
fn is_known_to(block: &ContentBlock, version: &ProtocolVersion) -> bool {
    match block {
        ContentBlock::Audio(_) => *version >= ProtocolVersion::V_2025_03_26,
        ContentBlock::ResourceLink(_) => *version >= ProtocolVersion::V_2025_06_18,
        _ => true,
    }
}

struct Line(Vec<u8>);

impl Line {
    fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(json.as_ref());
        self
    }

    fn value(&mut self, value: &impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.0, value).expect("protocol types are plain JSON");
        self
    }

    fn text_block(&mut self, text: &str) -> &mut Self {
        json_escape_simd::escape_into(text, &mut self.raw(r#"{"type":"text","text":"#).0);
        self.raw("}")
    }
}
