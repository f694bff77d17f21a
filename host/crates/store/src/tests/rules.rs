use jiff::Timestamp;

use super::{names, new_task};
use crate::*;

fn create(new: NewTask) -> Result<Task, Refusal> {
    rules::create(TaskId(1), new, &TaskList::named_as(ListId::inbox()), Timestamp::UNIX_EPOCH)
}

#[test]
fn task_ids_have_several_spellings() {
    for text in ["T-42", "t-42", "#42", "42", " T-042 "] {
        assert_eq!(text.parse(), Ok(TaskId(42)), "{text}");
    }
    for text in ["", "T-", "T-+4", "-1", "T-4x", "X-4", "T-99999999999999999999"] {
        assert_eq!(text.parse::<TaskId>(), Err(Refusal::InvalidTaskId), "{text}");
    }
}

#[test]
fn tags_lose_blanks_and_repeats_in_any_case() {
    let tags = rules::tags(&names(&[" Bug ", "", "bug", "Straße", "STRASSE", "  ", "ui"]));
    assert_eq!(tags, Ok(names(&["Bug", "Straße", "ui"])));
}

#[test]
fn limits_admit_their_own_size_and_no_more() {
    type Sized = fn(usize) -> NewTask;
    let cases: [(usize, Sized); 3] = [
        (1 << 10, |size| new_task(&"x".repeat(size))),
        (1 << 20, |size| NewTask { description: "x".repeat(size), ..new_task("t") }),
        (100, |size| NewTask { tags: (0..size).map(|n| n.to_string()).collect(), ..new_task("t") }),
    ];
    for (limit, sized) in cases {
        assert!(create(sized(limit)).is_ok());
        assert!(create(sized(limit + 1)).unwrap_err().to_string().contains(&limit.to_string()));
    }
}

#[test]
fn a_running_task_refuses_edits() {
    let mut task = create(new_task("t")).unwrap();
    task.head.status = Status::Running;
    let edit = TaskEdit { status: Some(Status::Done), ..TaskEdit::default() };

    assert_eq!(rules::edit(&task, edit, Timestamp::UNIX_EPOCH), Err(Refusal::Running(TaskId(1))));
}
