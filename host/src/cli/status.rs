//! `status`, `plugin list` and `plugin show`.

use anyhow::{Result, bail};

use super::client::{self, Connection};
use super::output::{self, remark, say};
use pegboard::Kind;
use pegboard::config::EntryKey;
use pegboard::control::{Answer, Order, Request, SourceStatus, Status};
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

pub fn plugin(home: &Home, key: &EntryKey, json: bool) -> Result<()> {
    let Answer::Plugin(report) = client::order(home, Order::Inspect(key.to_string()))? else {
        bail!("the host did not describe the plugin")
    };
    if json {
        return output::json(&report);
    }
    let name = if report.name.is_empty() {
        "a plain component".to_owned()
    } else {
        format!("{} {}", report.name, report.version)
    };
    say(format!("{key}: {}, {}\n\n", pegboard::terminal::inert_line(&name), report.status.state))?;
    let cell = |items: &[String]| if items.is_empty() { "-".to_owned() } else { items.join(", ") };
    let rows = report
        .capabilities
        .iter()
        .map(|it| [it.capability.clone(), cell(&it.asked), cell(&it.granted), cell(&it.missing)]);
    output::table(["CAPABILITY", "ASKED", "GRANTED", "MISSING"], rows)?;
    report.status.error.iter().try_for_each(|error| say(format!("\nwarning: {error}")))
}

pub fn of(connection: Connection) -> Result<Status> {
    let Answer::Status(mut status) = connection.answer else {
        bail!("the host did not give its status")
    };
    status.warnings.extend(connection.outdated);
    Ok(status)
}

fn table(sources: &[SourceStatus]) -> Result<()> {
    let rows =
        sources.iter().map(|SourceStatus { key, kind, state, error, tools, profile, .. }| {
            let kind =
                profile.as_ref().map_or(kind.to_string(), |profile| format!("{kind} of {profile}"));
            [key.clone(), kind, state.clone(), tools.to_string(), error.clone().unwrap_or_default()]
        });
    output::table(["KEY", "KIND", "STATE", "TOOLS", ""], rows)
}
