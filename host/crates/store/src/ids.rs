use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Refusal;

/// Shown as `T-42`. Ids count up and are never reused.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct TaskId(pub u64);

impl FromStr for TaskId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        let digits = ["T-", "t-", "#"].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text);
        match digits.parse() {
            Ok(number) if !digits.starts_with('+') => Ok(Self(number)),
            _ => Err(Refusal::InvalidTaskId),
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "T-{}", self.0)
    }
}

/// Proof of a claim, shown as `T-42.9f3c…`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClaimId {
    pub task: TaskId,
    pub secret: u64,
}

impl FromStr for ClaimId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let parse = |(task, secret): (&str, &str)| {
            Some(Self { task: task.parse().ok()?, secret: u64::from_str_radix(secret, 16).ok()? })
        };
        text.trim().split_once('.').and_then(parse).ok_or(Refusal::InvalidClaimId)
    }
}

impl fmt::Display for ClaimId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{:016x}", self.task, self.secret)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ListId(String);

impl ListId {
    /// The list that always exists.
    pub fn inbox() -> Self {
        Self("inbox".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ListId {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let id = text.trim();
        if id.is_empty() || id == "*" || id.len() > 64 || id.contains(char::is_control) {
            return Err(Refusal::InvalidListId);
        }
        Ok(Self(id.to_owned()))
    }
}

impl TryFrom<String> for ListId {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self, Refusal> {
        text.parse()
    }
}

impl fmt::Display for ListId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
