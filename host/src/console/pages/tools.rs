//! Every source, or what one profile sees of them.

use anyhow::{Result, anyhow};
use maud::{Markup, html};

use super::{Page, View};
use crate::access::policy::Verdict;
use crate::config::Name;
use crate::console::actions::{caller, profile_in};
use crate::console::charts;
use crate::console::fields::Fields;
use crate::console::widgets::{hidden, options, prose, shortened, state};
use crate::gateway::{Entry, Kind, State, ToolMap, qualified};
use crate::transport::control::SourceStatus;

pub fn page(view: &View) -> Result<Page> {
    let profile = profile_in(&view.query, "as")?;
    let body = html! {
        .heading {
            h1 { "Tools" }
            form.filters action="/tools" {
                label.beside {
                    "View as profile"
                    select name="as" {
                        option value="" { "(operator)" }
                        (options(view.query.get("as"), view.config.profiles.keys().map(|it| (it, it.as_str()))))
                    }
                }
            }
        }
        @match profile {
            Some(profile) => #seen { (as_profile(view, profile)?) },
            None => #sources { (sources(view)) },
        }
    };
    Ok(Page::new("Tools", body).following_files())
}

/// A plugin and a server may have the same key, and so may the servers of two profiles.
pub fn address(source: &SourceStatus) -> Fields {
    let kind = if source.kind == Kind::Server { "server" } else { "" };
    Fields::of(&[("kind", kind), ("of", source.profile.as_ref().map_or("", Name::as_str))])
}

pub fn path_of(source: &SourceStatus) -> String {
    format!("/tools/{}", source.key.trim())
}

pub fn kind_of(source: &SourceStatus) -> String {
    match (&source.profile, source.kind) {
        (Some(profile), _) => format!("server of {profile}"),
        (_, Kind::Builtin) => "built in".to_owned(),
        (_, kind) => kind.to_string(),
    }
}

pub fn switch(entry: &Entry, source: &SourceStatus) -> Markup {
    let (is_on, owner) =
        (!matches!(entry.state, State::Disabled), source.profile.as_ref().map_or("", Name::as_str));
    html! {
        @if !entry.key.is_reserved() {
            form.inline method="post" action="/do/switch" {
                (hidden(&[("key", &source.key), ("kind", &source.kind.to_string()), ("of", owner), ("enabled", &(!is_on).to_string())]))
                button.switch role="switch" aria-checked=(is_on) aria-label={ (source.key) " " (kind_of(source)) } {}
            }
        }
    }
}

fn sources(view: &View) -> Markup {
    html! {
        table.sources {
            thead { tr {
                th { "On" } th.grow { "Source" } th { "State" } th { "Tools" }
                th.optional { "Calls, last hour" } th.optional { "Errors" } th.optional { "Mean time" }
            } }
            tbody {
                @for (entry, source) in view.roster.entries().zip(&view.status.sources) {
                    tr id=(format!("source-{}-{}", source.key, kind_of(source)).replace(' ', "_")) {
                        td { (switch(entry, source)) }
                        td.grow {
                            a.title href=(address(source).link(&path_of(source))) { (source.key) } " " span.faint { (kind_of(source)) }
                            @if let Some(error) = &source.error { p.note { (prose(&shortened(error, 300))) } }
                        }
                        td { (state(&source.state)) }
                        td { @if entry.source().is_some() { (source.tools) } }
                        @for chart in charts::of(&view.host.gateway.audit.activity.last_hour(&source.key)) {
                            td.optional { @if !matches!(entry.state, State::Disabled | State::Shadowed(_)) { (chart) } }
                        }
                    }
                }
            }
        }
        p.hint { (prose("A switch edits `pegboard.toml`. Add more with `pegboard plugin add SOURCE` or `pegboard server import FILE`.")) }
    }
}

fn as_profile(view: &View, profile: Name) -> Result<Markup> {
    let caller = caller(&view.host, Some(profile.clone()))
        .map_err(|why| super::NotFound(why.to_string()))?;
    let map =
        view.roster.map_for(&caller).map_err(|name| anyhow!("the profile `{name}` is gone"))?;
    let own = view
        .roster
        .entries()
        .zip(&view.status.sources)
        .filter(|(it, _)| it.profile().is_none_or(|it| *it == profile));
    Ok(html! {
        p.hint { "What a client with the profile " code { (profile) } " can list, and what happens when it calls." }
        @for (entry, source) in own {
            section.panel {
                h2 { (source.key) " " span.faint { (kind_of(source)) } " " (state(&source.state)) }
                @match (&entry.state, &source.error) {
                    (State::Ready(_), _) => (verdicts(view, map, entry, source, &profile)),
                    (_, Some(why)) => p { (prose(why)) },
                    (_, None) => p.faint { "It offers nothing now." },
                }
            }
        }
    })
}

fn verdicts(
    view: &View,
    map: &ToolMap,
    entry: &Entry,
    source: &SourceStatus,
    profile: &Name,
) -> Markup {
    let tools = entry.source().into_iter().flat_map(|it| it.tools()).map(|it| &it.listed.name);
    let names = tools.map(|tool| (tool, qualified(&entry.key, tool)));
    let (seen, hidden): (Vec<_>, Vec<_>) = names
        .filter(|(_, name)| view.roster.parts.operator_policy.sees(name))
        .partition(|(_, name)| map.judge(name).is_some());
    html! {
        ul.verdicts {
            @for (tool, name) in &seen {
                li {
                    a href=(address(source).with("tool", tool).with("as", profile.as_str()).link(&path_of(source))) { code { (name) } }
                    @match map.judge(name) {
                        Some(Verdict::Forbid(pattern)) => span { (state("denied")) " by " code { (pattern) } },
                        Some(Verdict::Ask | Verdict::Deny) if view.host.gateway.approvals.has_rule(profile, name) => span { (state("allowed")) " by a rule" },
                        Some(Verdict::Ask) => (state("asks")),
                        Some(Verdict::Allow) => (state("allowed")),
                        Some(Verdict::Deny) | None => (state("denied")),
                    }
                }
            }
        }
        @if !hidden.is_empty() { p.faint { (hidden.len()) " hidden, since " code { "allowed_tools" } " leaves them out." } }
    }
}
