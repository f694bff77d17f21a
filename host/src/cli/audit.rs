//! `audit`: reads the trail. It starts no host.

use anyhow::Result;
use pegboard::access::audit::{Ending, Record};
use pegboard::control::{Order, Request};
use pegboard::home::Home;
use pegboard::rotating;
use wildmatch::WildMatch;

use super::{client, output};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// A name in which * stands for any text
    #[arg(long, value_name = "PATTERN")]
    tool: Option<String>,
    #[arg(long)]
    outcome: Option<Ending>,
    /// How many of the latest to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
    limit: usize,
    #[arg(long)]
    json: bool,
}

pub fn show(home: &Home, Options { caller, tool, outcome, limit, json }: Options) -> Result<()> {
    client::find(home, &Request::Order(Order::WriteAudit), &[])?;
    let (trail, tool) = (rotating::read(&home.audit())?, tool.as_deref().map(WildMatch::new));
    let is_wanted = |record: &Record| {
        caller.as_ref().is_none_or(|it| *it == record.caller)
            && tool.as_ref().is_none_or(|it| it.matches(&record.tool))
            && outcome.is_none_or(|it| it == record.outcome)
    };
    // A crash may have left half a line.
    let latest = trail.lines().rev().filter_map(|line| serde_json::from_str(line).ok());
    let mut records: Vec<_> = latest.filter(is_wanted).take(limit).collect();
    records.reverse();
    if json {
        return output::json(&records);
    }
    let rows = records.into_iter().map(
        |Record { at, caller, via, tool, through, ms, outcome, .. }| {
            let through = through.map(|plugin| format!(", through {plugin}")).unwrap_or_default();
            [
                output::time(at),
                format!("{caller} ({via}{through})"),
                tool.into(),
                format!("{ms:.1}"),
                outcome.to_string(),
            ]
        },
    );
    output::table_or("no calls match", ["AT", "CALLER", "TOOL", "MS", "OUTCOME"], rows)
}
