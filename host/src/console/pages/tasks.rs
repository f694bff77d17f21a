//! All tasks, newest first, as a board or a table.

use anyhow::{Context, Result};
use maud::{Markup, html};
use pegboard_store::{Filter, Page as Listing, Reader, Row, Status, TaskHead};

use super::{Page, View, task_form};
use crate::console::fields::{Fields, list_in, list_text};
use crate::console::widgets::{self, ago, count, empty, hidden, options, prose, state, task_link};

const CARDS: usize = 20;
const ROWS: usize = 100;
const TAGS_SHOWN: usize = 5;
const FILTERS: [&str; 6] = ["q", "list", "tag", "status", "by", "parent"];

pub fn page(view: &View) -> Result<Page> {
    let (reader, query) = (view.host.operations.read()?, &view.query);
    let (lists, is_table) = (reader.lists()?, query.get("view") == "table");
    let from_start = query.with("before", "");
    let body = html! {
        .heading {
            h1 { "Tasks" }
            nav.tabs aria-label="Layout" {
                a href=(from_start.with("view", "").link("/")) aria-current=[(!is_table).then_some("true")] { "Board" }
                a href=(from_start.with("view", "table").link("/")) aria-current=[is_table.then_some("true")] { "Table" }
            }
            button.primary type="button" data-opens="new-task" aria-keyshortcuts="n" { "New task" }
        }
        form.filters role="search" action="/" {
            (hidden(&["view", "by", "parent"].map(|name| (name, query.get(name)))))
            input type="search" name="q" value=(query.get("q")) placeholder="Search  ( / )" aria-label="Search" aria-keyshortcuts="/";
            select name="list" aria-label="List" {
                option value="" { "All lists" }
                (options(query.get("list"), lists.iter().map(|it| (&it.id, &it.name))))
            }
            select name="status" aria-label="Status" {
                option value="" { "Any status" }
                (options(query.get("status"), Status::ALL.map(|it| (it, it.to_string()))))
            }
            input name="tag" value=(query.get("tag")) placeholder="Tags" aria-label="Tags" autocomplete="off";
            @if let Some(name) = query.given("by") { span.tag { "by " (name) } }
            @if let Some(id) = query.given("parent") { span.tag { "subtasks of " (id) } }
            @if is_filtered(query) { a href=(Fields::of(&[("view", query.get("view"))]).link("/")) { "Clear" } }
        }
        @if let Some(task) = query.get("q").trim().parse().ok().and_then(|id| reader.head(id).ok()) {
            p #by-id.panel { (task_link(task.id)) " " a.title href={ "/tasks/" (task.id) } { (task.title) } " " (state(task.status)) }
        }
        #tasks {
            @match matches(&reader, query, is_table) {
                Ok(found) => (found),
                Err(why) => p.problem { (prose(&why.to_string())) },
            }
        }
        (task_form::for_adding(&lists, query.given("list").unwrap_or("inbox")))
    };
    Ok(Page::new("Tasks", body))
}

fn is_filtered(query: &Fields) -> bool {
    FILTERS.iter().any(|name| query.given(name).is_some())
}

fn matches(reader: &Reader, query: &Fields, is_table: bool) -> Result<Markup> {
    let status = query.given("status").map(|word| {
        Status::ALL
            .into_iter()
            .find(|it| it.to_string() == word)
            .context("there is no such status; choose one from the menu")
    });
    let filter = Filter {
        list: query.given("list").map(str::parse).transpose()?,
        tags: list_in(query.get("tag")),
        created_by: query.given("by").map(str::to_owned),
        parent: query.given("parent").map(str::parse).transpose()?,
        query: query.given("q").map(str::to_owned),
        ..Filter::default()
    };
    let (status, before) =
        (status.transpose()?, query.given("before").map(str::parse).transpose()?);
    let statuses =
        if is_table || status.is_some() { vec![status] } else { Status::ALL.map(Some).to_vec() };
    let listings =
        reader.newest(&filter, &statuses, before, if is_table { ROWS } else { CARDS })?;
    Ok(html! {
        @if listings.iter().all(|it| it.total == 0) {
            @if is_filtered(query) { (empty("No task matches", "Try fewer words, or clear the filters.")) }
            @else { (empty("No tasks yet", "Add one with New task, connect an agent, or bring in a project's with `pegboard import .`")) }
        } @else if is_table {
            (table(&listings[0], query))
        } @else {
            .board { @for (status, listing) in statuses.iter().flatten().zip(&listings) { (column(*status, listing, query)) } }
        }
    })
}

fn total(listing: &Listing) -> String {
    count(listing.total) + if listing.total_capped { "+" } else { "" }
}

fn column(status: Status, listing: &Listing, query: &Fields) -> Markup {
    html! {
        section.column id=(status) {
            h2 { (state(status)) " " span.faint { (total(listing)) } }
            ul {
                @for Row { head, waiting_for, .. } in &listing.rows {
                    li.card id=(head.id) {
                        a.title href={ "/tasks/" (head.id) } { (head.title) }
                        .meta { span.id { (head.id) } (priority(head)) @if query.given("list").is_none() { span { (head.list) } } (tags(head, query)) }
                        @if let Some(claim) = &head.claim { p.note { "with " (claim.by) } }
                        @if let Some(why) = waiting_for.as_ref().filter(|_| head.blocked) { p.note.blocked { "waits for " (why) } }
                    }
                }
            }
            @if listing.has_more {
                a.more href=(query.with("view", "table").with("status", &status.to_string()).link("/")) { "All " (total(listing)) " " (status) }
            }
        }
    }
}

fn table(listing: &Listing, query: &Fields) -> Markup {
    html! {
        table {
            thead { tr { th { "Task" } th { "Status" } th.grow { "Title" } th.optional { "List" } th.optional { "Added by" } th.optional { "Changed" } } }
            tbody {
                @for Row { head, waiting_for, .. } in &listing.rows {
                    tr id=(head.id) {
                        td { (task_link(head.id)) }
                        td { (state(head.status)) }
                        td.grow {
                            a.title href={ "/tasks/" (head.id) } { (head.title) } " "
                            span.meta { (priority(head)) (tags(head, query)) @if let Some(why) = waiting_for.as_ref().filter(|_| head.blocked) { span.blocked title=(why) { "blocked" } } }
                        }
                        td.optional { (head.list) }
                        td.optional { a.quiet href=(query.with("by", &head.created_by).with("before", "").link("/")) { (widgets::shortened(&head.created_by, 24)) } }
                        td.optional.faint { (ago(head.updated_at)) }
                    }
                }
            }
        }
        p.pager {
            span.faint { (listing.rows.len()) " of " (total(listing)) }
            @if query.given("before").is_some() { a href=(query.with("before", "").link("/")) { "Newest" } }
            @if let Some(last) = listing.rows.last().filter(|_| listing.has_more) {
                a href=(query.with("before", &last.head.id.to_string()).link("/")) { "Older" }
            }
        }
    }
}

/// The usual one goes unsaid.
fn priority(task: &TaskHead) -> Markup {
    html! { @if task.priority != Default::default() { span.priority data-priority=(task.priority) { "P" (task.priority) } } }
}

fn tags(task: &TaskHead, query: &Fields) -> Markup {
    html! {
        @for tag in task.tags.iter().take(TAGS_SHOWN) { a.tag href=(query.with("tag", &list_text(std::slice::from_ref(tag))).with("before", "").link("/")) { (tag) } }
        @if task.tags.len() > TAGS_SHOWN { span { "+" (task.tags.len() - TAGS_SHOWN) } }
    }
}
