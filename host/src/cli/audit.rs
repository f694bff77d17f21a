//! `audit`: reads the trail. It starts no host.

use anyhow::Result;
use pegboard::access::audit::Record;
use pegboard::access::trail::{self, Search};
use pegboard::control::{Order, Request};
use pegboard::home::Home;

use super::{client, output};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    search: Search,
    /// How many of the latest to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
    limit: usize,
    #[arg(long)]
    json: bool,
}

pub fn show(home: &Home, Options { search, limit, json }: Options) -> Result<()> {
    client::find(home, &Request::Order(Order::WriteAudit), &[])?;
    let mut records = trail::latest(home, &search, limit, usize::MAX)?.records;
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
