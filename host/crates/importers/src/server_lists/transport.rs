//! Decides how a listed server is reached, or why pegboard cannot serve it.

use serde_json::Value;

use super::command_line;
use super::fields::{self, Fields};
use super::layout::Listed;

pub const URL_FIELDS: [&str; 3] = ["httpUrl", "serverUrl", "url"];

const NOT_A_SERVER: &str = "it has neither a command nor a url; add one, then import again";
const LEGACY_SSE: &str = "it uses the legacy SSE transport, which pegboard does not speak; \
    add it with its Streamable HTTP url (often ending in /mcp), or behind a stdio bridge";
const OTHER_TRANSPORT: &str = "it uses WebSocket or another transport that pegboard does not \
    speak; add it with a Streamable HTTP url, or behind a stdio bridge";
const NOT_HTTP: &str = "its url does not start with http:// or https://; correct it, or put the \
    server behind a stdio bridge";
const BAD_ARGS: &str = "its `args` is not a list; correct it, then import again";
const ITSELF: &str = "it is pegboard itself; keep it in the client's list";

pub enum Transport {
    Local(Command),
    Remote(String),
}

pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    pub was_split: bool,
}

/// The transport, and the fields that remain to be converted.
pub fn choose(listed: &Listed) -> Result<(Transport, Fields), &'static str> {
    let mut fields = Fields::of(listed.definition).ok_or(NOT_A_SERVER)?;
    let kind = fields.take(&["type", "transport", "transportType"], fields::text);
    let kind = kind.map(|kind| kind.to_ascii_lowercase().replace(['-', '_'], ""));
    let transport = match kind.as_deref() {
        Some("stdio" | "local") | None => match command(listed, &mut fields)? {
            Some(command) => Transport::Local(command),
            None => remote(listed, &mut fields, false)?,
        },
        Some("http" | "streamablehttp" | "remote") => remote(listed, &mut fields, true)?,
        Some("sse") => return Err(LEGACY_SSE),
        Some(_) => return Err(OTHER_TRANSPORT),
    };
    Ok((transport, fields))
}

fn command(listed: &Listed, fields: &mut Fields) -> Result<Option<Command>, &'static str> {
    let args = &listed.definition["args"];
    let has_args = args.as_array().map_or(args.is_string(), |args| !args.is_empty());
    let words = fields.take(&["command"], |command| match command {
        Value::String(line) => Some(command_line::split(line, has_args, listed.project.as_deref())),
        other => fields::texts(other),
    });
    let mut words = words.unwrap_or_default().into_iter();
    let Some(program) = words.next() else { return Ok(None) };
    if matches!(program.rsplit(['/', '\\']).next(), Some("pegboard" | "pegboard.exe")) {
        return Err(ITSELF);
    }
    let was_split = words.len() > 0 || args.is_string();
    let more = fields.take(&["args"], |args| match args {
        Value::String(line) => Some(command_line::words(line)),
        other => fields::texts(other),
    });
    if fields.remaining().any(|name| name == "args") {
        return Err(BAD_ARGS);
    }
    Ok(Some(Command {
        program,
        args: words.chain(more.into_iter().flatten()).collect(),
        was_split,
    }))
}

fn remote(
    listed: &Listed,
    fields: &mut Fields,
    says_http: bool,
) -> Result<Transport, &'static str> {
    let url = fields.take(&URL_FIELDS, |url| Some(url.as_str()?.trim().to_owned()));
    let url = url.ok_or(NOT_A_SERVER)?;
    let address = url.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
    let says_http = says_http || listed.definition["httpUrl"].is_string();
    let starts = |starts: &[&str]| starts.iter().any(|start| address.starts_with(start));
    if starts(&["ws://", "wss://"]) {
        Err(OTHER_TRANSPORT)
    } else if !starts(&["http://", "https://", "$"]) {
        Err(NOT_HTTP)
    } else if !says_http && address.trim_end_matches('/').ends_with("/sse") {
        Err(LEGACY_SSE)
    } else if listed.name == "pegboard"
        || starts(&["http://127.0.0.1:7411/mcp", "http://localhost:7411/mcp"])
    {
        Err(ITSELF)
    } else {
        Ok(Transport::Remote(url))
    }
}
