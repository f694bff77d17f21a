//! Writes the host's messages. Each is one line of JSON, without its line end.

use rmcp::model::{ContentBlock, ErrorCode, ErrorData, JsonObject, ProtocolVersion};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Id;
use crate::tool::{Members, Outcome, Part, raw};

/// What each result of revision 2026-07-28 ends with.
const STATELESS_FIELDS: &str = concat!(
    r#","resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{"name":"pegboard","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""}}"#,
);

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub struct Reply {
    pub json: Vec<u8>,
    pub error: Option<ErrorCode>,
}

impl Reply {
    pub fn result(id: &Id, result: &impl Serialize) -> Self {
        Self::write(Some(id), "result", 0, |line| line.value(result))
    }

    /// `result` is an object.
    pub fn object(id: &Id, mut result: Value, version: &ProtocolVersion) -> Self {
        if let Some(members) = result.as_object_mut().filter(|_| !version.has_initialize()) {
            members.entry("resultType").or_insert("complete".into());
            if let Value::Object(meta) = members.entry("_meta").or_insert(json!({})) {
                meta.entry(SERVER_INFO)
                    .or_insert(json!({"name": "pegboard", "version": crate::VERSION}));
            }
        }
        Self::result(id, &result)
    }

    /// A result that a client may cache. It depends on the caller's rights, whatever its source says.
    pub fn private(id: &Id, mut result: JsonObject, version: &ProtocolVersion) -> Self {
        if !version.has_initialize() {
            result.entry("ttlMs").or_insert(0.into());
            result.insert("cacheScope".to_owned(), "private".into());
        }
        Self::object(id, result.into(), version)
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

    pub fn outcome(id: &Id, mut outcome: Outcome, version: &ProtocolVersion) -> Self {
        if let Some(result) = outcome.relayed.take() {
            return Self::relayed(id, result, version);
        }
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

    /// Changed only where the client's revision would reject it.
    fn relayed(id: &Id, mut result: Members, version: &ProtocolVersion) -> Self {
        if version.has_initialize() {
            result
                .retain(|name, value| name != "structuredContent" || value.get().starts_with('{'));
        } else {
            result.insert("resultType".to_owned(), raw(&"complete"));
        }
        if *version < ProtocolVersion::V_2025_06_18
            && let Some(content) = result.get_mut("content")
            && let Ok(mut blocks) = serde_json::from_str::<Vec<Value>>(content.get())
        {
            let is_unknown = |block: &Value| {
                ContentBlock::deserialize(block).is_ok_and(|it| !is_known_to(&it, version))
            };
            if blocks.iter().any(is_unknown) {
                for block in blocks.iter_mut().filter(|it| is_unknown(it)) {
                    *block = json!({"type": "text", "text": block.to_string()});
                }
                *content = raw(&blocks);
            }
        }
        let size = result.values().map(|it| it.get().len()).sum();
        Self::write(Some(id), "result", size, |line| line.value(&result))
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
