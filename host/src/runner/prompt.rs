//! What an agent is told.

use anyhow::Result;
use pegboard_store::{Reader, Task};

const COMMENTS_SHOWN: usize = 10;
const DEPENDENCIES_SHOWN: usize = 10;
/// Of each comment or result. `get_task` has the rest.
const CHARACTERS_SHOWN: usize = 4000;

pub fn to_begin(reader: &Reader, task: &Task, is_in_worktree: bool) -> Result<String> {
    let (head, id) = (&task.head, task.head.id);
    let mut parts = vec![format!("# {id}: {}", head.title), task.description.clone()];
    let comments: Vec<_> = reader.comments(id, 0..=u64::MAX)?.rev().take(COMMENTS_SHOWN).collect();
    for comment in comments.into_iter().rev() {
        let comment = comment?;
        parts.push(format!(
            "## Comment by {}\n\n{:.CHARACTERS_SHOWN$}",
            comment.author, comment.text
        ));
    }
    // One that is out of the run's sight is left out.
    for Task { head, result, .. } in
        head.depends_on.iter().filter_map(|id| reader.task(*id).ok()).take(DEPENDENCIES_SHOWN)
    {
        parts.push(format!(
            "## Done before this: {}, {}\n\n{:.CHARACTERS_SHOWN$}",
            head.id,
            head.title,
            result.unwrap_or_default()
        ));
    }
    parts.push(format!(
        "---\nDo this task. It is claimed for you, and nobody is watching to answer questions. Your last \
         message becomes its result, so end with a short account. If you cannot do it, call pegboard's \
         finish_task with taskId {id}, status failed, and the reason. Park other findings with add_task.{}",
        if is_in_worktree { " Stay on this branch; your changes are committed for you." } else { "" }
    ));
    parts.retain(|part| !part.trim().is_empty());
    Ok(parts.join("\n\n") + "\n")
}

/// The message does not come first, where an agent would take `/clear` for a command.
pub fn to_resume(task: &Task, message: &str) -> String {
    let opening =
        format!("Go on with {}, from where your last run ended.\n\n{message}", task.head.id);
    opening.trim_end().to_owned() + "\n"
}
