//! The audit trail, newest first.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use maud::html;

use super::{Page, View};
use crate::access::audit::{Ending, Record};
use crate::access::trail::{self, Search};
use crate::console::widgets::{clock, count, duration, empty, options, shortened, state};

/// Each step back shows more rows, and looks through more of the trail.
const ROWS: [usize; 3] = [100, 500, 2000];
const SEARCHED: [usize; 3] = [20_000, 100_000, usize::MAX];

pub fn page(view: &View) -> Result<Page> {
    let query = &view.query;
    let search = Search {
        caller: query.given("caller").map(str::to_owned),
        // Typed text finds any name that holds it.
        tool: query
            .given("tool")
            .map(|it| if it.contains('*') { it.to_owned() } else { format!("*{it}*") }),
        outcome: Ending::from_str(query.get("outcome"), true).ok(),
    };
    let step = query.get("step").parse::<usize>().unwrap_or(0).min(ROWS.len() - 1);
    let found = trail::latest(&view.host.home, &search, ROWS[step], SEARCHED[step])?;
    let body = html! {
        .heading { h1 { "Audit" } }
        form.filters role="search" action="/audit" {
            input type="search" name="tool" value=(query.get("tool")) placeholder="Tool  ( / )" aria-label="Tool" aria-keyshortcuts="/";
            input name="caller" value=(query.get("caller")) placeholder="Caller" aria-label="Caller" autocomplete="off";
            select name="outcome" aria-label="Outcome" {
                option value="" { "Any outcome" }
                (options(query.get("outcome"), Ending::value_variants().iter().map(|it| (it, it.to_string()))))
            }
            @if ["tool", "caller", "outcome"].iter().any(|it| query.given(it).is_some()) { a href="/audit" { "Clear" } }
        }
        #calls {
            @if !view.config.audit { (empty("Calls are not being recorded", "Take `audit = false` out of `pegboard.toml` to record them.")) }
            @else if found.searched == 0 { (empty("No calls yet", "Every call appears here, without its arguments. Connect a client, or try a tool under Tools.")) }
            @else if found.records.is_empty() { (empty("No call matches", "Clear the filters, or look further back.")) }
            @if !found.records.is_empty() {
                table {
                    thead { tr { th { "Time" } th { "Caller" } th.optional { "Profile" } th.grow { "Tool" } th.optional { "Took" } th { "Outcome" } } }
                    tbody { @for Record { at, caller, via, profile, tool, through, ms, outcome } in &found.records {
                        tr {
                            td.faint { (clock(*at)) }
                            td { a.quiet href=(query.with("caller", caller).link("/audit")) { bdi title=(caller) { (shortened(caller, 24)) } } " " span.faint.optional { (via) } }
                            td.optional { (profile.as_deref().unwrap_or_default()) }
                            td.grow { code { (tool) } @if let Some(plugin) = through { span.faint { " through " (plugin) } } }
                            td.optional.faint { (duration(Duration::try_from_secs_f64(ms / 1000.0).unwrap_or_default())) }
                            td { (state(outcome)) }
                        }
                    } }
                }
            }
            @if !found.is_complete {
                p.pager {
                    span.faint { "From the latest " (count(found.searched as u64)) " calls." }
                    @if step + 1 < ROWS.len() { a href=(query.with("step", &(step + 1).to_string()).link("/audit")) { "Look further back" } }
                    @else { code { "pegboard audit -n N" } }
                }
            }
        }
    };
    Ok(Page::new("Audit", body).following_files())
}
