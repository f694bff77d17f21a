//! Clients that expect their host to die in the middle of a call.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};
use ureq::Agent;

use crate::support::{PATIENCE, Pegboard, Web, stateless_meta};

pub enum Connection {
    Stdio(Child, BufReader<ChildStdout>),
    Http(Agent, Web),
}

impl Connection {
    pub fn stdio(board: &Pegboard) -> Self {
        let mut command = board.command(&["stdio"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self::Stdio(child, output)
    }

    pub fn http(web: &Web) -> Self {
        let config = Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE));
        Self::Http(config.http_status_as_error(false).build().new_agent(), web.clone())
    }

    /// The tool's result, or `None` if the connection ended before the whole reply.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let params = json!({"name": tool, "arguments": arguments, "_meta": stateless_meta()});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let reply = match self {
            Self::Stdio(child, output) => {
                child.stdin.as_mut()?.write_all(format!("{request}\n").as_bytes()).ok()?;
                let mut line = String::new();
                output.read_line(&mut line).ok()?;
                line.ends_with('\n').then_some(line)?
            }
            Self::Http(agent, web) => {
                let post = agent
                    .post(&web.url)
                    .content_type("application/json")
                    .header("accept", "application/json, text/event-stream")
                    .header("x-pegboard-key", &web.key)
                    .header("mcp-protocol-version", "2026-07-28")
                    .header("mcp-method", "tools/call")
                    .header("mcp-name", tool);
                post.send(request.to_string()).ok()?.body_mut().read_to_string().ok()?
            }
        };
        // A slow reply over HTTP comes as a stream of events.
        let event = reply.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
        let mut reply: Value = serde_json::from_str(event.unwrap_or(&reply)).unwrap();
        assert!(reply["result"].is_object(), "{tool}: {reply}");
        Some(reply["result"].take())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Self::Stdio(child, _) = self {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
