//! What a source needs from the client before it can go on: a form, or a model's completion.
//!
//! The request ends with the question, and comes again with the answer. The transport turns that
//! into whatever the client's era has, and `upstream` into whatever the server's has.

use std::collections::BTreeMap;

use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Arguments;

pub enum Step<T> {
    Done(T),
    Asks(Box<Question>),
}

impl<T> Step<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Done(result) => Step::Done(change(result)),
            Self::Asks(question) => Step::Asks(question),
        }
    }
}

#[derive(Default)]
pub struct Question {
    /// MCP's `inputRequests`: for each name, a method and its parameters.
    pub requests: JsonObject,
    /// These two go with the answer into the next call.
    pub state: Option<String>,
    pub arguments: Arguments,
    pub held: Option<Held>,
}

/// The source is still working on the request.
pub struct Held {
    /// Ends that work, unless it is disarmed because the answer will follow.
    pub give_up: DropGuard,
    /// The source no longer needs the answer.
    pub moot: CancellationToken,
}

pub struct Answer {
    pub state: Option<String>,
    /// By the request's name, the client's result or its JSON-RPC error.
    pub responses: BTreeMap<String, Result<Value, Value>>,
}

/// Which questions a client can answer. Roots are not among them: some servers replace the folders
/// that the operator gave them with a client's roots.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Declared")]
pub struct Abilities {
    pub forms: bool,
    urls: bool,
    sampling: bool,
    sampling_tools: bool,
}

#[derive(Deserialize)]
struct Declared {
    #[serde(default)]
    elicitation: Value,
    #[serde(default)]
    sampling: Value,
}

impl From<Declared> for Abilities {
    /// An empty `elicitation` means forms.
    fn from(Declared { elicitation, sampling }: Declared) -> Self {
        let urls = elicitation.get("url").is_some();
        Self {
            forms: elicitation.is_object() && (elicitation.get("form").is_some() || !urls),
            urls,
            sampling: sampling.is_object(),
            sampling_tools: sampling.get("tools").is_some(),
        }
    }
}

impl Abilities {
    /// For a connection that clients of any kind may come to use.
    pub const USUAL: Self =
        Self { forms: true, urls: false, sampling: true, sampling_tools: false };

    pub fn or(self, other: Self) -> Self {
        Self {
            forms: self.forms || other.forms,
            urls: self.urls || other.urls,
            sampling: self.sampling || other.sampling,
            sampling_tools: self.sampling_tools || other.sampling_tools,
        }
    }

    pub fn can_answer(self, request: &Value) -> bool {
        match (request["method"].as_str(), &request["params"]) {
            (Some("elicitation/create"), params) if params["mode"] == "url" => self.urls,
            (Some("elicitation/create"), _) => self.forms,
            (Some("sampling/createMessage"), params) if params.get("tools").is_some() => {
                self.sampling_tools
            }
            (Some("sampling/createMessage"), _) => self.sampling,
            _ => false,
        }
    }

    /// As a client's capabilities.
    pub fn declare(self) -> Value {
        let mut declared = json!({});
        if self.forms {
            declared["elicitation"]["form"] = json!({});
        }
        if self.urls {
            declared["elicitation"]["url"] = json!({});
        }
        if self.sampling {
            declared["sampling"] =
                if self.sampling_tools { json!({"tools": {}}) } else { json!({}) };
        }
        declared
    }
}

/// The JSON-RPC error for a request that the client has not declared itself able to answer.
pub fn unanswerable(request: &Value) -> Value {
    let method = request["method"].as_str().unwrap_or_default();
    let message = format!("this client cannot answer `{method:.100}`; use one that supports it");
    json!({"code": rmcp::model::ErrorCode::METHOD_NOT_FOUND, "message": message})
}
