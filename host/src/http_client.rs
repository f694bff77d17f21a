//! The client's side of Streamable HTTP, for other servers and for commands to a remote host.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use data_encoding::BASE64;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url, redirect};
use sse_stream::{Sse, SseStream};

use crate::lines::MAX_MESSAGE;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build"
)]
pub fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Must come before reqwest is used.
pub fn choose_cryptography() {
    let _ = cryptography().install_default();
}

/// For HTTPS it reads the system's root certificates, which blocks.
pub fn connect(url: &Url, mut headers: HeaderMap) -> reqwest::Result<Client> {
    choose_cryptography();
    headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    // Another origin must not get the headers, and other statuses would turn a POST into a GET.
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |attempt| {
        let keeps_method = matches!(
            attempt.status(),
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
        );
        if keeps_method
            && attempt.url().origin() == origin
            && attempt.previous().len() <= MAX_REDIRECTS
        {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let builder = Client::builder()
        .user_agent(concat!("pegboard/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .redirect(redirects)
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT);
    let builder =
        if url.host_str().is_some_and(is_loopback) { builder.no_proxy() } else { builder };
    if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) }.build()
}

/// As [`connect`], without blocking the runtime.
pub async fn connect_aside(url: Url, headers: HeaderMap) -> anyhow::Result<Client> {
    let client = tokio::task::spawn_blocking(move || connect(&url, headers)).await?;
    client.map_err(|error| anyhow::anyhow!(cause_of(error)))
}

/// `host` is as in a URL.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || address_in(host).is_some_and(|it| it.is_loopback())
}

pub fn address_in(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub fn post(client: &Client, url: &Url, message: impl Into<reqwest::Body>) -> RequestBuilder {
    client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(message)
}

/// What revision 2026-07-28 repeats of a request in its headers.
pub fn routing_headers(method: &str, name: Option<&str>) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("mcp-protocol-version", HeaderValue::from_static("2026-07-28"));
    headers.insert("mcp-method", header_value(method));
    if let Some(name) = name {
        headers.insert("mcp-name", header_value(name));
    }
    headers
}

/// In Base64 if it would not survive as it is.
pub fn header_value(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let text =
        if is_plain { text } else { &format!("=?base64?{}?=", BASE64.encode(text.as_bytes())) };
    HeaderValue::from_str(text).expect("it is printable ASCII")
}

/// The response's events. A body that is not a stream is the data of one event.
pub fn events(response: Response) -> BoxStream<'static, io::Result<Sse>> {
    let media_type = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let is_stream = media_type.is_some_and(|it| it.starts_with(b"text/event-stream"));
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counted = unparsed.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(cause_of(error)))?;
        if counted.fetch_add(chunk.len(), Relaxed) > MAX_MESSAGE {
            return Err(io::Error::other(format!("a message passed {} MiB", MAX_MESSAGE >> 20)));
        }
        Ok(chunk)
    });
    if is_stream {
        let events = SseStream::from_bytes_stream(chunks).map_err(io::Error::other);
        return events.inspect(move |_| unparsed.store(0, Relaxed)).boxed();
    }
    let whole = async {
        let body = String::from_utf8(chunks.try_collect::<Vec<_>>().await?.concat());
        Ok(Sse::default().data(body.map_err(io::Error::other)?))
    };
    stream::once(whole).boxed()
}

/// Without the URL, which may hold a secret.
pub fn cause_of(error: reqwest::Error) -> String {
    anyhow::Error::from(error.without_url()).root_cause().to_string()
}
