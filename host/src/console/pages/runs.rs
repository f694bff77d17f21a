//! A task's runs, and the transcript of one.

use anyhow::Result;
use maud::{Markup, html};
use pegboard_store::{Run, Task};

use super::View;
use crate::console::widgets::{ago, count, duration, prose, state, verbatim};
use crate::runner::transcript::{self, Entry};

const RUNS: usize = 20;
const ENTRIES: usize = 200;

pub fn section(view: &View, task: &Task) -> Result<Markup> {
    if task.run.is_none() {
        return Ok(html! {});
    }
    let (runs, path) = (view.host.runs_of(Some(task.head.id))?, format!("/tasks/{}", task.head.id));
    let chosen = runs.iter().find(|it| view.query.get("run").parse() == Ok(it.id));
    let Some(shown) = chosen.or(runs.last()) else { return Ok(html! {}) };
    let entries = transcript::read(&view.host.home, shown.id)?;
    let skipped =
        if view.query.given("whole").is_some() { 0 } else { entries.len().saturating_sub(ENTRIES) };
    Ok(html! {
        section #runs {
            h2 { "Runs" }
            table {
                thead { tr { th { "Run" } th { "Outcome" } th.grow { "Started" } th.optional { "Runtime" } th { "Took" } th.optional { "Turns" } th.optional { "Tokens" } th.optional { "Cost" } } }
                tbody { @for run in runs.iter().rev().take(RUNS) { (row(&path, run, run.id == shown.id)) } }
            }
            h3 { "Transcript of run " (shown.id) }
            @if let Some(why) = &shown.failure_reason { p.faint { (prose(why)) } }
            @if skipped > 0 { p { a href={ (view.query.with("whole", "1").link(&path)) "#runs" } { "Show " (skipped) " earlier entries" } } }
            .transcript id={ "transcript-" (shown.id) } data-follows-end tabindex="0" role="group" aria-label="Transcript" {
                @for Entry { number, speaker, text, .. } in &entries[skipped..] {
                    .entry id={ "entry-" (number) } data-speaker=(speaker) { span { (speaker) } (verbatim(text)) }
                }
                @if entries.is_empty() { p.faint { @if shown.ended_at.is_none() { "Nothing yet." } @else { "It is no longer kept." } } }
            }
        }
    })
}

fn row(path: &str, run: &Run, is_shown: bool) -> Markup {
    html! {
        tr id={ "run-" (run.id) } {
            td { a href={ (path) "?run=" (run.id) "#runs" } aria-current=[is_shown.then_some("true")] { "Run " (run.id) } }
            td { (state(run.outcome)) }
            td.grow { (ago(run.started_at)) @if run.is_resumed { span.faint { ", resumed" } } }
            td.optional { (run.runtime) }
            td { @if let Some(end) = run.ended_at { (duration(end.duration_since(run.started_at).unsigned_abs())) } }
            td.optional { (run.spent.turns) }
            td.optional { (count(run.spent.input_tokens.saturating_add(run.spent.output_tokens))) }
            td.optional { @if let Some(dollars) = run.spent.dollars { (format!("${dollars:.2}")) } }
        }
    }
}
