//! The dialogs that add and edit a task. Their fields are the tools' arguments.

use std::collections::BTreeMap;

use maud::{Markup, html};
use pegboard_store::{Priority, Task, TaskList};

use crate::console::editing;
use crate::console::widgets::{field, hidden, options, outcome, text_area};

const PRIORITIES: [&str; 5] = ["0, highest", "1, high", "2, normal", "3, low", "4, lowest"];

pub fn for_adding(lists: &[TaskList], list: &str) -> Markup {
    let texts = BTreeMap::from([
        ("listId", list.to_owned()),
        ("priority", Priority::default().to_string()),
    ]);
    html! {
        dialog #new-task aria-labelledby="new-task-title" {
            h2 #new-task-title { "New task" }
            form method="post" action="/do/add-task" {
                (fields(lists, &texts))
                (outcome())
                .buttons {
                    label.check { input type="checkbox" name="a.queueImmediately" value="true"; "Queue it for agents" }
                    button type="button" data-closes { "Cancel" }
                    button.primary { "Add task" }
                }
            }
        }
    }
}

pub fn for_editing(lists: &[TaskList], task: &Task) -> Markup {
    html! {
        dialog #edit-task aria-labelledby="edit-task-title" {
            h2 #edit-task-title { "Edit " (task.head.id) }
            form method="post" action="/do/edit-task" data-changes-only {
                (hidden(&[("a.taskId", &task.head.id.to_string())]))
                (fields(lists, &editing::of_task(task)))
                (outcome())
                .buttons { button type="button" data-closes { "Cancel" } button.primary { "Save" } }
            }
        }
    }
}

pub fn list_and_priority(lists: &[TaskList], list: &str, priority: &str) -> Markup {
    html! {
        label { span { "List" } select name="a.listId" { (options(list, lists.iter().map(|it| (&it.id, &it.name)))) } }
        label { span { "Priority" } select name="a.priority" { (options(priority, Priority::ALL.into_iter().zip(PRIORITIES))) } }
    }
}

fn fields(lists: &[TaskList], texts: &BTreeMap<&str, String>) -> Markup {
    let text = |name| texts.get(name).map_or("", String::as_str);
    html! {
        .fields {
            label.wide { span { "Title" } input name="a.title" value=(text("title")) required autofocus autocomplete="off"; }
            (text_area("Description", "a.description", text("description"), "Markdown"))
            (list_and_priority(lists, text("listId"), text("priority")))
            (field("Tags", "a.tags", text("tags"), "With commas between"))
            (field("Commit type", "a.commitType", text("commitType"), "Such as fix"))
            (field("Depends on", "a.dependsOn", text("dependsOn"), "Such as T-1, T-2"))
            (field("Subtask of", "a.parentId", text("parentId"), "Such as T-3"))
        }
    }
}
