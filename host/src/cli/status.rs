//! `status` and `plugin list`.

use anyhow::{Result, bail};
use serde_json::json;

use super::client::{self, Connection};
use super::output::{self, remark, say};
use pegboard::Kind;
use pegboard::control::{Answer, Request, SourceStatus, Status};
use pegboard::home::Home;

pub fn show(home: &Home, json: bool) -> Result<()> {
    let status = of(client::ask(home, &Request::Status, &[])?)?;
    if json {
        return output::json(&status);
    }
    say(format!(
        "pegboard {}, process {}, {}\n\n",
        status.version,
        status.pid,
        status.url.as_deref().unwrap_or("no HTTP")
    ))?;
    table(&status.sources)?;
    status
        .config_error
        .iter()
        .chain(&status.warnings)
        .try_for_each(|warning| say(format!("\nwarning: {warning}")))
}

pub fn plugins(home: &Home, json: bool) -> Result<()> {
    let mut status = of(client::ask(home, &Request::Status, &[])?)?;
    status.config_error.inspect(|error| remark(format!("warning: {error}")));
    status.sources.retain(|source| source.kind == Kind::Plugin);
    if json { output::json(&status.sources) } else { table(&status.sources) }
}

pub fn of(connection: Connection) -> Result<Status> {
    let Answer::Status(mut status) = connection.answer else {
        bail!("the host did not give its status")
    };
    status.warnings.extend(connection.outdated);
    Ok(status)
}

fn table(sources: &[SourceStatus]) -> Result<()> {
    let rows = sources.iter().map(|SourceStatus { key, kind, state, error, tools }| {
        let kind = json!(kind).as_str().unwrap_or_default().to_owned();
        [key.clone(), kind, state.clone(), tools.to_string(), error.clone().unwrap_or_default()]
    });
    output::table(["KEY", "KIND", "STATE", "TOOLS", ""], rows)
}
