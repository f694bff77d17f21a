//! HTTP with time-outs and bounded bodies.
//!
//! Invariants: a request's secrets go only to the origin that it first names, and no request leads
//! from HTTPS to plain HTTP, or to plain HTTP on another machine.

use std::collections::hash_map::{Entry, HashMap};
use std::convert::Infallible;
use std::error::Error as _;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, LOCATION,
};
use reqwest::{Client, Method, StatusCode, redirect};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use url::{Host, Url};

use crate::{Error, Progress, blocking};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(if cfg!(test) { 3 } else { 20 });
/// Socket buffers hide megabytes of an upload's progress, and the registry then has to store it.
const UPLOAD_STALL_TIMEOUT: Duration = Duration::from_secs(120);
const UPLOAD_CHUNK: usize = 64 << 10;
const MAX_REDIRECTS: usize = 10;
const MAX_COMPLAINT: u64 = 64 << 10;

#[derive(Default)]
pub struct Http {
    /// By whether they speak TLS, and whether to this machine.
    clients: HashMap<(bool, bool), Client>,
}

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    /// How messages name the thing that is asked for.
    pub what: &'a str,
    pub accept: &'a str,
    pub authorization: Option<HeaderValue>,
    /// The media type and the bytes.
    pub body: Option<(&'a str, Bytes)>,
    /// Of the body's upload.
    pub progress: Progress<'a>,
}

pub struct Response {
    inner: reqwest::Response,
    what: String,
    received: u64,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, url: Url, what: &'a str) -> Self {
        let (authorization, body) = (None, None);
        Self { method, url, what, accept: "*/*", authorization, body, progress: &|_, _| {} }
    }
}

impl Http {
    /// Follows redirects.
    pub async fn send(&mut self, request: &Request<'_>) -> Result<Response, Error> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let inner = self.send_to(&url, request).await?;
            let response = Response { inner, what: request.what.to_owned(), received: 0 };
            let follows = match response.status().as_u16() {
                301..=303 => request.body.is_none(),
                307 | 308 => true,
                _ => false,
            };
            if !follows {
                return Ok(response);
            }
            url = response.location()?;
            // The body of a POST may be a login.
            if request.method == Method::POST && url.origin() != request.url.origin() {
                return Ok(response);
            }
        }
        Err(Error::Malformed { what: request.what.to_owned(), fault: "redirects without end" })
    }

    async fn send_to(
        &mut self,
        url: &Url,
        request: &Request<'_>,
    ) -> Result<reqwest::Response, Error> {
        let mut builder = self.client(url).await?.request(request.method.clone(), url.clone());
        builder = builder.header(ACCEPT, request.accept);
        if let Some(value) = &request.authorization
            && url.origin() == request.url.origin()
        {
            builder = builder.header(AUTHORIZATION, value);
        }
        let (tell, mut sent) = watch::channel(0);
        let (mut patience, mut total) = (STALL_TIMEOUT, None);
        if let Some((media_type, body)) = &request.body {
            builder = builder.header(CONTENT_TYPE, *media_type).header(CONTENT_LENGTH, body.len());
            builder = builder.body(counted(body.clone(), tell));
            total = Some(body.len() as u64);
            if body.len() > UPLOAD_CHUNK {
                patience = UPLOAD_STALL_TIMEOUT;
            }
        }
        let mut answer = pin!(builder.send());
        loop {
            tokio::select! {
                biased;
                Ok(()) = sent.changed() => (request.progress)(*sent.borrow(), total),
                answer = &mut answer => return answer.map_err(|error| failure(url, error)),
                () = sleep(patience) => return Err(stalled(url, patience)),
            }
        }
    }

    async fn client(&mut self, url: &Url) -> Result<&Client, Error> {
        let kind @ (is_tls, is_local) = (url.scheme() == "https", is_loopback(url));
        if let Entry::Vacant(slot) = self.clients.entry(kind) {
            let builder = Client::builder()
                .user_agent(concat!("pegboard/", env!("CARGO_PKG_VERSION")))
                .redirect(redirect::Policy::none())
                .connect_timeout(CONNECT_TIMEOUT);
            let builder = if is_local { builder.no_proxy() } else { builder };
            let builder = if is_tls { builder } else { builder.tls_certs_only([]) };
            let host = host_of(url).to_owned();
            let untrusted = |error| Error::Untrusted { host, cause: cause_of(error) };
            // This reads the system's root certificates.
            slot.insert(blocking(|| builder.build().map_err(untrusted)).await?);
        }
        Ok(&self.clients[&kind])
    }
}

impl Response {
    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    /// Where the answer came from, after redirects.
    pub fn url(&self) -> &Url {
        self.inner.url()
    }

    pub fn length(&self) -> Option<u64> {
        self.inner.content_length()
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    pub fn headers(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        self.inner.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    pub fn malformed(&self, fault: &'static str) -> Error {
        Error::Malformed { what: self.what.clone(), fault }
    }

    pub fn location(&self) -> Result<Url, Error> {
        let location = self.headers(LOCATION).next();
        self.link(location.ok_or_else(|| self.malformed("was answered without a location"))?)
    }

    /// An address that the server gave, if it is safe to go there.
    pub fn link(&self, target: &str) -> Result<Url, Error> {
        let to = self.url().join(target).map_err(|_| self.malformed("leads to a bad address"))?;
        if !may_lead(self.url(), &to) {
            return Err(Error::Insecure { from: self.what.clone(), to: show(&to) });
        }
        Ok(to)
    }

    /// Makes an error of any status but a success.
    pub async fn success(self) -> Result<Self, Error> {
        let (status, what) = (self.status(), self.what.clone());
        match status {
            _ if status.is_success() => Ok(self),
            StatusCode::NOT_FOUND => Err(Error::NotFound(what)),
            _ => {
                let detail = self.complaint().await.map(|it| format!(" ({it})"));
                Err(Error::Refused { what, status, detail: detail.unwrap_or_default() })
            }
        }
    }

    /// The next piece of a body that may be `limit` bytes in all.
    pub async fn chunk(&mut self, limit: u64) -> Result<Option<Bytes>, Error> {
        // Before any is read, the length is that of the whole.
        let mut size = self.length().filter(|_| self.received == 0).unwrap_or(0);
        let mut chunk = None;
        if size <= limit {
            chunk = timeout(STALL_TIMEOUT, self.inner.chunk())
                .await
                .map_err(|_| stalled(self.url(), STALL_TIMEOUT))?
                .map_err(|_| self.cut_off())?;
            self.received += chunk.as_ref().map_or(0, |it| it.len() as u64);
            size = self.received;
        }
        if size > limit {
            Err(Error::TooLarge { what: self.what.clone(), limit })
        } else {
            Ok(chunk)
        }
    }

    pub fn cut_off(&self) -> Error {
        Error::CutOff { what: self.what.clone(), received: self.received }
    }

    pub async fn bytes(mut self, limit: u64) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(limit).await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// What a registry says of a refusal, fit for a terminal.
    async fn complaint(self) -> Option<String> {
        let body: Value = serde_json::from_slice(&self.bytes(MAX_COMPLAINT).await.ok()?).ok()?;
        let message = body["errors"][0]["message"].as_str()?;
        Some(message.chars().filter(|c| matches!(c, ' '..='~')).take(200).collect())
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Without the parts that may hold a secret.
pub fn show(url: &Url) -> String {
    format!("{}://{}{}", url.scheme(), host_of(url), url.path())
}

fn host_of(url: &Url) -> &str {
    &url[url::Position::BeforeHost..url::Position::AfterPort]
}

pub fn may_lead(from: &Url, to: &Url) -> bool {
    to.scheme() == "https" || (to.scheme() == "http" && from.scheme() == "http" && is_loopback(to))
}

/// Tells how many bytes have been taken.
fn counted(body: Bytes, tell: watch::Sender<u64>) -> reqwest::Body {
    let chunks = (0..body.len()).step_by(UPLOAD_CHUNK).map(move |start| {
        let end = body.len().min(start + UPLOAD_CHUNK);
        tell.send_replace(end as u64);
        Ok::<_, Infallible>(body.slice(start..end))
    });
    reqwest::Body::wrap_stream(stream::iter(chunks))
}

fn stalled(url: &Url, time: Duration) -> Error {
    Error::Stalled { host: host_of(url).to_owned(), seconds: time.as_secs() }
}

fn failure(url: &Url, error: reqwest::Error) -> Error {
    let (host, cause) = (host_of(url).to_owned(), cause_of(error));
    // rustls's own error is buried in I/O errors, which hide it from `source`.
    if cause.contains("certificate") {
        Error::Untrusted { host, cause }
    } else {
        Error::Unreachable { host, cause }
    }
}

fn cause_of(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| error.to_string(), ToString::to_string)
}
