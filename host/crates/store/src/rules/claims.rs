//! Claims and their leases.

use jiff::{SignedDuration, Timestamp};

use super::edits::{next_version, settle_on};
use super::fields;
use crate::{Action, Actor, Claim, ClaimId, Finish, Finished, Refusal, Role, Status, Task};

const DEFAULT_LEASE: u32 = 1800;
pub const MAX_LEASE: u32 = 86_400;
const MAX_EXPIRIES: u8 = 3;

pub fn lease_length(seconds: Option<u64>) -> Result<Option<u32>, Refusal> {
    let valid = |seconds| u32::try_from(seconds).ok().filter(|it| (1..=MAX_LEASE).contains(it));
    seconds.map(|seconds| valid(seconds).ok_or(Refusal::InvalidLease)).transpose()
}

/// The error is why the task cannot be had.
pub fn claim(
    old: &Task,
    actor: &Actor,
    secret: u64,
    lease: Option<u32>,
    now: Timestamp,
) -> Result<Task, String> {
    let id = old.head.id;
    match (&old.head.claim, old.head.status) {
        (Some(claim), _) => Err(format!("{id} is claimed by {} until {}", claim.by, claim.until)),
        (_, status) if status.is_finished() => {
            Err(format!("{id} is {status}; queue it again to work on it"))
        }
        _ if old.head.blocked => {
            Err(format!("{id} waits for {}", old.waiting_for.as_deref().unwrap_or("other tasks")))
        }
        _ => {
            let mut task = next_version(old, now);
            let (by, lease_seconds) = (actor.name.clone(), lease.unwrap_or(DEFAULT_LEASE));
            let claim = Claim {
                secret,
                by,
                caller: actor.id,
                lease_seconds,
                since: now,
                until: now,
                review_at: now,
            };
            // From now on, a finish by this caller that shows no claim means the new one.
            if let Some(last) =
                task.head.last_finish.as_mut().filter(|last| last.caller == actor.id)
            {
                last.caller = 0;
            }
            (task.head.status, task.head.claim) = (Status::Running, Some(extended(claim, now)));
            Ok(task)
        }
    }
}

/// Whoever shows the claim holds it from now on, as a client does that has reconnected.
pub fn renew(
    old: &Task,
    shown: ClaimId,
    actor: &Actor,
    lease: Option<u32>,
    now: Timestamp,
) -> Result<Task, Refusal> {
    let mut task = old.clone();
    let claim = task.head.claim.take().filter(|claim| claim.secret == shown.secret);
    let claim = claim.ok_or(Refusal::ClaimLost(old.head.id, old.head.status))?;
    let lease_seconds = lease.unwrap_or(claim.lease_seconds);
    task.head.claim = Some(extended(Claim { caller: actor.id, lease_seconds, ..claim }, now));
    Ok(task)
}

/// `None` for a repeat, which changes nothing.
pub fn finish(
    old: &Task,
    finish: Finish,
    actor: &Actor,
    now: Timestamp,
) -> Result<Option<Task>, Refusal> {
    let Finish { claim: shown, status, result } = finish;
    if !matches!(status, Status::Done | Status::Failed | Status::Queued) {
        return Err(Refusal::InvalidFinish);
    }
    let head = &old.head;
    let is_own = |secret, caller| match shown {
        Some(shown) => shown == ClaimId { task: head.id, secret },
        None => actor.role == Role::Connection && actor.id == caller,
    };
    let overrides = shown.is_none() && actor.role == Role::Operator;
    let repeats = head
        .last_finish
        .as_ref()
        .is_some_and(|last| last.status == status && is_own(last.secret, last.caller));
    match &head.claim {
        Some(claim) if overrides || is_own(claim.secret, claim.caller) => {}
        _ if repeats
            || (overrides
                && head.status == status
                && (result.is_none() || result == old.result)) =>
        {
            return Ok(None);
        }
        None if overrides => {}
        Some(claim) if shown.is_none() => {
            return Err(Refusal::NeedsClaim(head.id, claim.by.clone()));
        }
        _ => return Err(Refusal::ClaimLost(head.id, head.status)),
    }
    let mut task = next_version(old, now);
    task.head.last_finish = head.claim.as_ref().map(|&Claim { secret, caller, .. }| Finished {
        secret,
        caller,
        status,
    });
    // What an earlier attempt reported is not the outcome of this one.
    task.result.take_if(|_| head.claim.is_some() && status.is_finished());
    settle_on(&mut task, status, result);
    fields::task(task).map(Some)
}

/// What becomes of a lease whose `review_at` has come. Without an action, nobody need hear of it.
pub fn review(
    old: &Task,
    claim: &Claim,
    is_connected: bool,
    now: Timestamp,
) -> (Task, Option<Action>) {
    let with_claim = |claim| {
        let mut task = old.clone();
        task.head.claim = Some(claim);
        task
    };
    if is_connected {
        return (with_claim(extended(claim.clone(), now)), Some(Action::Renewed));
    }
    if now < claim.until {
        return (with_claim(Claim { review_at: claim.until, ..claim.clone() }), None);
    }
    let mut task = next_version(old, now);
    let head = &mut task.head;
    (head.claim, head.last_finish, head.expiries) = (None, None, head.expiries.saturating_add(1));
    head.status = if head.expiries < MAX_EXPIRIES { Status::Queued } else { Status::Failed };
    head.failure_reason = (head.status == Status::Failed).then(|| {
        format!("its lease expired {MAX_EXPIRIES} times, last under {}; find out why its workers stop, then queue it again", claim.by)
    });
    (task, Some(Action::Expired))
}

fn extended(claim: Claim, now: Timestamp) -> Claim {
    let lease = SignedDuration::from_secs(claim.lease_seconds.into());
    Claim { until: now + lease, review_at: now + lease / 2, ..claim }
}
