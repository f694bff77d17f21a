use rmcp::model::{ContentBlock, JsonObject};
use serde::Serialize;
use serde::de::IgnoredAny;

/// A tool's result. Unlike rmcp's, it keeps JSON as text, so that it is never parsed into a tree.
#[derive(Debug)]
pub struct Outcome {
    pub parts: Vec<Part>,
    pub is_error: bool,
    /// Where it can be put to the user, this takes the place of the error in `parts`.
    pub question: Option<Box<Question>>,
}

#[derive(Debug)]
pub struct Question {
    pub message: String,
    pub schema: JsonObject,
    /// These two go with the answer into the next call.
    pub state: String,
    pub arguments: super::Arguments,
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
        // In valid JSON these are only ever whitespace, and on stdio they would end the message.
        let has_line_end = memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
        Ok(Self::Json(JsonText(if has_line_end { text.replace(['\n', '\r'], " ") } else { text })))
    }
}

impl Outcome {
    pub fn of(value: &impl Serialize) -> Self {
        match serde_json::to_string(value) {
            Ok(json) => Self::success(vec![Part::Json(JsonText(json))]),
            Err(error) => Self::error(error.to_string()),
        }
    }

    pub fn success(parts: Vec<Part>) -> Self {
        Self { parts, is_error: false, question: None }
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(message.into())], is_error: true, question: None }
    }

    /// The first JSON object among the parts.
    pub fn structured(&self) -> Option<&str> {
        self.parts.iter().find_map(|part| match part {
            Part::Json(JsonText(json)) if json.trim_start().starts_with('{') => Some(&**json),
            _ => None,
        })
    }
}
