//! Where tools come from.

pub mod builtin;
pub mod plugin;
pub mod shipped;

use futures_util::future::BoxFuture;

use crate::gateway::Caller;
use crate::tool::{Arguments, Outcome, ToolSpec};

pub trait Source: Send + Sync {
    fn tools(&self) -> &[ToolSpec];

    /// Calls the tool at this position. Dropping the future cancels the call.
    fn call<'a>(
        &'a self,
        caller: &'a Caller,
        tool: usize,
        arguments: Arguments,
    ) -> BoxFuture<'a, Outcome>;

    /// What a model should know before it uses the tools.
    fn instructions(&self, _caller: &Caller) -> Option<String> {
        None
    }

    /// What is wrong although the source serves, such as a tool that was left out.
    fn warning(&self) -> Option<String> {
        None
    }
}
