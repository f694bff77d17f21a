//! `tools` and `call`, which are MCP clients like any other.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, ListToolsResult, ProtocolVersion};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::client::{self, Connection};
use super::output;
use pegboard::Arguments;
use pegboard::control::Request;
use pegboard::home::Home;

pub fn tools(home: &Home, json: bool) -> Result<()> {
    let ListToolsResult { tools, .. } = Client::connect(home)?.request("tools/list", "")?;
    if json {
        return output::json(&tools);
    }
    let summary = |text: &str| {
        text.split(". ")
            .next()
            .unwrap_or(text)
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end_matches('.')
            .to_owned()
    };
    let rows = tools.iter().map(|tool| {
        [tool.name.to_string(), summary(tool.description.as_deref().unwrap_or_default())]
    });
    output::table(["TOOL", "DESCRIPTION"], rows)
}

pub fn call(home: &Home, tool: &str, arguments: &str) -> Result<ExitCode> {
    let arguments =
        if arguments == "-" { io::read_to_string(io::stdin())? } else { arguments.to_owned() };
    let arguments = arguments.trim_start_matches('\u{feff}');
    serde_json::from_str::<Arguments>(arguments)
        .context("the arguments must be one JSON object, such as '{\"text\": \"hi\"}'")?;
    // In valid JSON a line end is only ever whitespace.
    let params = format!(r#""name":{},"arguments":{},"#, json!(tool), arguments.replace('\n', " "));
    let result: CallToolResult = Client::connect(home)?.request("tools/call", &params)?;
    for block in &result.content {
        match block {
            ContentBlock::Text(text) => output::data(&text.text)?,
            other => output::data(&serde_json::to_string(other)?)?,
        }
    }
    Ok(if result.is_error == Some(true) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

struct Client {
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
    fn connect(home: &Home) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let connection =
            client::ask(home, &Request::Attach(client::attach_here()), &[theirs.as_fd(); 2])?;
        connection.outdated.as_ref().inspect(|warning| output::remark(warning));
        Ok(Self { stream: BufReader::new(ours), _connection: connection })
    }

    /// `params` are members of an object, each followed by a comma.
    fn request<T: DeserializeOwned>(&mut self, method: &str, params: &str) -> Result<T> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": ProtocolVersion::V_2026_07_28,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": "operator", "version": pegboard::VERSION},
        });
        let request = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{{{params}"_meta":{meta}}}}}"#
        );
        self.stream.get_mut().write_all((request + "\n").as_bytes())?;
        let mut line = String::new();
        ensure!(
            self.stream.read_line(&mut line).is_ok_and(|count| count > 0),
            "the host stopped before it answered; the call may have taken effect"
        );
        let Response { result, error } = serde_json::from_str(&line)?;
        result.ok_or_else(|| anyhow!(error.map(|error| error.message).unwrap_or_default()))
    }
}
