//! Carries MCP messages in requests and responses.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use bytes::Bytes;
use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, Stream, StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use parking_lot::RwLock;
use rmcp::model::{ErrorCode, ErrorData};
use tokio::sync::mpsc;

use super::guard::{Door, check_site, identify, no_valid_key};
use super::sessions::Sessions;
use super::tls::Certificate;
use super::{Refusal, headers, json};
use crate::access::random_token;
use crate::config::{EntryKey, PublicUrl};
use crate::gateway::Caller;
use crate::host::Host;
use crate::transport::mcp::{self, MAX_MESSAGE, Message, Reply, Session};

const SESSION_ID_BYTES: usize = 24;
const SESSION_HEADER: &str = "mcp-session-id";
/// A client that is cut off while it sends never reads the refusal, so this much is read and dropped.
const MAX_DISCARDED: usize = 8 * MAX_MESSAGE;

pub struct Endpoint {
    pub host: Arc<Host>,
    pub site: RwLock<Arc<Site>>,
    sessions: Sessions,
    is_for_runs: bool,
}

/// How clients reach the host.
#[derive(Default)]
pub struct Site {
    pub certificate: Option<Certificate>,
    pub is_behind_proxy: bool,
    pub public_url: Option<PublicUrl>,
}

impl Endpoint {
    pub fn new(host: Arc<Host>, is_for_runs: bool) -> Self {
        Self { host, site: RwLock::default(), sessions: Sessions::default(), is_for_runs }
    }

    /// Boxed, because a switch in the console reloads the config, which may start this endpoint.
    fn console<'a>(
        &'a self,
        request: &'a Parts,
        body: Body,
        door: Door,
    ) -> BoxFuture<'a, Option<Response>> {
        if self.is_for_runs {
            return ready(None).boxed();
        }
        let site = self.site.read();
        let is_secure =
            door.is_secure || site.public_url.as_ref().is_some_and(|it| it.0.scheme() == "https");
        crate::console::serve(&self.host, request, body, is_secure).boxed()
    }

    pub(super) async fn route(&self, request: Request, door: Door) -> Result<Response, Refusal> {
        let (request, body) = request.into_parts();
        check_site(&request.headers, door, self.site.read().public_url.as_ref())?;
        let path = request.uri.path().trim_end_matches('/');
        let key = match (path, path.strip_prefix("/mcp/")) {
            ("/healthz", _) => return Ok("ok\n".into_response()),
            ("/mcp" | "/metrics", _) => None,
            (_, Some(key)) => Some(key),
            (_, None) => {
                let page = self.console(&request, body, door).await;
                return page.ok_or_else(|| not_found("the MCP endpoint is /mcp"));
            }
        };
        let (gateway, caller) =
            (&self.host.gateway, identify(&request.headers, &self.host.keys, door)?);
        if self.is_for_runs && caller.run.is_none() {
            return Err(no_valid_key());
        }
        gateway
            .map(&caller)
            .map_err(|error| Refusal(StatusCode::FORBIDDEN, error.message.into()))?;
        if path == "/metrics" {
            return self.metrics(&caller).await;
        }
        let only =
            key.map(|key| gateway.source_key(&caller, key)).transpose().map_err(not_found)?;
        if caller.run.is_none() {
            self.host.visits.note_http();
        }

        let session_id = request.headers.get(SESSION_HEADER).and_then(|id| id.to_str().ok());
        match (request.method, session_id) {
            (Method::POST, _) => {
                let post = self.post(&request.headers, body, session_id, &caller, only);
                caller
                    .seat
                    .ended
                    .run_until_cancelled(post)
                    .await
                    .unwrap_or_else(|| Err(no_valid_key()))
            }
            (Method::GET, Some(id)) => {
                let notifications = self.session(id, &caller, only.as_ref())?.notifications();
                let ended = self.sessions.begin_stream(id);
                let on_end = ended.clone().drop_guard();
                let until_replaced = notifications.take_until(async move {
                    ended.cancelled().await;
                    drop(on_end);
                });
                Ok(events(&caller, until_replaced))
            }
            (Method::DELETE, Some(id)) => {
                self.session(id, &caller, only.as_ref())?;
                self.sessions.remove(id);
                Ok(StatusCode::OK.into_response())
            }
            _ => Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "send MCP messages with POST".into())),
        }
    }

    async fn metrics(&self, caller: &Caller) -> Result<Response, Refusal> {
        let gateway = &self.host.gateway;
        gateway.audit.clone().catch_up().await;
        let text = gateway.map(caller).map_err(internal).and_then(|map| {
            gateway.audit.metrics.render(&map, gateway.approvals.count()).map_err(internal)
        })?;
        Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
    }

    async fn post(
        &self,
        headers: &HeaderMap,
        body: Body,
        session_id: Option<&str>,
        caller: &Arc<Caller>,
        only: Option<EntryKey>,
    ) -> Result<Response, Refusal> {
        let (message, length) =
            read_json(headers, body).await.map(|it| (mcp::parse(&it), it.len()))?;
        // Answers and cancellations always get in, since they are what makes room.
        let is_work = matches!(message, Message::Request(_) | Message::Batch(_));
        let room = caller.take_room(if is_work { length } else { 0 }).ok_or_else(|| {
            Refusal(
                StatusCode::TOO_MANY_REQUESTS,
                "this key has 4,096 requests or 64 MiB in flight; let some end first".into(),
            )
        })?;
        let (stands_alone, opens_session) = match &message {
            Message::Request(request) => match headers::check(headers, request) {
                Ok(stands_alone) => (stands_alone, request.method == "initialize"),
                Err(error) => {
                    return Ok(json(
                        StatusCode::BAD_REQUEST,
                        Reply::error(Some(&request.id), &error),
                    ));
                }
            },
            Message::NotJson => {
                return Ok(json(
                    StatusCode::BAD_REQUEST,
                    Reply::error(None, &ErrorData::parse_error("the body is not JSON", None)),
                ));
            }
            _ => (false, false),
        };
        let kept = session_id
            .filter(|_| !stands_alone && !opens_session)
            .map(|id| self.session(id, caller, only.as_ref()))
            .transpose()?;
        let outlives_request = kept.is_some();
        let session =
            kept.unwrap_or_else(|| Session::new(self.host.clone(), caller.clone(), only.clone()));

        let is_invalid = matches!(message, Message::Invalid(_));
        let (outbox, mut early) = mcp::outbox();
        let response = match session.handle(message, &outbox) {
            mcp::Response::Later(reply) => {
                mcp::Response::Later(reply.inspect(move |_| drop(room)).boxed())
            }
            other => other,
        };
        let mut reply = match response {
            mcp::Response::Nothing => ready(None).boxed(),
            mcp::Response::Now(reply) => ready(Some(reply)).boxed(),
            mcp::Response::Stream(messages) => return Ok(events(caller, messages)),
            // In a session only a notification cancels; elsewhere, closing the connection does.
            mcp::Response::Later(reply) if outlives_request => {
                let reply = caller.seat.ended.clone().run_until_cancelled_owned(reply);
                let reply = session.ended().clone().run_until_cancelled_owned(reply);
                self.host.connections.spawn(reply).map(|joined| joined.ok()???).boxed()
            }
            mcp::Response::Later(reply) => reply,
        };
        let reply = tokio::select! {
            biased;
            Some(first) = early.recv() => return Ok(events(caller, stream::iter([first]).chain(ending_with(early, reply)))),
            reply = &mut reply => reply,
        };
        let Some(reply) = reply else { return Ok(StatusCode::ACCEPTED.into_response()) };
        let status = match reply.error {
            _ if is_invalid => StatusCode::BAD_REQUEST,
            Some(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY) => StatusCode::BAD_REQUEST,
            Some(ErrorCode::METHOD_NOT_FOUND) if stands_alone => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        };
        let mut response = json(status, reply);
        if opens_session && session.is_initialized() {
            let id = random_token(SESSION_ID_BYTES).map_err(internal)?;
            response.headers_mut().extend(
                HeaderValue::from_str(&id)
                    .map(|id| (header::HeaderName::from_static(SESSION_HEADER), id)),
            );
            self.sessions.insert(id, session, only);
        }
        Ok(response)
    }

    fn session(
        &self,
        id: &str,
        caller: &Arc<Caller>,
        only: Option<&EntryKey>,
    ) -> Result<Arc<Session>, Refusal> {
        self.sessions
            .get(id, caller, only)
            .ok_or_else(|| not_found("the session has ended; initialize again"))
    }
}

async fn read_json(headers: &HeaderMap, mut body: Body) -> Result<Bytes, Refusal> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let media_type = text(header::CONTENT_TYPE).and_then(|it| it.split(';').next());
    if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
        return Err(Refusal(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "`Content-Type` must be application/json".into(),
        ));
    }
    let declared = text(header::CONTENT_LENGTH).and_then(|it| it.parse().ok()).unwrap_or(0usize);
    if declared <= MAX_MESSAGE
        && let Ok(body) = Limited::new(&mut body, MAX_MESSAGE).collect().await
    {
        return Ok(body.to_bytes());
    }
    if declared <= MAX_DISCARDED && !headers.contains_key(header::EXPECT) {
        let mut rest = Limited::new(body, MAX_DISCARDED);
        let discard = async { while let Some(Ok(_)) = rest.frame().await {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), discard).await;
    }
    Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, mcp::too_large_message()))
}

fn ending_with(
    early: mpsc::Receiver<Vec<u8>>,
    reply: BoxFuture<'static, Option<Reply>>,
) -> impl Stream<Item = Vec<u8>> {
    stream::unfold(Some((early, reply)), async |pending| {
        let (mut early, mut reply) = pending?;
        tokio::select! {
            biased;
            Some(message) = early.recv() => Some((message, Some((early, reply)))),
            last = &mut reply => Some((last?.json, None)),
        }
    })
}

/// The caller counts as present while the stream is open, and it ends when the key is revoked.
fn events(caller: &Caller, messages: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response {
    let (attendance, ended) = (caller.seat.attend(), caller.seat.ended.clone());
    let messages = messages.take_until(async move {
        ended.cancelled().await;
        drop(attendance);
    });
    let events = messages.map(|message| Event::default().data(String::from_utf8_lossy(&message)));
    // Some clients see the response only with its first bytes.
    let events =
        stream::iter([Event::default().comment("")]).chain(events).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

fn not_found(message: impl ToString) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, message.to_string())
}

fn internal(error: impl ToString) -> Refusal {
    Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}
