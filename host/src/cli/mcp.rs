//! The commands' MCP client. Going through the tools, they have no rules of their own.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow, ensure};
use pegboard::control::{Attach, Request};
use pegboard::home::Home;
use rmcp::model::{CallToolResult, ErrorData, ProtocolVersion};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{self, Connection};
use super::output;

pub struct Client {
    stream: BufReader<UnixStream>,
    /// The host cancels this client's calls when it closes.
    _connection: Connection,
}

#[derive(Deserialize)]
struct Response<T> {
    result: Option<T>,
    error: Option<ErrorData>,
}

impl Client {
    pub fn connect(home: &Home) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let attach = Attach { operator: true, ..client::attach_here() };
        let connection = client::ask(home, &Request::Attach(attach), &[theirs.as_fd(); 2])?;
        connection.outdated.as_ref().inspect(|warning| output::remark(warning));
        Ok(Self { stream: BufReader::new(ours), _connection: connection })
    }

    /// `params` are members of an object, each followed by a comma.
    pub fn send(&mut self, method: &str, params: &str) -> Result<()> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": ProtocolVersion::V_2026_07_28,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": pegboard::OPERATOR, "version": pegboard::VERSION},
        });
        let request = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}"_meta":{meta}}}}}"#
        );
        Ok(self.stream.get_mut().write_all((request + "\n").as_bytes())?)
    }

    /// `None` once the host is gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let mut line = String::new();
        Ok(self
            .stream
            .read_line(&mut line)
            .is_ok_and(|count| count > 0)
            .then(|| serde_json::from_str(&line))
            .transpose()?)
    }

    pub fn request<T: DeserializeOwned>(&mut self, method: &str, params: &str) -> Result<T> {
        self.send(method, params)?;
        let Response { result, error } = self
            .receive()?
            .context("the host stopped before it answered; the call may have taken effect")?;
        result.ok_or_else(|| anyhow!(error.map(|error| error.message).unwrap_or_default()))
    }

    /// `arguments` is a JSON object on one line.
    pub fn call(&mut self, tool: &str, arguments: &str) -> Result<CallToolResult> {
        self.request("tools/call", &format!(r#""name":{},"arguments":{arguments},"#, json!(tool)))
    }

    /// Calls a built-in tool, whose error becomes this one's.
    pub fn tasks(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let result = self.call(&format!("tasks__{tool}"), &arguments.to_string())?;
        let object = result.structured_content.unwrap_or_default();
        let text =
            result.content.first().and_then(|block| block.as_text()).map(|block| &*block.text);
        ensure!(
            result.is_error != Some(true),
            "{}",
            object["error"].as_str().or(text).unwrap_or_default()
        );
        Ok(object)
    }
}
