//! `connect`: what to run or paste so that a client starts `pegboard stdio`, or calls over HTTP.

use anyhow::{Context, Result};
use clap::ValueEnum;
use pegboard::config::profile::no_such_profile;
use pegboard::config::{Config, Name};
use pegboard::control::Request;
use pegboard::home::Home;
use serde_json::{Value, json};

use super::output::{self, remark};
use super::{client, keys, status};

#[derive(clap::Args)]
pub struct Options {
    client: Client,
    /// Over HTTP, with a new key for that client
    #[arg(long)]
    http: bool,
    #[arg(long, value_name = "P", default_value_t)]
    profile: Name,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    Claude,
    Codex,
    Cursor,
    Vscode,
    Gemini,
}

pub fn show(home: &Home, Options { client, http, profile }: Options) -> Result<()> {
    if http { over_http(home, client, profile) } else { over_stdio(home, client, &profile) }
}

fn over_http(home: &Home, client: Client, profile: Name) -> Result<()> {
    let status = status::of(client::ask(home, &Request::Status, &[])?)?;
    let url = status
        .public_url
        .or(status.url)
        .context("the host serves no HTTP; `pegboard status` says why")?;
    let (issued, base) =
        (keys::list(home)?, client.to_possible_value().context("a client has a name")?);
    let names = [base.get_name().to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!("{}-{number}", base.get_name())));
    let name =
        names.flat_map(Name::try_from).find(|name| issued.iter().all(|key| key.name != *name));
    let bearer = format!("Bearer {}", keys::issue(home, name.unwrap_or_default(), profile, None)?);
    remark("An HTTP client cannot start the host, so keep `pegboard serve` running.");
    let headers = json!({"Authorization": bearer});
    match client {
        Client::Claude => {
            let words = ["pegboard", &url, "--header", &format!("Authorization: {bearer}")];
            output::data(&format!(
                "claude mcp add --scope user --transport http {}",
                shlex::try_join(words)?
            ))
        }
        Client::Codex => {
            remark("Merge this into ~/.codex/config.toml:");
            let (url, bearer) = (toml::Value::from(url), toml::Value::from(bearer));
            output::data(&format!(
                "[mcp_servers.pegboard]\nurl = {url}\nhttp_headers = {{ Authorization = {bearer} }}"
            ))
        }
        Client::Cursor => snippet(client, json!({"url": url, "headers": headers})),
        Client::Gemini => snippet(client, json!({"httpUrl": url, "headers": headers})),
        Client::Vscode => snippet(client, json!({"type": "http", "url": url, "headers": headers})),
    }
}

fn over_stdio(home: &Home, client: Client, profile: &Name) -> Result<()> {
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
    if !profile.is_default() {
        anyhow::ensure!(
            Config::read(home)?.profiles.contains_key(profile),
            no_such_profile(profile)
        );
        args.extend(["--profile", profile.as_str()]);
    }
    let command = |add: &str| {
        output::data(&format!(
            "{add} pegboard -- {}",
            shlex::try_join([program].into_iter().chain(args.clone()))?
        ))
    };
    match client {
        Client::Claude => command("claude mcp add --scope user"),
        Client::Codex => command("codex mcp add"),
        Client::Cursor | Client::Gemini => {
            snippet(client, json!({"command": program, "args": args}))
        }
        Client::Vscode => {
            snippet(client, json!({"type": "stdio", "command": program, "args": args}))
        }
    }
}

/// For the clients whose settings are JSON.
fn snippet(client: Client, server: Value) -> Result<()> {
    let (file, section) = match client {
        Client::Cursor => ("~/.cursor/mcp.json", "mcpServers"),
        Client::Gemini => ("~/.gemini/settings.json", "mcpServers"),
        // A key does not belong in a file that is committed.
        _ if server.get("headers").is_some() => {
            ("the file that \"MCP: Open User Configuration\" opens", "servers")
        }
        _ => (".vscode/mcp.json", "servers"),
    };
    remark(format!("Merge this into {file}:"));
    output::json(&json!({section: {"pegboard": server}}))
}
