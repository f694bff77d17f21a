//! The words that trackers use for statuses and priorities.
//!
//! One table serves all formats: their own words do not clash, and statuses
//! that users add tend to be another tracker's words.

use crate::Status;

pub fn status(word: &str) -> Option<Status> {
    Some(match letters(word).as_str() {
        "open" | "pending" | "todo" | "backlog" | "new" | "ready" => Status::Queued,
        "inprogress" | "doing" | "hooked" | "review" | "inreview" | "testing" | "blocked"
        | "deferred" | "onhold" | "pinned" | "draft" => Status::Manual,
        "closed" | "done" | "completed" | "complete" => Status::Done,
        "cancelled" | "canceled" | "wontdo" | "wontfix" | "rejected" => Status::Cancelled,
        _ => return None,
    })
}

pub fn priority(word: &str) -> Option<u8> {
    Some(match word.to_ascii_lowercase().as_str() {
        "0" | "p0" | "critical" | "urgent" | "highest" => 0,
        "1" | "p1" | "high" => 1,
        "2" | "p2" | "medium" | "normal" => 2,
        "3" | "p3" | "low" => 3,
        "4" | "p4" | "lowest" => 4,
        _ => return None,
    })
}

/// `In Progress`, `in-progress` and `in_progress` are one word.
fn letters(word: &str) -> String {
    word.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}
