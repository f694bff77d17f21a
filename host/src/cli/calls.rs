//! `tools` and `call`, which are MCP clients like any other.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result};
use pegboard::Arguments;
use rmcp::model::{ContentBlock, ListToolsResult};

use super::mcp::Client;
use super::output;

pub fn tools(mut client: Client, json: bool) -> Result<()> {
    let ListToolsResult { tools, .. } = client.request("tools/list", None, "")?;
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

pub fn call(
    connect: impl FnOnce() -> Result<Client>,
    tool: &str,
    arguments: &str,
) -> Result<ExitCode> {
    let arguments =
        if arguments == "-" { io::read_to_string(io::stdin())? } else { arguments.to_owned() };
    let arguments = arguments.trim_start_matches('\u{feff}');
    serde_json::from_str::<Arguments>(arguments)
        .context("the arguments must be one JSON object, such as '{\"text\": \"hi\"}'")?;
    // In valid JSON a line end is only ever whitespace.
    let result = connect()?.call(tool, &arguments.replace('\n', " "))?;
    for block in &result.content {
        match block {
            ContentBlock::Text(text) => output::data(&text.text)?,
            other => output::data(&serde_json::to_string(other)?)?,
        }
    }
    if let Some(object) = result.structured_content.as_ref().filter(|_| result.content.is_empty()) {
        output::data(&object.to_string())?;
    }
    Ok(if result.is_error == Some(true) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
