//! One JSON-RPC conversation with a server, over a child's pipes or HTTP.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use rmcp::model::{ErrorData, JsonObject};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast, mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::handshake::Dialect;
use super::questions::{Asking, Strays};
use super::remote::Remote;
use crate::gateway::{Era, Level};
use crate::lines::MAX_MESSAGE;
use crate::tool::{Members, on_one_line};

/// Of one request, or of a link's resources. Past this they are dropped.
const MAX_UNREAD_NOTICES: usize = 1024;

pub struct Link {
    pub wire: Wire,
    /// Set by the handshake.
    pub dialect: OnceLock<Dialect>,
    pub table: Mutex<Table>,
    pub closed: CancellationToken,
    pub lists_changed: Notify,
    /// The URIs of resources that have changed.
    pub updates: broadcast::Sender<String>,
}

pub enum Wire {
    /// Lines for its stdin, and what tells that it has read the first.
    Child(mpsc::Sender<String>, CancellationToken),
    Remote(Arc<Remote>),
}

#[derive(Default)]
pub struct Table {
    last_id: u64,
    pub waiting: BTreeMap<u64, Waiting>,
    pub strays: Strays,
    /// Questions whose call has ended, and which may have been for one that has not.
    pub adrift: Vec<Asking>,
    pub log_level: Option<Level>,
    /// How many subscribers each URI has.
    pub watched: HashMap<String, usize>,
    cause: Option<Failure>,
}

pub struct Waiting {
    /// Whose request it is. `None` for the host's own.
    pub seat: Option<u64>,
    pub notices: mpsc::Sender<Notice>,
    reply: oneshot::Sender<Result<Members, Failure>>,
    pub asking: Option<Asking>,
}

pub enum Notice {
    Progress(Value),
    Log(Value),
    /// A request of the server's: its id, and its method and parameters.
    Asks(Value, Value),
    Acknowledged(Value),
}

#[derive(Clone)]
pub enum Failure {
    /// The server's own.
    Error(ErrorData),
    /// It has forgotten the session, and so did not run the request.
    Forgotten,
    /// An HTTP status that says that the request was not taken.
    Rejected(String),
    NotSent(String),
    /// The request may have run.
    Lost(String),
}

impl Failure {
    pub fn words(&self) -> String {
        match self {
            Self::Error(error) => {
                format!("it answered with the error {}: {:.500}", error.code.0, error.message)
            }
            Self::Forgotten => "it keeps forgetting the session".to_owned(),
            Self::Rejected(why) | Self::NotSent(why) | Self::Lost(why) => why.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: &'static str,
    /// Of its parameters, as JSON without the braces.
    pub members: String,
    /// For the header `Mcp-Name`.
    pub name: Option<&'a str>,
    pub headers: HeaderMap,
}

impl Request<'_> {
    pub fn new(method: &'static str, params: &Value) -> Self {
        let object = params.to_string();
        let members =
            object.strip_prefix('{').and_then(|it| it.strip_suffix('}')).unwrap_or_default();
        Self { method, members: members.to_owned(), name: None, headers: HeaderMap::new() }
    }
}

/// A request that was sent. Dropping it cancels it.
pub struct Pending {
    pub link: Arc<Link>,
    pub id: u64,
    pub notices: mpsc::Receiver<Notice>,
    pub reply: oneshot::Receiver<Result<Members, Failure>>,
    exchange: Option<AbortOnDropHandle<()>>,
}

#[derive(Deserialize)]
struct Incoming {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    result: Option<Members>,
    error: Option<ErrorData>,
}

/// As little as it takes to fail the request whose reply cannot be read.
#[derive(Deserialize)]
struct Outline {
    id: u64,
    method: Option<Value>,
}

impl Link {
    pub fn new(wire: Wire) -> Arc<Self> {
        let (dialect, table, closed, lists_changed) = Default::default();
        let updates = broadcast::Sender::new(MAX_UNREAD_NOTICES);
        Arc::new(Self { wire, dialect, table, closed, lists_changed, updates })
    }

    pub fn era(&self) -> Option<Era> {
        self.dialect.get().map(|it| it.era)
    }

    /// `meta` is given the request's id.
    pub fn send(
        self: &Arc<Self>,
        request: &Request,
        era: Era,
        seat: Option<u64>,
        meta: impl FnOnce(u64) -> Members,
    ) -> Pending {
        let ((notify, notices), (answer, reply)) =
            (mpsc::channel(MAX_UNREAD_NOTICES), oneshot::channel());
        let mut table = self.table.lock();
        table.last_id += 1;
        let mut pending =
            Pending { link: self.clone(), id: table.last_id, notices, reply, exchange: None };
        if let Some(cause) = &table.cause {
            let _ = answer.send(Err(Failure::NotSent(cause.words())));
            drop(table);
            return pending;
        }
        table
            .waiting
            .insert(pending.id, Waiting { seat, notices: notify, reply: answer, asking: None });
        drop(table);

        let (Request { method, members, .. }, id) = (request, pending.id);
        let mut message =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{members}"#);
        let meta = meta(id);
        if !meta.is_empty() {
            let meta = serde_json::to_string(&meta).expect("it is JSON already");
            message.extend([if members.is_empty() { "" } else { "," }, r#""_meta":"#, &meta]);
        }
        message += "}}";
        match &self.wire {
            Wire::Child(lines, _) => {
                if lines.try_send(message).is_err() {
                    self.settle(id, Err(Failure::NotSent("it is not reading its input".into())));
                }
            }
            Wire::Remote(remote) => {
                pending.exchange = Some(remote.exchange(self.clone(), id, request, era, message))
            }
        }
        pending
    }

    /// Sends a notification or a response. The result is ready once that is ahead of later messages.
    pub fn tell(&self, mut message: Value) -> impl Future<Output = ()> + use<> {
        message["jsonrpc"] = "2.0".into();
        let posting = match &self.wire {
            Wire::Child(lines, _) => lines.try_send(message.to_string()).ok().and(None),
            Wire::Remote(remote) => Some(remote.tell(message.to_string())),
        };
        futures_util::FutureExt::map(futures_util::future::OptionFuture::from(posting), drop)
    }

    /// `within` is the request on whose HTTP response it came. Says whether it was a message.
    pub fn receive(&self, text: String, within: Option<u64>) -> bool {
        let text = on_one_line(text);
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if let Ok(batch) = serde_json::from_str::<Vec<&RawValue>>(text) {
            return batch
                .iter()
                .fold(false, |any, message| self.receive_one(message.get(), within) | any);
        }
        self.receive_one(text, within)
    }

    fn receive_one(&self, text: &str, within: Option<u64>) -> bool {
        let Incoming { id, method, params, result, error } = match serde_json::from_str(text) {
            Ok(message) if text.starts_with('{') => message,
            _ => {
                return text.contains("\"jsonrpc\"")
                    && self.fail_outline(text.as_bytes(), "its reply is not valid JSON-RPC");
            }
        };
        match (method, id, error.map(|it| Err(Failure::Error(it))).or(result.map(Ok))) {
            (Some(method), Some(id), _) => {
                self.on_request(id, json!({"method": method, "params": params}), within)
            }
            (Some(method), None, _) => self.on_notification(&method, params, within),
            (None, id, Some(outcome)) => {
                let id = id.and_then(|id| id.as_u64().or_else(|| id.as_str()?.parse().ok()));
                // A server that cannot parse a request has no id to answer with.
                let only = || self.table.lock().only_request().filter(|_| outcome.is_err());
                if let Some(id) = id.or(within).or_else(only) {
                    self.settle(id, outcome);
                }
            }
            _ => {
                return text.contains("\"jsonrpc\"")
                    && self.fail_outline(text.as_bytes(), "its reply has no result");
            }
        }
        true
    }

    pub fn receive_too_large(&self, outline: &[u8]) -> bool {
        self.fail_outline(
            outline,
            &format!("its reply is larger than the limit of {} MiB", MAX_MESSAGE >> 20),
        )
    }

    fn fail_outline(&self, message: &[u8], why: &str) -> bool {
        let Ok(Outline { id, method: None }) = serde_json::from_slice(message) else {
            return false;
        };
        self.settle(id, Err(Failure::Lost(why.to_owned())));
        true
    }

    fn on_notification(&self, method: &str, params: Value, within: Option<u64>) {
        let mut table = self.table.lock();
        let (id, notice) = match method.trim_start_matches("notifications/") {
            "progress" => (params["progressToken"].as_u64(), Notice::Progress(params)),
            "message" => (within.or_else(|| table.sole_caller()), Notice::Log(params)),
            "subscriptions/acknowledged" => (
                within.or(params["_meta"]["io.modelcontextprotocol/subscriptionId"].as_u64()),
                Notice::Acknowledged(params),
            ),
            "tools/list_changed" | "prompts/list_changed" | "resources/list_changed" => {
                return self.lists_changed.notify_one();
            }
            "resources/updated" => {
                return drop(params["uri"].as_str().map(|uri| self.updates.send(uri.to_owned())));
            }
            "cancelled" => return table.withdraw_question(&params["requestId"]),
            _ => return,
        };
        if let Some(waiting) = id.and_then(|id| table.waiting.get(&id)) {
            let _ = waiting.notices.try_send(notice);
        }
    }

    pub fn settle(&self, id: u64, outcome: Result<Members, Failure>) {
        let mut table = self.table.lock();
        if let Some(waiting) = table.waiting.remove(&id) {
            table.set_adrift(waiting.asking);
            let _ = waiting.reply.send(outcome);
        }
    }

    pub fn awaits(&self, id: u64) -> bool {
        self.table.lock().waiting.contains_key(&id)
    }

    /// Whether a caller is waiting for the server, as opposed to the server for a caller.
    pub fn is_busy(&self) -> bool {
        self.table.lock().waiting.values().any(|it| it.seat.is_some() && it.asking.is_none())
    }

    /// The first cause stays.
    pub fn close(&self, cause: Failure) {
        let mut table = self.table.lock();
        let words = table.cause.get_or_insert(cause).words();
        for waiting in std::mem::take(&mut table.waiting).into_values() {
            let _ = waiting.reply.send(Err(Failure::Lost(words.clone())));
        }
        table.adrift.clear();
        drop(table);
        self.closed.cancel();
    }

    pub fn cause(&self) -> Option<Failure> {
        self.table.lock().cause.clone()
    }
}

impl Pending {
    pub async fn result(&mut self) -> Result<Members, Failure> {
        (&mut self.reply)
            .await
            .unwrap_or_else(|_| Err(Failure::Lost("the host is stopping".into())))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        while let Ok(notice) = self.notices.try_recv() {
            if let Notice::Asks(id, _) = notice {
                self.link.give_no_answer(id);
            }
        }
        let mut table = self.link.table.lock();
        let Some(waiting) = table.waiting.remove(&self.id) else {
            // A response that is read to its end leaves its connection fit for the next request.
            return self.exchange.take().map_or((), |exchange| drop(exchange.detach()));
        };
        waiting.seat.inspect(|seat| table.strays.note(*seat, Instant::now()));
        drop(table);
        // Without a session, closing the response is what cancels.
        if self.link.era().is_some_and(|era| era == Era::Sessions || self.exchange.is_none()) {
            drop(self.link.tell(
                json!({"method": "notifications/cancelled", "params": {"requestId": self.id}}),
            ));
        }
    }
}

/// Valid JSON can still be nested too deeply, or hold half a surrogate pair.
pub fn parsed(members: &Members) -> Result<JsonObject, Failure> {
    let unreadable = |error| Failure::Lost(format!("its reply cannot be read ({error})"));
    let parse = |raw: &RawValue| serde_json::from_str(raw.get()).map_err(unreadable);
    members.iter().map(|(name, raw)| Ok((name.clone(), parse(raw)?))).collect()
}
