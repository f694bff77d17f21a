//! Searching the audit trail, from its end.

use anyhow::Result;
use wildmatch::WildMatch;

use super::audit::{Ending, Record};
use crate::home::Home;
use crate::rotating;

#[derive(clap::Args)]
pub struct Search {
    #[arg(long, value_name = "NAME")]
    pub caller: Option<String>,
    /// A name in which * stands for any text
    #[arg(long, value_name = "PATTERN")]
    pub tool: Option<String>,
    #[arg(long)]
    pub outcome: Option<Ending>,
}

pub struct Found {
    /// Newest first.
    pub records: Vec<Record<'static>>,
    pub searched: usize,
    pub is_complete: bool,
}

/// Up to `limit` matches among the latest `depth` calls.
pub fn latest(home: &Home, search: &Search, limit: usize, depth: usize) -> Result<Found> {
    let tool = search.tool.as_deref().map(WildMatch::new);
    let is_wanted = |record: &Record| {
        search.caller.as_ref().is_none_or(|it| *it == record.caller)
            && tool.as_ref().is_none_or(|it| it.matches(&record.tool))
            && search.outcome.is_none_or(|it| it == record.outcome)
    };
    let (mut lines, mut searched) = (rotating::latest_lines(&home.audit())?, 0);
    let read = lines.by_ref().take(depth).inspect(|_| searched += 1);
    // A crash may have left half a line.
    let records = read
        .filter_map(|line| serde_json::from_str(&line).ok())
        .filter(is_wanted)
        .take(limit)
        .collect();
    Ok(Found { records, searched, is_complete: lines.next().is_none() })
}
