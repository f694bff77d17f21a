//! The commands' MCP client. Going through the tools, they have no rules of their own.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use pegboard::config::Name;
use pegboard::control::{Attach, Request};
use pegboard::home::Home;
use rmcp::model::{CallToolResult, ErrorData, ProtocolVersion};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{self, Connection};
use super::output;
use super::remote::Remote;

pub enum Client {
    /// The host cancels the calls when the connection closes.
    Local {
        stream: BufReader<UnixStream>,
        _connection: Box<Connection>,
    },
    Remote(Box<Remote>),
}

#[derive(Deserialize)]
struct Response<T> {
    result: Option<T>,
    error: Option<ErrorData>,
}

impl Client {
    /// Without a profile it is the operator, whom nothing limits.
    pub fn connect(home: Option<PathBuf>, profile: Option<Name>) -> Result<Self> {
        if let Some(remote) = Remote::from_environment()? {
            ensure!(
                profile.is_none_or(|it| it.is_default()),
                "with PEGBOARD_URL the key decides the profile; leave out --profile"
            );
            return Ok(Self::Remote(Box::new(remote)));
        }
        let (ours, theirs) = UnixStream::pair()?;
        let attach = Attach { operator: true, profile, ..client::attach_here() };
        let connection =
            client::ask(&Home::open(home)?, &Request::Attach(attach), &[theirs.as_fd(); 2])?;
        connection.outdated.as_ref().inspect(|warning| output::remark(warning));
        Ok(Self::Local { stream: BufReader::new(ours), _connection: Box::new(connection) })
    }

    /// `params` are members of an object, each followed by a comma.
    pub fn send(&mut self, method: &str, name: Option<&str>, params: &str) -> Result<()> {
        let params =
            name.map(|name| format!(r#""name":{},"#, json!(name))).unwrap_or_default() + params;
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": ProtocolVersion::V_2026_07_28,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": pegboard::OPERATOR, "version": pegboard::VERSION},
        });
        let request = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}"_meta":{meta}}}}}"#
        );
        match self {
            Self::Local { stream, .. } => {
                Ok(stream.get_mut().write_all((request + "\n").as_bytes())?)
            }
            Self::Remote(remote) => remote.send(method, name, request),
        }
    }

    /// `None` once the host is gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let message = match self {
            Self::Local { stream, .. } => stream.lines().next().and_then(Result::ok),
            Self::Remote(remote) => remote.receive(),
        };
        Ok(message.map(|it| serde_json::from_str(&it)).transpose()?)
    }

    pub fn request<T: DeserializeOwned>(
        &mut self,
        method: &str,
        name: Option<&str>,
        params: &str,
    ) -> Result<T> {
        self.send(method, name, params)?;
        let Response { result, error } = self
            .receive()?
            .context("the host stopped before it answered; the call may have taken effect")?;
        result.ok_or_else(|| anyhow!(error.map(|error| error.message).unwrap_or_default()))
    }

    /// `arguments` is a JSON object on one line.
    pub fn call(&mut self, tool: &str, arguments: &str) -> Result<CallToolResult> {
        self.request("tools/call", Some(tool), &format!(r#""arguments":{arguments},"#))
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
