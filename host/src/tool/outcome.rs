use std::collections::BTreeMap;

use rmcp::model::ContentBlock;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// A JSON object whose values stay the text that they came as.
pub type Members = BTreeMap<String, Box<RawValue>>;

pub fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("it is plain JSON")
}

/// A tool's result. Unlike rmcp's, it keeps JSON as text, so that it is never parsed into a tree.
#[derive(Debug)]
pub struct Outcome {
    pub parts: Vec<Part>,
    pub is_error: bool,
    /// Another server's result, which takes the place of `parts` and is passed on as it is.
    pub relayed: Option<Members>,
}

#[derive(Debug)]
pub enum Part {
    Text(String),
    Json(JsonText),
    Block(Box<ContentBlock>),
}

/// Valid JSON on one line, which can be copied into a message as it is.
#[derive(Debug)]
pub struct JsonText(String);

impl JsonText {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Part {
    pub fn json(text: String) -> serde_json::Result<Self> {
        serde_json::from_str::<IgnoredAny>(&text)?;
        Ok(Self::Json(JsonText(on_one_line(text))))
    }
}

/// In valid JSON line ends are only ever whitespace, and on stdio they would end the message.
pub fn on_one_line(json: String) -> String {
    let has_line_end = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
    if has_line_end { json.replace(['\n', '\r'], " ") } else { json }
}

impl Outcome {
    pub fn of(value: &impl Serialize) -> Self {
        match serde_json::to_string(value) {
            Ok(json) => Self::success(vec![Part::Json(JsonText(json))]),
            Err(error) => Self::error(error.to_string()),
        }
    }

    pub fn success(parts: Vec<Part>) -> Self {
        Self { parts, is_error: false, relayed: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(message.into())], is_error: true, relayed: None }
    }

    pub fn relayed(result: Members) -> Self {
        let is_error = result.get("isError").is_some_and(|it| it.get() == "true");
        Self { parts: Vec::new(), is_error, relayed: Some(result) }
    }

    /// Its parts that are text, a line each.
    pub fn text(&self) -> String {
        let blocks = self.relayed_blocks();
        let own = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(&**text),
            Part::Json(json) => Some(json.as_str()),
            Part::Block(_) => None,
        });
        own.chain(blocks.iter().filter_map(|block| block["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Its parts as MCP's content blocks.
    pub fn blocks(&self) -> Vec<Value> {
        let own = self.parts.iter().map(|part| match part {
            Part::Text(text) | Part::Json(JsonText(text)) => json!({"type": "text", "text": text}),
            Part::Block(block) => json!(block),
        });
        own.chain(self.relayed_blocks()).collect()
    }

    fn relayed_blocks(&self) -> Vec<Value> {
        let content = self.relayed.as_ref().and_then(|result| result.get("content"));
        content.and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default()
    }

    /// The first JSON object among the parts.
    pub fn structured(&self) -> Option<&str> {
        self.parts.iter().find_map(|part| match part {
            Part::Json(JsonText(json)) if json.trim_start().starts_with('{') => Some(&**json),
            _ => None,
        })
    }
}
