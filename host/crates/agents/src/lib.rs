//! What is particular to each kind of agent: how it is started, and what its output means.
//!
//! Nothing here starts a process or knows the host. The runner does that, the same way for all.

pub mod api;
pub mod claude;
pub mod codex;
pub mod native;

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

/// The environment variable that holds the run's key, which must reach no command line.
pub const KEY_VARIABLE: &str = "PEGBOARD_KEY";
/// The gateway's tool through which Claude Code asks before it uses one of its own.
pub const PERMISSION_TOOL: &str = "tasks__request_permission";

/// Everything that decides how an agent's command line is started. The prompt goes to its stdin.
pub struct Brief<'a> {
    /// The MCP endpoint, on loopback.
    pub url: &'a str,
    /// For a first run a new UUID, and else what the last [`Event::Session`] said.
    pub session: &'a str,
    pub is_resumed: bool,
    /// Its working directory.
    pub dir: &'a Path,
    pub model: Option<&'a str>,
    pub base_url: Option<&'a str>,
    pub max_turns: u32,
    /// The longest that the gateway may take over a call, with the wait for its approval.
    pub call_timeout: Duration,
    pub rules: Rules<'a>,
}

/// A profile's patterns as the operator wrote them, for the gateway's tools and the agent's own.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub allowed_tools: Option<&'a [String]>,
    pub auto_approve: &'a [String],
    pub auto_deny: &'a [String],
    /// The profile says `otherwise = "ask"` or `"deny"` itself, as opposed to leaving it out.
    pub is_strict: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

/// Something that an agent did or reported.
#[derive(Debug, PartialEq)]
pub enum Event {
    /// What resumes this conversation.
    Session(String),
    /// The model has answered once more.
    Turn,
    Said(String),
    Called {
        tool: String,
        input: String,
    },
    Returned {
        text: String,
        is_error: bool,
    },
    /// About the run, such as that a request is being retried.
    Noted(String),
    /// Of this run so far. It replaces earlier figures.
    Spent {
        input_tokens: u64,
        output_tokens: u64,
        dollars: Option<f64>,
    },
    /// The result, or a reason that a person can act on.
    Finished(Result<String, String>),
}

/// Reads a command's stdout.
pub trait Listener: Send {
    /// `None` for a line that is not of this agent's protocol.
    fn hear(&mut self, line: &str) -> Option<Vec<Event>>;
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
