//! Calls that wait for approval, notifications, and saved rules.

use std::collections::HashMap;

use anyhow::Result;
use maud::{Markup, html};
use pegboard_store::{Note, NoteKind, Reader};

use super::{Page, View};
use crate::access::approvals::{ANNOUNCEMENT, Approval, Rule};
use crate::console::widgets::{
    ago, button, empty, hidden, prose, shortened, state, task_link, verbatim,
};
use crate::terminal::wholly_visible;

const APPROVALS: usize = 100;
const APPROVALS_EACH: usize = 20;
const NOTES: usize = 100;
/// Longer arguments are read on a page of their own.
const MAX_ARGUMENTS: usize = 16 << 10;

pub fn page(view: &View) -> Result<Page> {
    let (approvals, reader) = (&view.host.gateway.approvals, view.host.operations.read()?);
    let (mut waiting, rules, only) =
        (approvals.waiting(), approvals.rules(), view.query.given("call"));
    waiting.retain(|it| only.is_none_or(|id| it.id == id));
    let limit = if view.query.given("whole").is_some() { usize::MAX } else { NOTES };
    let mut notes = notifications(&reader)?;
    let total = notes.len();
    notes.truncate(limit);
    // One caller's many calls must not keep another's off the page.
    let mut by_caller = HashMap::<_, usize>::new();
    let shown = waiting.iter().filter(|it| {
        let earlier = by_caller.entry((&it.caller, it.profile.as_str())).or_default();
        std::mem::replace(earlier, *earlier + 1) < APPROVALS_EACH
    });
    let shown: Vec<_> = shown.take(APPROVALS).collect();
    let body = html! {
        .heading { h1 { "Inbox" } @if only.is_some() { a href="/inbox" { "Show every call" } } }
        section #approvals {
            h2 { "Waiting for you " span.faint { (waiting.len()) } }
            @if waiting.is_empty() {
                (empty("No call is waiting", "Calls wait here when a run needs your word, or a profile has `otherwise = \"ask\"`."))
            }
            #waiting { @for approval in &shown { (card(approval, only.is_some())) } }
            @if shown.len() < waiting.len() { p.hint { (waiting.len() - shown.len()) " more appear as you decide these." } }
        }
        section #notifications {
            .heading {
                h2 { "Notifications " span.faint { (total) } }
                @if let Some(newest) = notes.first() { (button("Clear all", "clear-inbox", &[("id", &newest.id.to_string())])) }
            }
            @if notes.is_empty() { (empty("Nothing new", "Agents' messages and failed runs appear here.")) }
            ul.notes {
                @for Note { id, at, kind, from, text, task } in &notes {
                    li id={ "note-" (id) } {
                        .meta { (state(kind)) bdi { (from) } @if let Some(task) = task { (task_link(*task)) } (ago(*at)) }
                        p.description { (prose(text)) }
                    }
                }
            }
            @if notes.len() < total { p.pager { a href="/inbox?whole=1" { "Show all " (total) } } }
        }
        @if !rules.is_empty() {
            section #rules {
                h2 { "Always allowed" }
                table {
                    thead { tr { th { "Profile" } th.grow { "Tool" } th.optional { "Saved" } td {} } }
                    tbody { @for Rule { id, profile, tool, created_at } in &rules {
                        tr id={ "rule-" (id) } {
                            td { (profile) } td.grow { code { (tool) } } td.optional.faint { (ago(*created_at)) }
                            td { (button("Revoke", "revoke-rule", &[("id", id)])) }
                        }
                    } }
                }
            }
        }
    };
    Ok(Page::new("Inbox", body))
}

/// Newest first. A waiting call has a card instead, and a decided one is in the audit trail.
pub fn notifications(reader: &Reader) -> Result<Vec<Note>> {
    let notes = reader.notes_after(0)?.into_iter().rev();
    Ok(notes
        .filter(|it| !(it.kind == NoteKind::Approval && it.text.starts_with(ANNOUNCEMENT)))
        .collect())
}

/// Nothing can be approved that is not shown whole.
fn card(
    Approval { id, caller, via, profile, tool, rule, arguments, since }: &Approval,
    is_alone: bool,
) -> Markup {
    let is_whole = is_alone || arguments.len() <= MAX_ARGUMENTS;
    html! {
        article.approval data-guarded id={ "approval-" (id) } {
            h3 { code { (wholly_visible(tool)) } }
            p.faint { bdi { (caller) } " (" (via) "), with the profile " code { (profile) } ", " (ago(*since)) }
            @if is_whole { (verbatim(&wholly_visible(arguments))) } @else { (verbatim(&wholly_visible(&shortened(arguments, 500)))) }
            .buttons {
                @if is_whole {
                    form.inline method="post" action="/do/approve" { (hidden(&[("id", id)])) button.primary { "Approve" } }
                    (button("Always", "approve", &[("id", id), ("always", "true")]))
                } @else {
                    a href={ "/inbox?call=" (id) } { "Read all " (bytesize::ByteSize(arguments.len() as u64)) " to approve it" }
                }
                (button("Deny", "deny", &[("id", id)]))
                span.faint { "Always allows " code { (wholly_visible(&shortened(rule, MAX_ARGUMENTS))) } " for this profile from now on." }
            }
        }
    }
}
