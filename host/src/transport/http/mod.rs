//! Streamable HTTP: `/mcp`, `/mcp/KEY`, `/metrics` and `/healthz`. Other paths are the console's.

mod connections;
mod endpoint;
mod guard;
mod headers;
mod listener;
mod sessions;
mod tls;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
pub use listener::{Http, serve_runs};
use rmcp::model::ErrorData;

use super::mcp::Reply;

fn json(status: StatusCode, reply: Reply) -> Response {
    (
        status,
        [(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))],
        reply.json,
    )
        .into_response()
}

/// A request that never reaches the protocol.
struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let mut response =
            json(status, Reply::error(None, &ErrorData::invalid_request(message, None)));
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(hint.map(|(name, value)| (name, header::HeaderValue::from_static(value))));
        response
    }
}
