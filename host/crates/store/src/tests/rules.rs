use jiff::{SignedDuration, Timestamp};

use super::{actor, names, new_task};
use crate::rules::{claims, edits};
use crate::*;

const START: Timestamp = Timestamp::UNIX_EPOCH;

fn create(new: NewTask) -> Result<Task, Refusal> {
    rules::task(edits::create(
        TaskId(1),
        new,
        &TaskList::named_as(ListId::inbox()),
        &actor(1),
        START,
    ))
}

/// By actor 1, for a minute, with the secret 7.
fn claimed(task: &Task) -> Task {
    claims::claim(task, &actor(1), 7, Some(60), START).unwrap()
}

fn after(seconds: i64) -> Timestamp {
    START + SignedDuration::from_secs(seconds)
}

fn finish(
    task: &Task,
    who: &Actor,
    secret: Option<u64>,
    status: Status,
) -> Result<Option<Task>, Refusal> {
    let claim = secret.map(|secret| ClaimId { task: TaskId(1), secret });
    claims::finish(task, Finish { claim, status, result: None }, who, START)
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
fn who_may_finish() {
    let running = claimed(&create(new_task("t")).unwrap());
    let key = Actor { role: Role::Key, ..actor(1) };
    for (who, secret, may) in [
        (actor(1), None, true),
        (actor(2), Some(7), true),
        (Actor::operator("o"), None, true),
        (key.clone(), Some(7), true),
        (key, None, false),
        (actor(2), None, false),
        (actor(1), Some(8), false),
        (Actor::operator("o"), Some(8), false),
    ] {
        assert_eq!(finish(&running, &who, secret, Status::Done).is_ok(), may, "{who:?} {secret:?}");
    }
}

#[test]
fn a_repeated_finish_is_harmless_even_after_the_next_claim() {
    let returned =
        finish(&claimed(&create(new_task("t")).unwrap()), &actor(1), Some(7), Status::Queued)
            .unwrap()
            .unwrap();
    let taken = claims::claim(&returned, &actor(2), 8, None, START).unwrap();

    for (task, secret) in [(&returned, Some(7)), (&taken, Some(7)), (&taken, None)] {
        assert_eq!(finish(task, &actor(1), secret, Status::Queued), Ok(None));
        assert!(finish(task, &actor(1), secret, Status::Done).is_err());
    }
}

#[test]
fn a_lease_goes_on_while_its_holder_is_connected_however_late_the_review() {
    let running = claimed(&create(new_task("t")).unwrap());
    let claim = running.head.claim.clone().unwrap();
    let until = |is_connected, at| {
        claims::review(&running, &claim, is_connected, after(at)).0.head.claim.map(|it| it.until)
    };

    assert_eq!(claim.review_at, after(30));
    assert_eq!(
        [until(true, 30), until(true, 5000), until(false, 30), until(false, 60)],
        [Some(after(90)), Some(after(5060)), Some(after(60)), None]
    );
}

#[test]
fn the_third_expiry_fails_the_task_and_queuing_it_starts_the_count_again() {
    let expire = |task: &Task| {
        let running = claimed(task);
        claims::review(&running, running.head.claim.as_ref().unwrap(), false, after(60)).0
    };
    let twice = expire(&expire(&create(new_task("t")).unwrap()));
    let thrice = expire(&twice);
    let queued = edits::edit(
        &thrice,
        TaskEdit { status: Some(Status::Queued), ..TaskEdit::default() },
        START,
    )
    .unwrap();

    assert_eq!(
        [&twice, &thrice, &expire(&queued)].map(|task| task.head.status),
        [Status::Queued, Status::Failed, Status::Queued]
    );
    assert!(
        thrice.head.failure_reason.unwrap().contains("lease expired 3 times")
            && queued.head.failure_reason.is_none()
    );
    assert_eq!(
        finish(&twice, &actor(1), Some(7), Status::Done),
        Err(Refusal::ClaimLost(TaskId(1), Status::Queued))
    );
}

#[test]
fn a_second_attempt_is_not_mistaken_for_the_first() {
    let mut first =
        finish(&claimed(&create(new_task("t")).unwrap()), &actor(1), None, Status::Done)
            .unwrap()
            .unwrap();
    (first.head.status, first.result) = (Status::Queued, Some("earlier".into()));
    let second = claims::claim(&first, &actor(1), 8, None, START).unwrap();
    let cancelled = edits::cancel(&second, START).unwrap().unwrap();

    assert_eq!(finish(&second, &actor(1), None, Status::Done).unwrap().unwrap().result, None);
    assert!(finish(&cancelled, &actor(1), None, Status::Done).is_err());
}
