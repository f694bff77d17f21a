//! The schedules, with a dialog to add or edit one.

use anyhow::Result;
use maud::{Markup, html};
use pegboard_store::{Priority, Schedule, TaskList, Timing};

use super::task_form::list_and_priority;
use super::{Page, View};
use crate::console::editing;
use crate::console::fields::Fields;
use crate::console::widgets::{
    ago, button, empty, field, grave_button, hidden, outcome, prose, state, task_link, text_area,
};

pub fn page(view: &View) -> Result<Page> {
    let reader = view.host.operations.read()?;
    let (schedules, lists, has_runner) =
        (reader.schedules()?, reader.lists()?, !view.config.runtimes.is_empty());
    let edited = schedules.iter().find(|it| Some(&*it.id) == view.query.find("edit"));
    let body = html! {
        .heading {
            h1 { "Schedules" }
            @if has_runner { button.primary type="button" data-opens="new-schedule" aria-keyshortcuts="n" { "New schedule" } }
        }
        #schedules {
            @if !has_runner {
                (empty("Schedules need a runtime", "Add `[runtimes.claude]` with `kind = \"claude-code\"` to `pegboard.toml`, and give a list a profile that names it."))
            } @else if schedules.is_empty() {
                (empty("No schedules yet", "A schedule adds a task for an agent at set times. Make one with New schedule."))
            }
            @if !schedules.is_empty() {
                table {
                    thead { tr { th.grow { "Schedule" } th.optional { "List" } th.optional { "When" } th { "Next" } th.optional { "Last" } td {} } }
                    tbody { @for schedule in &schedules {
                        @let last = schedule.last_task.and_then(|id| reader.head(id).ok());
                        (row(schedule, edited.is_some_and(|it| it.id == schedule.id), html! { @if let Some(task) = last { (task_link(task.id)) " " (state(task.status)) } }))
                    } }
                }
            }
        }
        dialog #new-schedule aria-labelledby="new-schedule-title" { h2 #new-schedule-title { "New schedule" } (form(view, &lists, None)) }
        @if let Some(schedule) = edited {
            dialog #edit-schedule data-opened data-then="/schedules" aria-labelledby="edit-schedule-title" {
                h2 #edit-schedule-title { "Edit " (schedule.id) }
                (form(view, &lists, Some(schedule)))
            }
        }
    };
    Ok(Page::new("Schedules", body))
}

fn row(schedule: &Schedule, is_edited: bool, last: Markup) -> Markup {
    let when = &editing::of_schedule(schedule)["when"];
    let (id, is_on) = (("a.scheduleId", &*schedule.id), schedule.next.is_some());
    html! {
        tr id={ "schedule-" (schedule.id) } {
            td.grow {
                a.title href=(Fields::of(&[("edit", id.1)]).link("/schedules")) data-opens=[is_edited.then_some("edit-schedule")] { (schedule.title) } " " span.faint { (schedule.id) }
                @if let Some(why) = &schedule.paused_because { p.note { (prose(why)) } }
            }
            td.optional { (schedule.list) }
            td.optional { @match schedule.timing {
                Timing::Cron(_) => { code { (when) } " " span.faint { (schedule.time_zone) } }
                Timing::Every(_) => { "every " (when) }
            } }
            td { @match schedule.next { Some(next) => (ago(next)), None => (state("paused")), } }
            td.optional { (last) }
            td { .buttons {
                (button("Fire now", "fire", &[("id", id.1)]))
                (button(if is_on { "Pause" } else { "Resume" }, "call/set_schedule", &[id, ("a.enabled", &(!is_on).to_string())]))
                (grave_button("Delete", &format!("Delete the schedule {}? Its tasks stay.", id.1), "call/delete_schedule", &[id]))
            } }
        }
    }
}

fn form(view: &View, lists: &[TaskList], schedule: Option<&Schedule>) -> Markup {
    let texts = schedule.map(editing::of_schedule).unwrap_or_default();
    let text = |name| texts.get(name).map_or("", String::as_str);
    let runs = |profile| view.config.profiles.get(profile).is_some_and(|it| it.runtime.is_some());
    let first_that_runs =
        view.config.lists.iter().find(|(_, it)| it.profile.as_ref().is_some_and(runs));
    let list = schedule
        .map(|it| &it.list)
        .or(first_that_runs.map(|(id, _)| id))
        .map_or("", |it| it.as_str());
    html! {
        form method="post" action="/do/save-schedule" data-changes-only[schedule.is_some()] {
            .fields {
                label.wide { span { "Title of its tasks" } input name="a.title" value=(text("title")) required autofocus autocomplete="off"; }
                (text_area("Description", "a.description", text("description"), "What the agent should do"))
                @match schedule {
                    Some(schedule) => (hidden(&[("a.scheduleId", &schedule.id)])),
                    None => { (hidden(&[("new", "true")])) (field("Name", "a.scheduleId", "", "Such as nightly")) }
                }
                (field("When", "a.when", text("when"), "2h, or 0 9 * * MON-FRI"))
                (list_and_priority(lists, list, &schedule.map_or(Priority::default(), |it| it.priority).to_string()))
                (field("Time zone", "a.timeZone", text("timeZone"), &view.host.operations.default_zone()))
            }
            (outcome())
            .buttons { button type="button" data-closes { "Cancel" } button.primary { "Save" } }
        }
    }
}
