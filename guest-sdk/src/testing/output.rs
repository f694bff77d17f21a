//! What a test looks at.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Content, Context, Result};

/// The result of a call that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    /// As the tool returned them.
    pub parts: Vec<Content>,
}

impl Output {
    /// The text and JSON parts, with a line break between them.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Content::Text(text) | Content::Json(text) => Some(text.as_str()),
            Content::Image(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// Reads the first JSON part.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let json = self.parts.iter().find_map(|part| match part {
            Content::Json(json) => Some(json),
            _ => None,
        });
        Ok(serde_json::from_str(json.context("the result has no JSON part; read it with text()")?)?)
    }
}

/// A call that the plugin made with [`call_tool`](crate::call_tool).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// Such as `tasks__add_task`.
    pub tool: String,
    /// An object.
    pub arguments: Value,
}

/// A question that the plugin put with [`ask`](crate::ask).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Question {
    /// What the user reads.
    pub message: String,
    /// The JSON Schema of the answer.
    pub schema: Value,
}

/// A report that the plugin made with [`progress`](crate::progress).
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    /// How much is done.
    pub done: f64,
    /// How much there is, if that is known.
    pub total: Option<f64>,
    /// Empty if there was none.
    pub message: String,
}
