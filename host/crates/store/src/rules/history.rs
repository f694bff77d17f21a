use super::fields::excerpt;
use crate::{FieldChange, Task, TaskId};

/// Steps that are kept for each task; older ones are dropped.
pub const KEPT: u64 = 200;
const VALUE_BYTES: usize = 120;

pub fn differences(old: &Task, new: &Task) -> Vec<FieldChange> {
    let shown = |task: &Task| {
        let (head, ids) = (&task.head, |ids: &[TaskId]| {
            ids.iter().map(TaskId::to_string).collect::<Vec<_>>().join(", ")
        });
        [
            ("status", head.status.to_string()),
            ("listId", head.list.to_string()),
            ("title", head.title.clone()),
            ("description", task.description.clone()),
            ("priority", head.priority.0.to_string()),
            ("tags", head.tags.join(", ")),
            ("commitType", head.commit_type.clone()),
            ("dependsOn", ids(&head.depends_on)),
            ("parentId", ids(head.parent.as_slice())),
            ("result", task.result.clone().unwrap_or_default()),
        ]
    };
    let changed = shown(old).into_iter().zip(shown(new)).filter(|((_, from), (_, to))| from != to);
    let changes = changed.map(|((field, from), (_, to))| FieldChange {
        field: field.to_owned(),
        from: excerpt(&from, VALUE_BYTES),
        to: excerpt(&to, VALUE_BYTES),
    });
    changes.collect()
}
