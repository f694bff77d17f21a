//! Reads a client's message in one pass.

use std::borrow::Cow;

use rmcp::model::{ErrorData, ProtocolVersion, SubscriptionFilter};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{MAX_MESSAGE, Reply};
use crate::tool::Arguments;

const MAX_BATCH: usize = 64;

pub enum Message {
    Request(Box<Request>),
    Cancelled(Id),
    /// Revision 2025-03-26 allows these.
    Batch(Vec<Message>),
    /// A response. An error counts as a null result.
    Answered(Id, Value),
    /// Another notification.
    Ignored,
    Invalid(Reply),
    NotJson,
}

pub struct Request {
    pub id: Id,
    pub method: String,
    pub params: Params,
}

/// A request's id as the client wrote it, so that any number or string comes back unchanged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Id(Box<str>);

impl Id {
    fn from_raw(raw: &RawValue) -> Option<Self> {
        raw.get()
            .starts_with(|it: char| matches!(it, '"' | '-' | '0'..='9'))
            .then(|| Self(raw.get().into()))
    }

    pub fn as_json(&self) -> &str {
        &self.0
    }
}

/// The parameters of every method together, since they may arrive before the method's name.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object of parameters")]
pub struct Params {
    #[serde(rename = "_meta")]
    pub meta: Option<Meta>,
    pub name: Option<String>,
    pub arguments: Option<Arguments>,
    pub uri: Option<String>,
    pub cursor: Option<String>,
    pub protocol_version: Option<ProtocolVersion>,
    pub client_info: Option<ClientInfo>,
    pub notifications: Option<SubscriptionFilter>,
    pub capabilities: Option<Capabilities>,
    pub request_state: Option<String>,
    pub input_responses: Option<Box<Value>>,
    #[serde(rename = "ref")]
    pub reference: Option<Box<Value>>,
    pub argument: Option<Box<Value>>,
    pub context: Option<Box<Value>>,
    request_id: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
pub struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub protocol_version: Option<ProtocolVersion>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    pub client_info: Option<ClientInfo>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub client_capabilities: Option<Capabilities>,
    #[serde(rename = "progressToken")]
    pub progress_token: Option<Value>,
}

#[derive(Deserialize)]
pub struct ClientInfo {
    #[serde(default)]
    pub name: String,
}

#[derive(Deserialize)]
pub struct Capabilities {
    elicitation: Option<Box<Value>>,
}

impl Capabilities {
    /// An empty `elicitation` means forms.
    pub fn has_forms(&self) -> bool {
        let modes = self.elicitation.as_ref().and_then(|it| it.as_object());
        modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
    }
}

impl Request {
    /// The version that the request names for itself, as 2026-07-28 requests do.
    pub fn own_version(&self) -> Option<&ProtocolVersion> {
        self.params.meta.as_ref()?.protocol_version.as_ref()
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Cow<'a, str>,
    #[serde(default, borrow, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    method: Option<String>,
    params: Option<Params>,
    result: Option<Value>,
    error: Option<IgnoredAny>,
}

/// As little as it takes to answer a message that is wrong.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
}

/// Tells `null` from absent.
fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(input).map(Some)
}

pub fn parse(bytes: &[u8]) -> Message {
    let Ok(text) = simdutf8::basic::from_utf8(bytes) else { return Message::NotJson };
    let text = text.trim_start_matches('\u{feff}').trim_ascii();
    if !text.starts_with('[') {
        return parse_one(text);
    }
    match serde_json::from_str::<Vec<&RawValue>>(text) {
        Ok(batch) if (1..=MAX_BATCH).contains(&batch.len()) => {
            Message::Batch(batch.iter().map(|it| parse_one(it.get())).collect())
        }
        Ok(_) => invalid(None, format!("a batch has 1 to {MAX_BATCH} messages")),
        Err(_) => Message::NotJson,
    }
}

fn parse_one(text: &str) -> Message {
    let Envelope { jsonrpc, id, method, params, result, error } = match serde_json::from_str(text) {
        Ok(envelope) => envelope,
        Err(error) => return diagnose(text, &error),
    };
    let params = params.unwrap_or_default();
    match (method, id.map(Id::from_raw)) {
        (_, id) if jsonrpc != "2.0" => invalid(id.flatten(), "`jsonrpc` must be \"2.0\""),
        (Some(method), Some(Some(id))) => {
            Message::Request(Box::new(Request { id, method, params }))
        }
        (Some(_), Some(None)) => invalid(None, "`id` must be a string or a number"),
        (Some(method), None) if method == "notifications/cancelled" => params
            .request_id
            .as_deref()
            .and_then(Id::from_raw)
            .map_or(Message::Ignored, Message::Cancelled),
        (None, id) if result.is_none() && error.is_none() => {
            invalid(id.flatten(), "`method` is missing")
        }
        (None, Some(Some(id))) => Message::Answered(id, result.unwrap_or_default()),
        _ => Message::Ignored,
    }
}

fn diagnose(text: &str, error: &serde_json::Error) -> Message {
    if serde_json::from_str::<IgnoredAny>(text).is_err() {
        return Message::NotJson;
    }
    let Ok(Outline { jsonrpc, id, method }) = serde_json::from_str(text) else {
        return invalid(None, "a message is a JSON-RPC 2.0 object");
    };
    let is_string = |raw: Option<&RawValue>| raw.is_some_and(|it| it.get().starts_with('"'));
    let message = format!("{:.300}", error.to_string());
    match id.and_then(Id::from_raw) {
        id if !is_string(jsonrpc) || !is_string(method) => invalid(id, message),
        Some(id) => {
            Message::Invalid(Reply::error(Some(&id), &ErrorData::invalid_params(message, None)))
        }
        None => Message::Ignored,
    }
}

/// The answer to a message past the limit, given what could be kept of its top level.
pub fn too_large(outline: &[u8]) -> Message {
    let id = serde_json::from_slice::<Outline>(outline).ok().and_then(|it| Id::from_raw(it.id?));
    invalid(id, too_large_message())
}

pub fn too_large_message() -> String {
    format!("the message is too large; the limit is {} MiB", MAX_MESSAGE >> 20)
}

fn invalid(id: Option<Id>, message: impl Into<Cow<'static, str>>) -> Message {
    Message::Invalid(Reply::error(id.as_ref(), &ErrorData::invalid_request(message, None)))
}
