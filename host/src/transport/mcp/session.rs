//! One client's conversation: its protocol version, its requests and its calls in flight.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use futures_util::future::{AbortHandle, Abortable, BoxFuture};
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use rmcp::model::{
    DiscoverResult, ErrorCode, ErrorData, Implementation, InitializeResult, ProtocolVersion,
    ServerCapabilities, ToolsCapability,
};
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::calls::{Exchange, missing};
use super::questions::Questions;
use super::subscriptions::Subscriptions;
use super::{Id, MAX_MESSAGE, Message, Outbox, Reply, Request};
use crate::config::EntryKey;
use crate::gateway::{Caller, Level, Section};
use crate::host::Host;
use crate::tool::Abilities;

pub enum Response {
    Nothing,
    Now(Reply),
    /// Yields nothing if the client cancels. Dropping it cancels too.
    Later(BoxFuture<'static, Option<Reply>>),
    Stream(BoxStream<'static, Vec<u8>>),
}

pub struct Session {
    pub(super) host: Arc<Host>,
    pub(super) caller: Arc<Caller>,
    pub(super) only: Option<EntryKey>,
    negotiated: Mutex<Option<ProtocolVersion>>,
    in_flight: Mutex<HashMap<Id, AbortHandle>>,
    /// The tool list as this client last heard of it.
    pub(super) known_tools: Mutex<Option<blake3::Hash>>,
    /// Each `tools/list` under way holds a receiver. Its client needs no word of changes meanwhile.
    pub(super) listing: watch::Sender<()>,
    subscriptions: OnceLock<Arc<Subscriptions>>,
    pub(super) log_level: Mutex<Option<Level>>,
    pub(super) questions: Questions,
    /// One at a time, because a batch's replies pile up until its last.
    batching: tokio::sync::Mutex<()>,
    /// The requests in batches that have yet to start, and have not been cancelled.
    batched: Mutex<HashSet<Id>>,
    ended: OnceLock<CancellationToken>,
}

impl Session {
    pub fn new(host: Arc<Host>, caller: Arc<Caller>, only: Option<EntryKey>) -> Arc<Self> {
        let (negotiated, in_flight, known_tools, listing, subscriptions, log_level, batching) =
            Default::default();
        Arc::new(Self {
            host,
            caller,
            only,
            negotiated,
            in_flight,
            known_tools,
            listing,
            subscriptions,
            log_level,
            questions: Questions::default(),
            batching,
            batched: Mutex::default(),
            ended: OnceLock::new(),
        })
    }

    pub fn caller(&self) -> &Arc<Caller> {
        &self.caller
    }

    pub fn is_initialized(&self) -> bool {
        self.negotiated.lock().is_some()
    }

    pub fn handle(self: &Arc<Self>, message: Message, outbox: &Outbox) -> Response {
        match message {
            Message::Request(request) => {
                let id = request.id.clone();
                self.request(*request, outbox)
                    .unwrap_or_else(|error| Response::Now(Reply::error(Some(&id), &error)))
            }
            Message::Cancelled(id) => {
                self.batched.lock().remove(&id);
                self.in_flight.lock().remove(&id).inspect(|call| call.abort());
                Response::Nothing
            }
            Message::Batch(messages) => {
                let ids = messages.iter().filter_map(|it| {
                    if let Message::Request(it) = it { Some(it.id.clone()) } else { None }
                });
                self.batched.lock().extend(ids);
                Response::Later(self.clone().batch(messages, outbox.clone()).boxed())
            }
            Message::Answered(id, result) => {
                self.questions.settle(&id, *result);
                Response::Nothing
            }
            Message::Invalid(reply) => Response::Now(reply),
            Message::Ignored | Message::NotJson => Response::Nothing,
        }
    }

    /// For a transport on which requests outlive their connection, until the session ends.
    pub fn ended(&self) -> &CancellationToken {
        self.ended.get_or_init(CancellationToken::new)
    }

    /// For when nothing more will be read from the client.
    pub fn expect_no_answers(&self) {
        self.questions.set_abilities(Abilities::default());
    }

    pub(super) fn subscriptions(&self) -> &Arc<Subscriptions> {
        self.subscriptions.get_or_init(Arc::default)
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.only.as_ref().is_none_or(EntryKey::is_reserved)
    }

    fn request(self: &Arc<Self>, request: Request, outbox: &Outbox) -> Result<Response, ErrorData> {
        let version = self.version_of(&request)?;
        let Request { id, method, params } = request;
        if let Some(client) = params
            .client_info
            .as_ref()
            .or(params.meta.as_ref().and_then(|it| it.client_info.as_ref()))
        {
            self.caller.identity.introduce(&client.name);
        }
        let mut it = Exchange::new(self.clone(), id.clone(), version, params, outbox);
        let done = || Response::Now(Reply::result(&id, &json!({})));
        Ok(match (&*method, it.version.has_initialize()) {
            ("tools/call", _) => self.start(id, it.call_tool()),
            ("tools/list" | "resources/list" | "resources/templates/list" | "prompts/list", _)
                if it.params.cursor.as_ref().is_some_and(|it| !it.is_empty()) =>
            {
                return Err(ErrorData::invalid_params(
                    "the list has one page; leave out `cursor`",
                    None,
                ));
            }
            ("tools/list", _) => self.start(id, async move {
                let Session { host, only, listing, known_tools, .. } = &*it.session;
                let _under_way = listing.subscribe();
                let listing = host.gateway.listing(&it.call(), only.as_ref()).await?;
                *known_tools.lock() = Some(listing.hash);
                Ok(Reply::list(&it.id, "tools", &listing.json, &it.version))
            }),
            ("initialize", true) => {
                let wanted =
                    it.params.protocol_version.ok_or_else(|| missing("protocolVersion"))?;
                self.questions.set_abilities(it.params.capabilities.unwrap_or_default());
                Response::Now(Reply::result(&id, &self.initialize(wanted)))
            }
            ("ping", true) => done(),
            ("logging/setLevel", true) => {
                *self.log_level.lock() = Some(it.params.level.ok_or_else(|| missing("level"))?);
                done()
            }
            ("server/discover", _) => {
                let versions = ProtocolVersion::KNOWN_VERSIONS.to_vec();
                Response::Now(Reply::result(
                    &id,
                    &DiscoverResult::from_server_info(versions, self.description()),
                ))
            }
            ("subscriptions/listen", false) => {
                let wanted =
                    it.params.notifications.take().ok_or_else(|| missing("notifications"))?;
                let (messages, registered) = self.cancellable(id, it.listen(*wanted));
                Response::Stream(
                    messages.map(move |message| registered.keep_until_here(message)).boxed(),
                )
            }
            ("resources/list", _) => self.start(id, it.list(Section::Resources)),
            ("resources/templates/list", _) => self.start(id, it.list(Section::Templates)),
            ("prompts/list", _) => self.start(id, it.list(Section::Prompts)),
            ("resources/read", _) => self.start(id, it.read()),
            ("prompts/get", _) => self.start(id, it.prompt()),
            ("completion/complete", _) => self.start(id, it.complete()),
            ("resources/subscribe", true) => self.start(id, it.subscribe()),
            ("resources/unsubscribe", true) => Response::Now(it.unsubscribe()?),
            _ => {
                return Err(ErrorData::new(
                    ErrorCode::METHOD_NOT_FOUND,
                    format!("unknown method `{method:.100}`"),
                    None,
                ));
            }
        })
    }

    /// A request that names no version, with no `initialize` before it, is taken for an old one.
    fn version_of(&self, request: &Request) -> Result<ProtocolVersion, ErrorData> {
        let own = request.own_version();
        if let Some(version) = own.filter(|it| !ProtocolVersion::KNOWN_VERSIONS.contains(it)) {
            return Err(ErrorData::unsupported_protocol_version(
                version.clone(),
                ProtocolVersion::KNOWN_VERSIONS,
            ));
        }
        let stands_alone =
            request.method == "server/discover" || own.is_some_and(|it| !it.has_initialize());
        let has_capabilities =
            request.params.meta.as_ref().is_some_and(|it| it.client_capabilities.is_some());
        if stands_alone && !(own.is_some() && has_capabilities) {
            return Err(Self::incomplete_meta());
        }
        Ok(own
            .cloned()
            .or_else(|| self.negotiated.lock().clone())
            .unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE))
    }

    pub fn incomplete_meta() -> ErrorData {
        let message = "`_meta` must hold io.modelcontextprotocol/protocolVersion and io.modelcontextprotocol/clientCapabilities";
        ErrorData::invalid_params(message, None)
    }

    fn initialize(&self, wanted: ProtocolVersion) -> InitializeResult {
        let served = wanted.has_initialize() && ProtocolVersion::KNOWN_VERSIONS.contains(&wanted);
        let version = if served { wanted } else { ProtocolVersion::LATEST_WITH_INITIALIZE };
        *self.negotiated.lock() = Some(version.clone());
        *self.known_tools.lock() = self.current_tools();
        self.description().with_protocol_version(version)
    }

    fn description(&self) -> InitializeResult {
        let mut capabilities = ServerCapabilities::default();
        capabilities.tools.get_or_insert_with(ToolsCapability::default).list_changed = Some(true);
        capabilities.prompts.get_or_insert_default().list_changed = Some(true);
        capabilities.completions.get_or_insert_default();
        let resources = capabilities.resources.get_or_insert_default();
        (resources.subscribe, resources.list_changed) = (Some(true), Some(true));
        capabilities.logging.get_or_insert_default();
        let mut description = InitializeResult::new(capabilities)
            .with_server_info(Implementation::new("pegboard", crate::VERSION));
        description.instructions = self.host.gateway.instructions(&self.caller, self.only.as_ref());
        description
    }

    /// Most work is done when first polled, and then needs neither a task nor a way to cancel it.
    fn start(
        self: &Arc<Self>,
        id: Id,
        work: impl Future<Output = Result<Reply, ErrorData>> + Send + 'static,
    ) -> Response {
        let reply = |id: &Id, done: Result<_, _>| {
            done.unwrap_or_else(|error| Reply::error(Some(id), &error))
        };
        let mut work = work.boxed();
        if let Poll::Ready(done) = work.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            return Response::Now(reply(&id, done));
        }
        let (work, registered) = self.cancellable(id, work);
        Response::Later(
            work.map(move |done| {
                registered.keep_until_here(Some(reply(&registered.id, done.ok()?)))
            })
            .boxed(),
        )
    }

    fn cancellable<T>(self: &Arc<Self>, id: Id, work: T) -> (Abortable<T>, Registered) {
        let (handle, registration) = AbortHandle::new_pair();
        self.in_flight.lock().insert(id.clone(), handle);
        (Abortable::new(work, registration), Registered { session: self.clone(), id })
    }

    async fn batch(self: Arc<Self>, messages: Vec<Message>, outbox: Outbox) -> Option<Reply> {
        let _turn = self.batching.lock().await;
        let mut replies: Vec<Vec<u8>> = Vec::new();
        for message in messages {
            self.caller.tenant.unpaused().await;
            let message = match message {
                Message::Request(request) if !self.batched.lock().remove(&request.id) => continue,
                Message::Request(request)
                    if replies.iter().map(Vec::len).sum::<usize>() > MAX_MESSAGE =>
                {
                    let error = ErrorData::invalid_request(
                        "not run, because the batch's reply is too large; send it alone",
                        None,
                    );
                    Message::Invalid(Reply::error(Some(&request.id), &error))
                }
                other => other,
            };
            replies.extend(match self.handle(message, &outbox) {
                Response::Now(reply) => Some(reply.json),
                Response::Later(reply) => reply.await.map(|reply| reply.json),
                Response::Nothing | Response::Stream(_) => None,
            });
            tokio::task::yield_now().await;
        }
        (!replies.is_empty())
            .then(|| Reply { json: [b"[", &*replies.join(&b','), b"]"].concat(), error: None })
    }
}

/// A request's place among those that can be cancelled, given up on drop.
struct Registered {
    session: Arc<Session>,
    id: Id,
}

impl Registered {
    /// Lets a closure own this for as long as it lives.
    fn keep_until_here<T>(&self, value: T) -> T {
        value
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        self.session.in_flight.lock().remove(&self.id);
    }
}
