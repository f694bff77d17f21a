//! A link over Streamable HTTP.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::StreamExt;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::link::{Failure, Link, Request, Wire};
use super::login::Login;
use crate::config::contact::Endpoint;
use crate::gateway::Era;
use crate::http_client::{self, cause_of};
use crate::sources::log::Censor;

const SESSION: &str = "mcp-session-id";
const TELL_TIME: Duration = Duration::from_secs(30);
/// For what is left of a response after its reply, and for ending a session.
const BRIEFLY: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Remote {
    client: Client,
    url: Url,
    /// `None` where the entry has its own `Authorization`.
    login: Option<Arc<Login>>,
    censor: Censor,
    children: TaskTracker,
    session: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    /// A plugin's call may come from a thread whose runtime will not last.
    runtime: Handle,
}

/// Where a stream of events can be taken up again.
#[derive(Default)]
struct Position {
    last_event: Option<String>,
    pause: Option<Duration>,
}

/// `children` counts it until its session has ended.
pub async fn start(
    endpoint: &Endpoint,
    login: Arc<Login>,
    censor: Censor,
    children: &TaskTracker,
) -> anyhow::Result<Arc<Link>> {
    let Endpoint { url, headers, .. } = endpoint.clone();
    let login = (!headers.contains_key(AUTHORIZATION)).then_some(login);
    let client = http_client::connect_aside(url, headers).await?;
    let (session, version) = Default::default();
    let (url, runtime) = (endpoint.url.clone(), Handle::current());
    let remote = Arc::new(Remote {
        client,
        url,
        login,
        censor,
        children: children.clone(),
        session,
        version,
        runtime,
    });
    let link = Link::new(Wire::Remote(remote.clone()));
    let closed = link.closed.clone();
    children.spawn(async move {
        closed.cancelled().await;
        if remote.session.get().is_some() {
            let end = || remote.client.delete(remote.url.clone()).headers(remote.session_headers());
            let _ = timeout(BRIEFLY, remote.send(end)).await;
        }
    });
    Ok(link)
}

impl Remote {
    pub fn set_version(&self, version: &str) {
        let _ = self.version.set(http_client::header_value(version));
    }

    /// Posts a request, and gives the link all that comes back.
    pub fn exchange(
        self: &Arc<Self>,
        link: Arc<Link>,
        id: u64,
        request: &Request,
        era: Era,
        message: String,
    ) -> AbortOnDropHandle<()> {
        let mut headers = self.session_headers();
        if era == Era::Stateless {
            headers = http_client::routing_headers(request.method, request.name);
            headers.extend(request.headers.clone());
        }
        let (remote, opens_session, message) =
            (self.clone(), request.method == "initialize", Bytes::from(message));
        let exchange = async move {
            let post = || {
                http_client::post(&remote.client, &remote.url, message.clone())
                    .headers(headers.clone())
            };
            let failure = match remote.send(post).await {
                Ok(response) if response.status().is_success() => {
                    if let Some(session) = response.headers().get(SESSION).filter(|_| opens_session)
                    {
                        let _ = remote.session.set(session.clone());
                    }
                    remote.await_reply(&link, id, era, response).await
                }
                Ok(response) => remote.refusal(response).await,
                Err(failure) => failure,
            };
            link.settle(id, Err(failure));
        };
        AbortOnDropHandle::new(self.runtime.spawn(exchange))
    }

    pub fn tell(self: &Arc<Self>, message: String) -> JoinHandle<()> {
        let (remote, message) = (self.clone(), Bytes::from(message));
        self.runtime.spawn(async move {
            let post = || {
                http_client::post(&remote.client, &remote.url, message.clone())
                    .headers(remote.session_headers())
            };
            let _ = timeout(TELL_TIME, remote.send(post)).await;
        })
    }

    /// Keeps the stream open on which a server with sessions sends what belongs to no request.
    pub fn listen(self: &Arc<Self>, link: Arc<Link>) {
        let (remote, closed) = (self.clone(), link.closed.clone());
        self.runtime.spawn(closed.run_until_cancelled_owned(async move {
            let (mut position, mut pause, mut has_worked, mut was_down) =
                (Position::default(), RECONNECT_PAUSE, false, false);
            loop {
                match remote.resume(&position).await {
                    Ok(response) if response.status().is_success() => {
                        // What changed while no stream was open went untold.
                        if pause == RECONNECT_PAUSE || was_down {
                            link.lists_changed.notify_one();
                        }
                        let opened = Instant::now();
                        let _ = remote.read(&link, None, response, &mut position).await;
                        let is_brief = opened.elapsed() < RECONNECT_PAUSE;
                        pause =
                            if is_brief { (pause * 2).min(LONGEST_PAUSE) } else { RECONNECT_PAUSE };
                        (has_worked, was_down) = (true, false);
                    }
                    Ok(response) if response.status().is_client_error() => {
                        if has_worked
                            && matches!(remote.refusal(response).await, Failure::Forgotten)
                            && !link.is_busy()
                        {
                            link.close(Failure::Forgotten);
                        }
                        return;
                    }
                    _ => (pause, was_down) = ((pause * 2).min(LONGEST_PAUSE), true),
                }
                sleep(pause).await;
            }
        }));
    }

    /// Returns what to fail the request with if it is still waiting.
    async fn await_reply(&self, link: &Link, id: u64, era: Era, mut response: Response) -> Failure {
        let mut position = Position::default();
        loop {
            let cause = self.read(link, Some(id), response, &mut position).await.err();
            let lost =
                Failure::Lost(cause.unwrap_or_else(|| "its response ended without a reply".into()));
            // A server with sessions may close the stream and expect to be asked for the rest.
            if !link.awaits(id) || era == Era::Stateless || position.last_event.is_none() {
                return lost;
            }
            sleep(position.pause.unwrap_or(RECONNECT_PAUSE).clamp(BRIEFLY / 10, LONGEST_PAUSE))
                .await;
            match self.resume(&position).await {
                Ok(rest) if rest.status().is_success() => response = rest,
                _ => return lost,
            }
        }
    }

    async fn read(
        &self,
        link: &Link,
        within: Option<u64>,
        response: Response,
        position: &mut Position,
    ) -> Result<(), String> {
        let mut events = http_client::events(response);
        while within.is_none_or(|id| link.awaits(id)) {
            let Some(event) = events.next().await else { return Ok(()) };
            let event = event.map_err(|error| {
                format!("its response broke off ({})", self.censor.apply(&error.to_string()))
            })?;
            position.last_event = event.id.or(position.last_event.take());
            position.pause = event.retry.map(Duration::from_millis).or(position.pause);
            event.data.map(|message| link.receive(message, within));
            tokio::task::consume_budget().await;
        }
        let _ = timeout(BRIEFLY, events.next()).await;
        Ok(())
    }

    async fn resume(&self, position: &Position) -> Result<Response, Failure> {
        let mut headers = self.session_headers();
        if let Some(Ok(event)) = position.last_event.as_deref().map(HeaderValue::from_str) {
            headers.insert("last-event-id", event);
        }
        self.send(|| self.client.get(self.url.clone()).headers(headers.clone())).await
    }

    /// A request that was turned away for its token did not run, so it is sent again with a new one.
    async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Failure> {
        let mut rejected = None;
        loop {
            let token = match &self.login {
                Some(login) => login
                    .token(rejected.as_deref(), &self.children)
                    .await
                    .map_err(Failure::NotSent)?,
                None => None,
            };
            let response =
                token.iter().fold(request(), RequestBuilder::bearer_auth).send().await.map_err(
                    |error| {
                        let is_unsent = error.is_connect() || error.is_builder();
                        let cause = self.censor.apply(&cause_of(error));
                        if is_unsent {
                            Failure::NotSent(format!("cannot connect to it ({cause})"))
                        } else {
                            Failure::Lost(format!("the connection broke ({cause})"))
                        }
                    },
                )?;
            match (&self.login, response.status()) {
                (Some(_), StatusCode::UNAUTHORIZED) if token.is_some() && rejected.is_none() => {
                    rejected = token
                }
                (Some(login), StatusCode::UNAUTHORIZED) => {
                    return Err(Failure::NotSent(login.advice()));
                }
                _ => return Ok(response),
            }
        }
    }

    async fn refusal(&self, response: Response) -> Failure {
        let status = response.status();
        let body = timeout(BRIEFLY, http_client::events(response).next()).await;
        let body = body.ok().flatten().and_then(|event| event.ok()?.data).unwrap_or_default();
        let error = serde_json::from_str::<serde_json::Value>(&body).ok();
        let error = error.and_then(|mut it| {
            serde_json::from_value::<rmcp::model::ErrorData>(it.get_mut("error")?.take()).ok()
        });
        // The TypeScript SDK's examples answer 400 where the specification has 404.
        let names_session =
            status == StatusCode::BAD_REQUEST && body.contains("No valid session ID");
        match (status, error) {
            _ if self.session.get().is_some()
                && (status == StatusCode::NOT_FOUND || names_session) =>
            {
                Failure::Forgotten
            }
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Failure::NotSent(format!(
                "it answered HTTP {status}; check its `headers` or its login"
            )),
            (_, Some(error)) => Failure::Error(error),
            (StatusCode::TOO_MANY_REQUESTS, _) => {
                Failure::NotSent(format!("it answered HTTP {status}; try again later"))
            }
            (_, _) if status.is_server_error() => {
                Failure::Lost(format!("it answered HTTP {status}"))
            }
            _ => Failure::Rejected(format!(
                "it answered HTTP {status}; check that `url` is a Streamable HTTP endpoint"
            )),
        }
    }

    fn session_headers(&self) -> HeaderMap {
        let known = [(SESSION, &self.session), ("mcp-protocol-version", &self.version)];
        let header = |(name, value): (_, &OnceLock<HeaderValue>)| {
            Some((reqwest::header::HeaderName::from_static(name), value.get()?.clone()))
        };
        known.into_iter().filter_map(header).collect()
    }
}
