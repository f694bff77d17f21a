//! What to run or paste so that a client starts `pegboard stdio`, or calls over HTTP.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::access::keys::KeyInfo;
use crate::config::Name;
use crate::home::Home;

pub const KEEP_SERVING: &str =
    "An HTTP client cannot start the host, so keep `pegboard serve` running.";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Client {
    Claude,
    Codex,
    Cursor,
    Vscode,
    Gemini,
}

pub struct Snippet {
    /// The file to merge it into. Without one, it is a command.
    pub file: Option<&'static str>,
    pub text: String,
}

impl Client {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self)
            .map(|it| it.get_name().to_owned())
            .unwrap_or_default()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub fn free_key_name(self, issued: &[KeyInfo]) -> Name {
        crate::config::numbered(&self.name(), '-')
            .flat_map(Name::try_from)
            .find(|name| issued.iter().all(|key| key.name != *name))
            .unwrap_or_default()
    }

    pub fn over_http(self, url: &str, key: &str) -> Result<Snippet> {
        let bearer = format!("Bearer {key}");
        let headers = json!({"Authorization": bearer});
        Ok(match self {
            Self::Claude => {
                let words = ["pegboard", url, "--header", &format!("Authorization: {bearer}")];
                command("claude mcp add --scope user --transport http", words)?
            }
            Self::Codex => {
                let (url, bearer) = (toml::Value::from(url), toml::Value::from(bearer));
                Snippet {
                    file: Some("~/.codex/config.toml"),
                    text: format!(
                        "[mcp_servers.pegboard]\nurl = {url}\nhttp_headers = {{ Authorization = {bearer} }}"
                    ),
                }
            }
            Self::Cursor => self.settings(json!({"url": url, "headers": headers})),
            Self::Gemini => self.settings(json!({"httpUrl": url, "headers": headers})),
            Self::Vscode => self.settings(json!({"type": "http", "url": url, "headers": headers})),
        })
    }

    /// `program` is given in full, because desktop programs often lack the shell's `PATH`.
    pub fn over_stdio(self, program: &Path, home: &Home, profile: &Name) -> Result<Snippet> {
        let program = program.to_str().context("the path of pegboard is not UTF-8; move it")?;
        let mut args = vec!["stdio"];
        if Home::default_dir().is_none_or(|default| default != home.dir()) {
            args.extend([
                "--home",
                home.dir().to_str().context("the path of the home is not UTF-8; move it")?,
            ]);
        }
        if !profile.is_default() {
            args.extend(["--profile", profile.as_str()]);
        }
        let words = ["pegboard", "--", program].into_iter().chain(args.clone());
        Ok(match self {
            Self::Claude => command("claude mcp add --scope user", words)?,
            Self::Codex => command("codex mcp add", words)?,
            Self::Cursor | Self::Gemini => self.settings(json!({"command": program, "args": args})),
            Self::Vscode => {
                self.settings(json!({"type": "stdio", "command": program, "args": args}))
            }
        })
    }

    /// For the clients whose settings are JSON.
    fn settings(self, server: Value) -> Snippet {
        let (file, section) = match self {
            Self::Cursor => ("~/.cursor/mcp.json", "mcpServers"),
            Self::Gemini => ("~/.gemini/settings.json", "mcpServers"),
            // A key does not belong in a file that is committed.
            _ if server.get("headers").is_some() => {
                ("the file that \"MCP: Open User Configuration\" opens", "servers")
            }
            _ => (".vscode/mcp.json", "servers"),
        };
        Snippet { file: Some(file), text: format!("{:#}", json!({section: {"pegboard": server}})) }
    }
}

fn command<'a>(start: &str, words: impl IntoIterator<Item = &'a str>) -> Result<Snippet> {
    Ok(Snippet { file: None, text: format!("{start} {}", shlex::try_join(words)?) })
}
