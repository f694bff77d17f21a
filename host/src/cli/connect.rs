//! `connect`: what to run or paste so that a client starts `pegboard stdio`.

use anyhow::{Context, Result};
use serde_json::json;

use super::output::{self, remark};
use pegboard::home::Home;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Cursor,
    Vscode,
    Gemini,
}

pub fn show(home: &Home, client: Client) -> Result<()> {
    // In full, because desktop programs often lack the shell's PATH and environment.
    let program = std::env::current_exe()?;
    let program = program.to_str().context("the path of pegboard is not UTF-8; move it")?;
    let mut args = vec!["stdio"];
    if Home::default_dir().is_none_or(|default| default != home.dir()) {
        args.extend([
            "--home",
            home.dir().to_str().context("the path of the home is not UTF-8; move it")?,
        ]);
    }
    let command = |add: &str| {
        output::data(&format!(
            "{add} pegboard -- {}",
            shlex::try_join([program].into_iter().chain(args.clone()))?
        ))
    };
    let snippet = |file: &str, section: &str, server| {
        remark(format!("Merge this into {file}:"));
        output::json(&json!({section: {"pegboard": server}}))
    };
    let server = json!({"command": program, "args": args});
    match client {
        Client::Claude => command("claude mcp add --scope user"),
        Client::Codex => command("codex mcp add"),
        Client::Cursor => snippet("~/.cursor/mcp.json", "mcpServers", server),
        Client::Gemini => snippet("~/.gemini/settings.json", "mcpServers", server),
        Client::Vscode => snippet(
            ".vscode/mcp.json",
            "servers",
            json!({"type": "stdio", "command": program, "args": args}),
        ),
    }
}
