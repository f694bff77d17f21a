//! One exchange through `wasi:http`.

use url::Position;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{self as wasi, ErrorCode};
use wasip2::io::streams::StreamError;

use crate::http::{HeaderMap, Method, Response, Url, check_size, header};
use crate::{Context, Result, anyhow, bail};

/// The most that `blocking-write-and-flush` takes.
const WRITE_SIZE: usize = 4096;

pub fn exchange(method: &Method, url: Url, headers: &HeaderMap, body: &[u8]) -> Result<Response> {
    let scheme = if url.scheme() == "http" { wasi::Scheme::Http } else { wasi::Scheme::Https };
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
    Ok(Response { url, status: response.status().try_into()?, headers, body })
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
        check_size(&body)?;
    }
}
