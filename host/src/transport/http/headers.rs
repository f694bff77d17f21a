//! Revision 2026-07-28 repeats parts of the body in headers, for proxies to route on. A request in
//! which they disagree could be let through as one thing and run as another.

use std::borrow::Cow;

use axum::http::HeaderMap;
use data_encoding::BASE64;
use rmcp::model::{ErrorData, ProtocolVersion};

use crate::transport::mcp::{Request, Session};

/// Says whether the request stands alone, outside any session.
pub fn check(headers: &HeaderMap, request: &Request) -> Result<bool, ErrorData> {
    let declared = sole(headers, "mcp-protocol-version")?;
    let own = request.own_version().map(ProtocolVersion::as_str);
    if request.method == "initialize" && own.is_none() {
        return Ok(false);
    }
    let is_stateless = |version: &str| version >= ProtocolVersion::NO_INITIALIZE.as_str();
    if own.is_some() && own != declared {
        return Err(mismatch("MCP-Protocol-Version", "the version in `_meta`"));
    }
    if let Some(version) = declared
        .filter(|it| !ProtocolVersion::KNOWN_VERSIONS.iter().any(|known| known.as_str() == *it))
    {
        let version = serde_json::from_value(version.into()).unwrap_or_default();
        return Err(ErrorData::unsupported_protocol_version(
            version,
            ProtocolVersion::KNOWN_VERSIONS,
        ));
    }
    if !declared.is_some_and(is_stateless) && request.method != "server/discover" {
        return Ok(false);
    }
    if own.is_none()
        || request.params.meta.as_ref().is_none_or(|meta| meta.client_capabilities.is_none())
    {
        return Err(Session::incomplete_meta());
    }
    if sole(headers, "mcp-method")? != Some(&request.method) {
        return Err(mismatch("Mcp-Method", "the method"));
    }
    let name = match &*request.method {
        "tools/call" | "prompts/get" => Some(&request.params.name),
        "resources/read" => Some(&request.params.uri),
        _ => None,
    };
    if let Some(name) = name
        && sole(headers, "mcp-name")?.and_then(decode).as_deref() != name.as_deref()
    {
        return Err(mismatch("Mcp-Name", "the name or URI in the parameters"));
    }
    Ok(true)
}

fn sole<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, ErrorData> {
    let mut values = headers.get_all(name).iter();
    match (values.next().map(|value| value.to_str()).transpose(), values.next()) {
        (Ok(value), None) => Ok(value),
        _ => Err(ErrorData::header_mismatch(
            format!("the header {name} must come once, in ASCII"),
            None,
        )),
    }
}

fn decode(value: &str) -> Option<Cow<'_, str>> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => {
            Some(String::from_utf8(BASE64.decode(encoded.as_bytes()).ok()?).ok()?.into())
        }
        None => Some(value.into()),
    }
}

fn mismatch(header: &str, part: &str) -> ErrorData {
    ErrorData::header_mismatch(format!("the header {header} must repeat {part}"), None)
}
