//! Sends any request, and reports the response whatever its status.

use std::collections::BTreeMap;

use pegboard_sdk::http::header::{self, HeaderName, HeaderValue};
use pegboard_sdk::http::{self, HeaderMap, Method, Response};
use pegboard_sdk::{Context, Result};
use serde::Serialize;

use crate::{USER_AGENT, body};

const MAX_BODY: usize = 20_000;

#[derive(Debug, PartialEq, Serialize)]
pub struct Answer {
    status: u16,
    headers: BTreeMap<String, String>,
    /// None if it is binary.
    body: Option<String>,
    /// What is left out of `body`, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<String>,
}

/// Sends an HTTP request and returns {status, headers, body}, whatever the status.
/// `truncated` says if the body was cut. To read a page, use `get`.
#[pegboard_sdk::tool(destructive, open_world)]
fn request(
    /// Such as POST, PUT, PATCH, DELETE or HEAD.
    method: &str,
    url: &str,
    /// Name the body's Content-Type here.
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
) -> Result<Answer> {
    let method = (method.to_ascii_uppercase().parse::<Method>().ok())
        .with_context(|| format!("`{method}` is not a method such as POST"))?;
    let headers = header_map(headers.unwrap_or_default())?;
    Ok(answer(&http::send(method, url, headers, body.unwrap_or_default().as_bytes())?))
}

fn header_map(given: BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    headers.insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
    for (name, value) in given {
        let (parsed, value) = (name.parse::<HeaderName>().ok().zip(value.parse().ok()))
            .with_context(|| {
                format!("the header `{name}` is not valid; give a name without spaces and a value on one line")
            })?;
        headers.try_insert(parsed, value).context("there are too many headers")?;
    }
    Ok(headers)
}

fn answer(response: &Response) -> Answer {
    let headers = response.headers.keys().map(|name| {
        let values = response.headers.get_all(name).iter();
        let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        (name.to_string(), values.join(", "))
    });
    let (body, truncated) = match body::text(response) {
        Some(text) => {
            let (end, size) = (text.floor_char_boundary(MAX_BODY), text.len());
            let note = (end < size).then(|| format!("the body is cut at byte {end} of {size}"));
            (Some(text[..end].to_owned()), note)
        }
        None if response.body.is_empty() => (Some(String::new()), None),
        None => (None, Some(format!("the body is {} bytes of binary", response.body.len()))),
    };
    Answer { status: response.status.as_u16(), headers: headers.collect(), body, truncated }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::tests::response;

    #[test]
    fn a_long_body_is_cut_and_says_so() {
        let expected = Answer {
            status: 500,
            headers: [("content-type".into(), "text/plain".into())].into(),
            body: Some("a".repeat(20_000)),
            truncated: Some("the body is cut at byte 20000 of 20001".into()),
        };
        assert_eq!(answer(&response(500, "text/plain", &[b'a'; 20_001])), expected);
    }

    #[test]
    fn given_headers_win_and_are_checked() {
        let with = |value: &str| header_map([("User-Agent".into(), value.into())].into());
        assert_eq!(with("mine").unwrap()["user-agent"], "mine");
        assert!(with("a\r\nb: c").is_err());
    }
}
