//! HTTP through `wasi:http`, with the feature `http`. The plugin must declare
//! [`needs_hosts`](crate::Setup::needs_hosts).

pub use http::{HeaderMap, Method, StatusCode, header};
use serde::de::DeserializeOwned;
use url::Position;
pub use url::Url;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{self as wasi, ErrorCode};
use wasip2::io::streams::StreamError;

use crate::{Context, HOSTED, Result, anyhow, bail, ensure};

/// A longer response is an error.
pub const MAX_BODY: usize = 32 << 20;
const MAX_REDIRECTS: usize = 10;
/// The most that `blocking-write-and-flush` takes.
const WRITE_SIZE: usize = 4096;

#[derive(Clone, Debug)]
pub struct Response {
    /// Where the redirects led.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Response {
    /// Fails unless the status is a success and the body fits `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        ensure!(self.status.is_success(), "{} answered {}", self.url, self.status);
        serde_json::from_slice(&self.body)
            .with_context(|| format!("{} gave unexpected JSON", self.url))
    }
}

pub fn get(url: &str) -> Result<Response> {
    send(Method::GET, url, HeaderMap::new(), &[])
}

/// Follows redirects as a browser does. The host checks each anew, and no header that may hold a
/// secret goes on to another origin.
pub fn send(
    mut method: Method,
    url: &str,
    mut headers: HeaderMap,
    mut body: &[u8],
) -> Result<Response> {
    let mut url = Url::parse(url)
        .with_context(|| format!("`{url}` is not a URL such as https://example.com/"))?;
    for _ in 0..=MAX_REDIRECTS {
        let response = send_once(&method, url, &headers, body)?;
        let status = response.status.as_u16();
        let Some(location) = response
            .headers
            .get(header::LOCATION)
            .filter(|_| matches!(status, 301..=303 | 307 | 308))
        else {
            return Ok(response);
        };
        url = response
            .url
            .join(&String::from_utf8_lossy(location.as_bytes()))
            .context("a redirect leads to no valid URL")?;
        if (status == 303 && method != Method::HEAD) || (status < 303 && method == Method::POST) {
            (method, body) = (Method::GET, &[]);
            headers.remove(header::CONTENT_TYPE);
        }
        if url.origin() != response.url.origin() {
            let harmless =
                [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, header::USER_AGENT];
            headers = headers
                .iter()
                .filter(|(name, _)| harmless.contains(name))
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect();
        }
    }
    bail!("there are more than {MAX_REDIRECTS} redirects")
}

fn send_once(method: &Method, url: Url, headers: &HeaderMap, body: &[u8]) -> Result<Response> {
    ensure!(HOSTED, "there is no host to send requests");
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "a URL cannot hold a login; send an Authorization header"
    );
    let scheme = match url.scheme() {
        "http" => wasi::Scheme::Http,
        "https" => wasi::Scheme::Https,
        other => bail!("`{other}` URLs cannot be fetched; use http or https"),
    };
    let given = headers.iter().filter(|(name, _)| *name != header::CONTENT_LENGTH);
    let mut fields: Vec<_> =
        given.map(|(name, value)| (name.to_string(), value.as_bytes().to_vec())).collect();
    if !body.is_empty() || matches!(*method, Method::POST | Method::PUT | Method::PATCH) {
        fields.push((header::CONTENT_LENGTH.to_string(), body.len().to_string().into()));
    }
    let fields = wasi::Fields::from_list(&fields)
        .map_err(|_| anyhow!("headers such as Host and Connection are the host's to set"))?;
    let request = wasi::OutgoingRequest::new(fields);
    (request.set_method(&wasi::Method::Other(method.to_string())))
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort])))
        .and(request.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])))
        .map_err(|()| anyhow!("{url} cannot be requested"))?;
    let outgoing = if body.is_empty() { None } else { request.body().ok() };

    let failed = |code: ErrorCode| match code {
        ErrorCode::HttpRequestDenied => anyhow!("the request to {url} is denied"),
        ErrorCode::InternalError(Some(cause)) => anyhow!("the request to {url} failed: {cause}"),
        other => anyhow!(
            "the request to {url} failed: {}",
            other.to_string().trim_start_matches("ErrorCode::")
        ),
    };
    let pending = outgoing_handler::handle(request, None).map_err(failed)?;
    if let Some(outgoing) = outgoing {
        // If sending breaks off, the response says why.
        let _ = outgoing.write().map(|stream| {
            body.chunks(WRITE_SIZE).try_for_each(|chunk| stream.blocking_write_and_flush(chunk))
        });
        let _ = wasi::OutgoingBody::finish(outgoing, None);
    }
    pending.subscribe().block();
    let response =
        pending.get().and_then(Result::ok).context("the response went missing")?.map_err(failed)?;
    let received = response.headers().entries().into_iter();
    let headers = received
        .filter_map(|(name, value)| {
            Some((name.parse::<header::HeaderName>().ok()?, value.try_into().ok()?))
        })
        .collect();
    let body = read_body(&response).with_context(|| format!("reading {url}"))?;
    Ok(Response { url, status: StatusCode::from_u16(response.status())?, headers, body })
}

fn read_body(response: &wasi::IncomingResponse) -> Result<Vec<u8>> {
    let incoming = response.consume().ok().context("the body went missing")?;
    let (stream, mut body) = (incoming.stream().ok().context("the body went missing")?, Vec::new());
    loop {
        match stream.blocking_read(1 << 20) {
            Ok(chunk) => body.extend(chunk),
            Err(StreamError::Closed) => return Ok(body),
            Err(StreamError::LastOperationFailed(error)) => {
                bail!("the response broke off: {}", error.to_debug_string())
            }
        }
        ensure!(body.len() <= MAX_BODY, "the response is larger than {} MiB", MAX_BODY >> 20);
    }
}
