//! HTTP requests, with the feature `http`.
//!
//! The plugin must declare [`needs_hosts`](crate::Setup::needs_hosts). A status such as 404 is a
//! [`Response`] like any other; an `Err` means that none arrived.
//!
//! ```
//! use pegboard_sdk::{Result, http, plugin, tool};
//!
//! /// Gives the height of the tide in metres.
//! #[tool(read_only)]
//! fn tide() -> Result<f64> {
//!     http::get("https://tides.example/now")?.json()
//! }
//!
//! plugin!(tide; |plugin| plugin.needs_hosts(["tides.example"]));
//!
//! # fn main() -> Result<()> {
//! use pegboard_sdk::testing::{Host, Reply, json};
//!
//! let host = Host::new(PLUGIN);
//! host.on_request("GET", "https://tides.example/now", |_| Ok(Reply::json(json!(2.5))));
//! assert_eq!(host.call("tide", json!({}))?.text(), "2.5");
//! # Ok(()) }
//! ```

pub use http::{HeaderMap, Method, StatusCode, header};
use serde::de::DeserializeOwned;
pub use url::Url;

use crate::{Context, Result, bail, ensure, host};

/// The most bytes in the body of a response. A longer one is an error.
pub const MAX_BODY: usize = 32 << 20;
const MAX_REDIRECTS: usize = 10;

/// A response, read to its end.
#[derive(Clone, Debug)]
pub struct Response {
    /// Where the redirects led.
    pub url: Url,
    /// It may be an error, such as 404.
    pub status: StatusCode,
    /// Those of the last response, if there were redirects.
    pub headers: HeaderMap,
    /// At most [`MAX_BODY`] bytes.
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

/// Sends a `GET` request with no headers of its own. See [`send`].
pub fn get(url: &str) -> Result<Response> {
    send(Method::GET, url, HeaderMap::new(), &[])
}

/// Sends a request, and waits for the whole response.
///
/// It follows up to 10 redirects as a browser does. The host checks each anew, and no header that
/// may hold a secret goes on to another origin.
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
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "a URL cannot hold a login; send an Authorization header"
    );
    let scheme = url.scheme();
    ensure!(
        matches!(scheme, "http" | "https"),
        "`{scheme}` URLs cannot be fetched; use http or https"
    );
    host::http::exchange(method, url, headers, body)
}

pub(crate) fn check_size(body: &[u8]) -> Result<()> {
    ensure!(body.len() <= MAX_BODY, "the response is larger than {} MiB", MAX_BODY >> 20);
    Ok(())
}
