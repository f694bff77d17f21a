//! Saving an edit to a task that agents may be changing too.
//!
//! The page sends only the fields that the operator changed, each with the value that it began from.
//! Where an agent has since changed the same field, nothing is saved: theirs stays in the store, and
//! the operator's in the form.

use std::collections::BTreeMap;

use pegboard_store::Task;

use super::fields::{ARGUMENT, Fields, WAS, list_text};

/// The task's editable fields, by argument, as a browser's form holds them.
pub fn texts(Task { head, description, .. }: &Task) -> BTreeMap<&'static str, String> {
    let ids: Vec<_> = head.depends_on.iter().map(ToString::to_string).collect();
    BTreeMap::from([
        ("title", head.title.replace(['\r', '\n'], " ")),
        ("description", description.replace("\r\n", "\n").replace('\r', "\n")),
        ("listId", head.list.to_string()),
        ("priority", head.priority.to_string()),
        ("tags", list_text(&head.tags)),
        ("dependsOn", list_text(&ids)),
        ("parentId", head.parent.map(|it| it.to_string()).unwrap_or_default()),
        ("commitType", head.commit_type.clone()),
    ])
    .into_iter()
    .map(|(name, text)| (name, text.replace('\0', "\u{fffd}")))
    .collect()
}

/// The present texts of the fields that both sides have changed, by field.
pub fn conflicts(task: &Task, form: &Fields) -> BTreeMap<String, String> {
    let fields = texts(task).into_iter().map(|(name, text)| (format!("{ARGUMENT}{name}"), text));
    let is_conflict = |(field, theirs): &(String, String)| {
        form.find(field).is_some_and(|mine| mine != theirs)
            && form.find(&format!("{WAS}{field}")) != Some(theirs)
    };
    fields.filter(is_conflict).collect()
}
