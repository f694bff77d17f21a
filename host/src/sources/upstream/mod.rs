//! Another MCP server as a source of tools.
//!
//! A [`Server`] has a tenancy for each caller, and a tenancy has a link: one child process or HTTP
//! session. As in `transport`, rmcp's client is not used, because it would rewrite the results.

mod child;
mod handshake;
mod link;
pub mod login;
mod offer;
mod output;
mod param_headers;
mod questions;
mod relay;
mod remote;
mod server;
mod standing;
mod tenancy;
mod watching;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use link::{Failure, Request};
use offer::Offer;
pub use offer::remembered_names;
use rmcp::model::{ErrorCode, ErrorData, JsonObject};
use serde_json::{Value, json};
pub use server::{Plan, Server};

use super::Source;
use crate::gateway::{Call, Caller, Catalog};
use crate::tool::{Arguments, Outcome, Step, ToolSpec};

/// A server with the lists that it had at one time.
struct ServerSource {
    server: Arc<Server>,
    offer: Arc<Offer>,
}

impl Source for ServerSource {
    fn tools(&self) -> &[ToolSpec] {
        &self.offer.tools
    }

    fn call(
        &self,
        call: Call,
        tool: usize,
        arguments: Arguments,
    ) -> BoxFuture<'_, Result<Step<Outcome>, ErrorData>> {
        async move {
            let name = &*self.offer.tools[tool].listed.name;
            let request = Request {
                method: "tools/call",
                members: format!(r#""name":{},"arguments":{}"#, json!(name), arguments.to_json()),
                name: Some(name),
                headers: self.offer.param_headers[tool].of(&arguments),
            };
            match self.server.relay(call, request).await {
                Ok(Step::Done(result)) => Ok(Step::Done(Outcome::relayed(result))),
                Ok(Step::Asks(mut question)) => {
                    question.arguments = arguments;
                    Ok(Step::Asks(question))
                }
                Err(Failure::Error(error)) => Err(error),
                Err(failure) => {
                    Ok(Step::Done(Outcome::error(self.server.explain(failure).message)))
                }
            }
        }
        .boxed()
    }

    fn catalog(&self) -> Option<&Catalog> {
        Some(&self.offer.catalog)
    }

    fn consult(
        &self,
        call: Call,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'_, Result<Step<JsonObject>, ErrorData>> {
        async move {
            let name = params["uri"].as_str().or(params["name"].as_str());
            match self.server.relay(call, Request { name, ..Request::new(method, &params) }).await {
                Ok(Step::Done(result)) => {
                    link::parsed(&result).map(Step::Done).map_err(|it| self.server.explain(it))
                }
                Ok(Step::Asks(question)) => Ok(Step::Asks(question)),
                // The host says that it completes, whether or not each server does.
                Err(Failure::Error(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    Err(ErrorData::invalid_params(error.message, error.data))
                }
                Err(failure) => Err(self.server.explain(failure)),
            }
        }
        .boxed()
    }

    fn watch<'a>(
        &'a self,
        call: &'a Call,
        uri: &'a str,
    ) -> BoxFuture<'a, Result<BoxStream<'static, String>, ErrorData>> {
        async move { self.server.watch(call, uri).await.map_err(|it| self.server.explain(it)) }
            .boxed()
    }

    fn instructions(&self, _caller: &Caller) -> Option<String> {
        self.offer.listed.instructions.clone()
    }

    fn warning(&self) -> Option<String> {
        super::joined(&self.offer.warnings)
    }
}
