//! Saving an edit to a task or schedule that agents may be changing too.
//!
//! The page sends only the fields that the operator changed, each with the value that it began from.
//! Where an agent has since changed the same field, nothing is saved: theirs stays in the store, and
//! the operator's in the form.

use std::collections::BTreeMap;
use std::time::Duration;

use pegboard_store::{Schedule, Task, Timing};

use super::fields::{ARGUMENT, Fields, WAS, list_text};

pub type Texts = BTreeMap<&'static str, String>;

/// The task's editable fields, by argument.
pub fn of_task(Task { head, description, .. }: &Task) -> Texts {
    let ids: Vec<_> = head.depends_on.iter().map(ToString::to_string).collect();
    as_in_a_form([
        ("title", head.title.clone()),
        ("description", description.clone()),
        ("listId", head.list.to_string()),
        ("priority", head.priority.to_string()),
        ("tags", list_text(&head.tags)),
        ("dependsOn", list_text(&ids)),
        ("parentId", head.parent.map(|it| it.to_string()).unwrap_or_default()),
        ("commitType", head.commit_type.clone()),
    ])
}

/// `when` takes either kind of timing.
pub fn of_schedule(schedule: &Schedule) -> Texts {
    let when = match &schedule.timing {
        Timing::Cron(text) => text.clone(),
        Timing::Every(seconds) => {
            humantime::format_duration(Duration::from_secs(*seconds)).to_string()
        }
    };
    as_in_a_form([
        ("title", schedule.title.clone()),
        ("description", schedule.description.clone()),
        ("listId", schedule.list.to_string()),
        ("priority", schedule.priority.to_string()),
        ("when", when),
        ("timeZone", schedule.time_zone.clone()),
    ])
}

/// A browser changes line ends and NUL, which must not pass for an agent's edit.
fn as_in_a_form<const N: usize>(texts: [(&'static str, String); N]) -> Texts {
    let texts = texts.map(|(name, text)| {
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "\u{fffd}");
        (name, if name == "description" { text } else { text.replace('\n', " ") })
    });
    texts.into()
}

/// The present texts of the fields that both sides have changed, by field.
pub fn conflicts(present: Texts, form: &Fields) -> BTreeMap<String, String> {
    let fields = present.into_iter().map(|(name, text)| (format!("{ARGUMENT}{name}"), text));
    let is_conflict = |(field, theirs): &(String, String)| {
        form.find(field).is_some_and(|mine| mine != theirs)
            && form.find(&format!("{WAS}{field}")) != Some(theirs)
    };
    fields.filter(is_conflict).collect()
}
