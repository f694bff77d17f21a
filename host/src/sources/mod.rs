//! Where tools come from.

pub mod builtin;
pub mod plugin;
pub mod shipped;

use futures_util::future::BoxFuture;
use rmcp::model::{ErrorData, JsonObject};

use crate::gateway::{Call, Caller, Catalog};
use crate::tool::{Arguments, Outcome, ToolSpec};

pub trait Source: Send + Sync {
    fn tools(&self) -> &[ToolSpec];

    /// Calls the tool at this position. Dropping the future cancels the call.
    fn call(&self, call: Call, tool: usize, arguments: Arguments) -> BoxFuture<'_, Outcome>;

    fn catalog(&self) -> Option<&Catalog> {
        None
    }

    /// Answers an MCP request about the catalog, with names that are the source's own.
    fn consult(
        &self,
        _call: Call,
        method: &'static str,
        _params: String,
    ) -> BoxFuture<'_, Result<JsonObject, ErrorData>> {
        Box::pin(async move {
            Err(ErrorData::invalid_params(format!("this source does not answer `{method}`"), None))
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
