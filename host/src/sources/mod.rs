//! Where tools come from.

pub mod builtin;
pub mod log;
pub mod plugin;
pub mod shipped;
pub mod upstream;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use rmcp::model::{ErrorData, JsonObject};
use serde_json::Value;

use crate::gateway::{Call, Caller, Catalog};
use crate::tool::{Arguments, Outcome, Step, ToolSpec};

const WARNINGS_SHOWN: usize = 20;

pub trait Source: Send + Sync {
    fn tools(&self) -> &[ToolSpec];

    /// Calls the tool at this position. Dropping the future cancels the call.
    fn call(
        &self,
        call: Call,
        tool: usize,
        arguments: Arguments,
    ) -> BoxFuture<'_, Result<Step<Outcome>, ErrorData>>;

    fn catalog(&self) -> Option<&Catalog> {
        None
    }

    /// Answers an MCP request about the catalog, with names that are the source's own.
    fn consult(
        &self,
        _call: Call,
        method: &'static str,
        _params: Value,
    ) -> BoxFuture<'_, Result<Step<JsonObject>, ErrorData>> {
        Box::pin(async move {
            Err(ErrorData::invalid_params(format!("this source does not answer `{method}`"), None))
        })
    }

    /// The URIs that change, of this resource or its parts.
    fn watch<'a>(
        &'a self,
        _call: &'a Call,
        _uri: &'a str,
    ) -> BoxFuture<'a, Result<BoxStream<'static, String>, ErrorData>> {
        Box::pin(async {
            Err(ErrorData::invalid_params(
                "this source does not tell of changes to its resources",
                None,
            ))
        })
    }

    /// What a model should know before it uses the tools.
    fn instructions(&self, _caller: &Caller) -> Option<String> {
        None
    }

    /// What is wrong although the source serves, such as a tool that was left out.
    fn warning(&self) -> Option<String> {
        None
    }
}

fn joined(warnings: &[String]) -> Option<String> {
    let more =
        warnings.len().checked_sub(WARNINGS_SHOWN + 1).map(|it| format!("and {} more", it + 1));
    warnings.iter().take(WARNINGS_SHOWN).cloned().chain(more).reduce(|all, next| all + "; " + &next)
}
