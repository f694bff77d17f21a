//! One plugin or server, or the built-in one.

use anyhow::Result;
use maud::{Markup, html};
use pegboard_sandbox::Standing;

use super::tools::{address, kind_of, path_of, switch};
use super::{NotFound, Page, View, trial};
use crate::config::{EntryKey, Name};
use crate::console::fields::Fields;
use crate::console::widgets::{ago, button, prose, shortened, state, verbatim};
use crate::console::{charts, inspections};
use crate::gateway::{Entry, Kind, qualified};
use crate::host::log;
use crate::transport::control::SourceStatus;

const LOG_LINES: usize = 100;
/// Of all sources together.
const LOG_LINES_SEARCHED: usize = 20_000;

pub fn page(view: &View) -> Result<Page> {
    let named = || {
        view.roster
            .entries()
            .zip(&view.status.sources)
            .filter(|(_, it)| it.key.trim() == view.subject)
    };
    let is_meant = |source: &SourceStatus| {
        ["kind", "of"].iter().all(|it| address(source).get(it) == view.query.get(it))
    };
    let found = named().find(|(_, source)| is_meant(source)).or(named().next());
    let (entry, source) = found
        .ok_or_else(|| NotFound("no source has that key; it may have been removed".to_owned()))?;
    if let Some(tool) = view.query.find("tool") {
        return trial::page(view, entry, source, tool);
    }
    let owner = source.profile.as_ref().map_or("", Name::as_str);
    let calls = Fields::of(&[("tool", &qualified(&entry.key, "*"))]);
    let body = html! {
        .heading {
            h1 { (source.key) " " span.faint { (kind_of(source)) } }
            (state(&source.state))
            .buttons {
                @if entry.server().is_some() { (button("Restart", "restart", &[("key", &source.key), ("of", owner)])) }
                (switch(entry, source))
            }
        }
        @if let Some(error) = &source.error { p.problem { (prose(error)) } }
        section #activity {
            h2 { "Last hour" }
            .charts { @for chart in charts::of(&view.host.gateway.audit.activity.last_hour(&source.key)) { .panel { h3 { (chart.title) } (chart) } } }
            p.hint {
                @if view.config.audit {
                    a href=(calls.link("/audit")) { "Its calls" } " · " a href=(calls.with("outcome", "denied").link("/audit")) { "Calls that a profile denied" }
                } @else { (prose("Nothing is counted while `audit = false`.")) }
            }
        }
        @if source.kind == Kind::Plugin && !entry.key.is_reserved() { (capabilities(view, &entry.key)) }
        (tools(view, entry, source))
        @if source.kind != Kind::Builtin { (logged(view, &entry.key)?) }
    };
    Ok(Page::new(&source.key, body).following_files())
}

fn capabilities(view: &View, key: &EntryKey) -> Markup {
    let items = |items: &[String]| html! { @for item in items { code { (item) } " " } @if items.is_empty() { span.faint { "–" } } };
    let denials = view.host.gateway.audit.activity.denials(key.as_str());
    html! {
        section #capabilities {
            h2 { "Capabilities" }
            @match inspections::of(&view.host, &view.roster, &view.config, key).as_deref() {
                None => p.faint { "Reading the plugin…" },
                Some(Err(why)) => p.faint { "What it asks for is not known: " (prose(why)) },
                Some(Ok(report)) => {
                    @let used: Vec<_> = report.capabilities.iter().filter(|it| !(it.asked.is_empty() && it.granted.is_empty())).collect();
                    @if used.is_empty() { p.faint { "It asks for nothing, and is granted nothing." } } @else {
                        table.even {
                            thead { tr { th { "Capability" } th { "Asked" } th { "Granted" } th { "Missing" } } }
                            tbody { @for Standing { capability, asked, granted, missing } in used {
                                tr { td { (capability) } td { (items(asked)) } td { (items(granted)) } td.missing { (items(missing)) } }
                            } }
                        }
                        p.hint { "It gets what is both asked for and granted. Grants are under " code { "[plugins." (key) "]" } " in " code { "pegboard.toml" } "." }
                    }
                }
            }
            @if !denials.is_empty() {
                h3 { "Recent denials" }
                ul.rows { @for denial in denials { li { span.faint { (ago(denial.at)) } (verbatim(&denial.message)) } } }
            }
        }
    }
}

fn tools(view: &View, entry: &Entry, source: &SourceStatus) -> Markup {
    let tools = entry.source().into_iter().flat_map(|it| it.tools()).map(|it| &it.listed);
    let tools =
        tools.filter(|it| view.roster.parts.operator_policy.sees(&qualified(&entry.key, &it.name)));
    html! {
        section #tools {
            h2 { "Tools " span.faint { (source.tools) } }
            p.hint { @if entry.source().is_some() { "Choose one to try it." } @else { "They appear here once it is on and ready." } }
            ul.rows {
                @for tool in tools {
                    li {
                        a href=(address(source).with("tool", &tool.name).link(&path_of(source))) { code { (tool.name) } }
                        span { (prose(&shortened(tool.description.as_deref().unwrap_or_default(), 240))) }
                    }
                }
            }
        }
    }
}

fn logged(view: &View, key: &EntryKey) -> Result<Markup> {
    let latest = crate::rotating::latest_lines(&view.host.home.log())?.take(LOG_LINES_SEARCHED);
    let mut lines: Vec<_> =
        latest.filter(|line| log::is_about(key, line)).take(LOG_LINES).collect();
    lines.reverse();
    Ok(html! {
        section #log {
            h2 { "Log" }
            @if lines.is_empty() { p.faint { "Nothing lately. What it prints appears here." } } @else {
                .transcript data-follows-end tabindex="0" role="group" aria-label="Log" { (verbatim(&lines.join("\n"))) }
            }
        }
    })
}
