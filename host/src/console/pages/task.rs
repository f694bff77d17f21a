//! One task.

use anyhow::Result;
use maud::{Markup, html};
use pegboard_store::{Event, Reader, Status, Task, TaskHead};

use super::{Page, View, runs, task_form};
use crate::console::fields::{Fields, list_text};
use crate::console::widgets::{
    ago, button, grave_button, hidden, outcome, prose, state, task_link,
};
use crate::console::{graph, markdown};

const COMMENTS: usize = 50;
const COMMENT_BYTES: usize = 256 << 10;
const STEPS: usize = 30;

pub fn page(view: &View) -> Result<Page> {
    let reader = view.host.operations.read()?;
    let task = reader.task(view.subject.parse()?)?;
    let head = &task.head;
    let body = html! {
        .heading {
            h1 { span.faint { (head.id) } " " bdi { (head.title) } }
            (state(head.status))
            (actions(view, &task))
        }
        @if let Some(why) = &task.waiting_for { p.callout { strong { "Waits for " } (prose(why)) } }
        @if let Some(why) = &head.failure_reason { p.problem { strong { "Failed: " } (prose(why)) } }
        #task.split {
            div {
                section #description {
                    h2 { "Description" }
                    @if task.description.trim().is_empty() { p.faint { "None yet. Edit the task to say what is wanted." } }
                    @else { (markdown::render(&task.description)) }
                }
                @if let Some(result) = &task.result { section #result { h2 { "Result" } (markdown::render(result)) } }
                @if let Some(graph) = graph::draw(&reader, head)? { section #dependencies { h2 { "Dependencies" } (graph) } }
                (runs::section(view, &task)?)
                (comments(&reader, head, &view.query)?)
            }
            aside aria-label="Details and history" { (facts(&reader, &task)?) (history(&reader, head, &view.query)?) }
        }
        (task_form::for_editing(&reader.lists()?, &task))
    };
    let is_running = task.run.as_ref().is_some_and(|it| it.active.is_some());
    Ok(Page { follows_files: is_running, ..Page::new(format!("{} {}", head.id, head.title), body) })
}

/// Which buttons show is only a convenience; the tools decide what is allowed.
fn actions(view: &View, Task { head, run, .. }: &Task) -> Markup {
    let id = head.id.to_string();
    let (task, is_running) = (("a.taskId", &*id), head.status == Status::Running);
    let profile = view
        .config
        .lists
        .get(&head.list)
        .and_then(|it| view.config.profiles.get(it.profile.as_ref()?));
    let may_run = profile.is_some_and(|it| it.runtime.is_some()) && !is_running;
    let may_resume = may_run && run.as_ref().is_some_and(|it| it.session.is_some());
    html! {
        .buttons {
            button #edit type="button" data-opens="edit-task" aria-keyshortcuts="e" { "Edit" }
            @if !is_running && (head.status != Status::Queued || head.unvetted) {
                span #queue { (button("Queue", "call/update_task_status", &[task, ("a.status", "queued")])) }
            }
            @if may_run && !matches!(head.status, Status::Done | Status::Cancelled) { span #run { (button("Run now", "call/run_task_now", &[task])) } }
            @if may_resume { button #resume type="button" data-opens="resume-task" { "Resume" } }
            @if !head.status.is_finished() {
                span #finish { (button("Mark done", "call/finish_task", &[task, ("a.status", "done")])) }
                span #cancel {
                    @if is_running { (grave_button("Cancel task", &format!("Cancel {id}, and stop the work on it?"), "call/cancel_task", &[task])) }
                    @else { (button("Cancel task", "call/cancel_task", &[task])) }
                }
            }
            @if !is_running {
                form #delete.inline method="post" action="/do/call/delete_task" data-confirm={ "Delete " (id) " for good?" } data-then="/" {
                    (hidden(&[task])) button.danger { "Delete" }
                }
            }
        }
        dialog #resume-task aria-labelledby="resume-title" {
            h2 #resume-title { "Resume " (id) }
            form method="post" action="/do/call/resume_task" {
                (hidden(&[task]))
                .fields { label.wide { span { "Message for its agent" } textarea name="a.message" rows="4" autofocus {} } }
                (outcome())
                .buttons { button type="button" data-closes { "Cancel" } button.primary { "Resume the run" } }
            }
        }
    }
}

fn facts(reader: &Reader, Task { head, run, .. }: &Task) -> Result<Markup> {
    let filtered = |name, value: &str| Fields::of(&[("view", "table"), (name, value)]).link("/");
    Ok(html! {
        section #facts {
            h2 { "Details" }
            dl.facts {
                @if let Some(claim) = &head.claim { dt { "Claimed by" } dd { bdi { (claim.by) } ", " (ago(claim.since)) } }
                dt { "List" } dd { a href=(filtered("list", head.list.as_str())) { (head.list) } }
                dt { "Priority" } dd { (head.priority) }
                @if !head.tags.is_empty() { dt { "Tags" } dd.meta { @for tag in &head.tags { a.tag href=(filtered("tag", &list_text(std::slice::from_ref(tag)))) { (tag) } } } }
                dt { "Commit type" } dd { (head.commit_type) }
                @if let Some(parent) = head.parent { dt { "Subtask of" } dd { (task_link(parent)) } }
                @if !reader.subtasks(head.id, 1)?.is_empty() { dt { "Subtasks" } dd { a href=(filtered("parent", &head.id.to_string())) { "Show all" } } }
                @if let Some(origin) = head.found_in { dt { "Found in" } dd { (task_link(origin)) } }
                @if let Some(source) = &head.source { dt { "Imported as" } dd { (source) } }
                @if let Some(branch) = run.as_ref().and_then(|it| it.branch.as_ref()) { dt { "Branch" } dd { code { (branch) } } }
                dt { "Added" } dd { (ago(head.created_at)) " by " bdi { (head.created_by) } }
            }
        }
    })
}

/// The link to the page of a long list that ends with this number.
fn up_to(task: &TaskHead, list: &str, number: u64) -> String {
    format!("/tasks/{}?{list}={number}#{list}", task.id)
}

fn comments(reader: &Reader, task: &TaskHead, query: &Fields) -> Result<Markup> {
    let (last, mut shown, mut bytes) =
        (query.get("comments").parse().unwrap_or(u64::MAX), Vec::new(), 0);
    for comment in reader.comments(task.id, 0..=last)?.rev().take(COMMENTS) {
        let comment = comment?;
        bytes += comment.text.len();
        if bytes > COMMENT_BYTES && !shown.is_empty() {
            break;
        }
        shown.push(comment);
    }
    Ok(html! {
        section #comments {
            h2 { "Comments " span.faint { (task.comment_count) } }
            #thread {
                @if let Some(first) = shown.last().filter(|it| it.number > 1) { p { a href=(up_to(task, "comments", first.number - 1)) { "Earlier comments" } } }
                @for comment in shown.iter().rev() {
                    article.comment id={ "comment-" (comment.number) } {
                        header { bdi { strong { (comment.author) } } " " span.faint { (ago(comment.at)) } }
                        (markdown::render(&comment.text))
                    }
                }
                @if last < task.comment_count { p { a href={ "/tasks/" (task.id) "#comments" } { "Latest comments" } } }
            }
            form #add-comment method="post" action="/do/call/add_comment" {
                (hidden(&[("a.taskId", &task.id.to_string())]))
                textarea name="a.text" rows="2" required aria-label="Comment" placeholder="Leave a comment; agents read these too" {}
                (outcome())
                .buttons { button { "Add comment" } }
            }
        }
    })
}

fn history(reader: &Reader, task: &TaskHead, query: &Fields) -> Result<Markup> {
    let last = query.get("history").parse().unwrap_or(u64::MAX);
    let steps =
        reader.history(task.id, 0..=last)?.rev().take(STEPS + 1).collect::<Result<Vec<_>, _>>()?;
    Ok(html! {
        section #history {
            h2 { "History" }
            ol.history {
                @for Event { at, by, action, changes, .. } in steps.iter().take(STEPS) {
                    li {
                        (action) " by " bdi { (by) } " " span.faint { (ago(*at)) }
                        @for change in changes {
                            p.faint {
                                (change.field) ": "
                                @if !change.from.is_empty() { del { (change.from) } " → " }
                                @if change.to.is_empty() { "none" } @else { bdi { (change.to) } }
                            }
                        }
                    }
                }
            }
            @if let Some(next) = steps.get(STEPS) { a href=(up_to(task, "history", next.version)) { "Earlier steps" } }
        }
    })
}
