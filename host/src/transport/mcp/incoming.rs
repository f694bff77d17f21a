//! Reads a client's message in one pass.

use std::borrow::Cow;

use rmcp::model::{ErrorData, JsonObject, ProtocolVersion, SubscriptionFilter};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{MAX_MESSAGE, Reply};
use crate::gateway::Level;
use crate::tool::{Abilities, Arguments, Members};

const MAX_BATCH: usize = 64;

pub enum Message {
    Request(Box<Request>),
    Cancelled(Id),
    /// Revision 2025-03-26 allows these.
    Batch(Vec<Message>),
    /// A response, with its result or its error.
    Answered(Id, Box<Result<Value, Value>>),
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
    pub meta: Option<Box<Meta>>,
    pub name: Option<String>,
    pub arguments: Option<Arguments>,
    pub uri: Option<String>,
    pub cursor: Option<String>,
    pub protocol_version: Option<ProtocolVersion>,
    pub client_info: Option<ClientInfo>,
    pub notifications: Option<Box<SubscriptionFilter>>,
    pub capabilities: Option<Abilities>,
    pub level: Option<Level>,
    pub request_state: Option<String>,
    pub input_responses: Option<Box<JsonObject>>,
    #[serde(rename = "ref")]
    pub reference: Option<Box<Value>>,
    pub argument: Option<Box<Value>>,
    pub context: Option<Box<Value>>,
    request_id: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Members")]
pub struct Meta {
    pub protocol_version: Option<ProtocolVersion>,
    pub client_info: Option<ClientInfo>,
    pub client_capabilities: Option<Abilities>,
    pub log_level: Option<Level>,
    pub progress_token: Option<Value>,
    /// Those that MCP does not define.
    pub others: Members,
}

impl TryFrom<Members> for Meta {
    type Error = serde_json::Error;

    fn try_from(mut members: Members) -> serde_json::Result<Self> {
        fn take<T: DeserializeOwned>(
            members: &mut Members,
            name: &str,
        ) -> serde_json::Result<Option<T>> {
            members.remove(name).map_or(Ok(None), |raw| serde_json::from_str(raw.get()))
        }
        Ok(Self {
            protocol_version: take(&mut members, "io.modelcontextprotocol/protocolVersion")?,
            client_info: take(&mut members, "io.modelcontextprotocol/clientInfo")?,
            client_capabilities: take(&mut members, "io.modelcontextprotocol/clientCapabilities")?,
            log_level: take(&mut members, "io.modelcontextprotocol/logLevel")?,
            progress_token: take(&mut members, "progressToken")?,
            others: members
                .into_iter()
                .filter(|(name, _)| !name.starts_with("io.modelcontextprotocol/"))
                .collect(),
        })
    }
}

#[derive(Deserialize)]
pub struct ClientInfo {
    #[serde(default)]
    pub name: String,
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
    error: Option<Value>,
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
        (None, Some(Some(id))) => {
            Message::Answered(id, Box::new(error.map_or(Ok(result.unwrap_or_default()), Err)))
        }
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
