//! A profile's patterns, applied to a tool's original merged name.

use wildmatch::WildMatch;

use crate::config::EntryKey;
use crate::config::profile::{Otherwise, ProfileEntry};

/// What reading a source's resources, or getting its prompts, is judged as, after `KEY__`.
pub const RESOURCES: &str = "resources/read";
pub const PROMPTS: &str = "prompts/get";
const ALWAYS_SEEN: &str = "tasks__*";

/// By default, it allows everything.
#[derive(Default, PartialEq)]
pub struct Policy {
    allowed: Option<Vec<WildMatch>>,
    approved: Vec<WildMatch>,
    denied: Vec<WildMatch>,
    otherwise: Otherwise,
}

#[derive(Clone, PartialEq)]
pub enum Verdict {
    Allow,
    /// By this pattern of `auto_deny`.
    Forbid(String),
    /// Each of these two yields to a saved rule.
    Ask,
    Deny,
}

impl Policy {
    pub fn of(profile: &ProfileEntry) -> Self {
        let compile =
            |patterns: &[String]| patterns.iter().map(|it| WildMatch::new(it)).collect::<Vec<_>>();
        Self {
            allowed: profile
                .allowed_tools
                .as_ref()
                .map(|listed| [vec![WildMatch::new(ALWAYS_SEEN)], compile(listed)].concat()),
            approved: compile(&profile.auto_approve),
            denied: compile(&profile.auto_deny),
            otherwise: profile.otherwise,
        }
    }

    pub fn sees(&self, tool: &str) -> bool {
        self.allowed.as_ref().is_none_or(|patterns| patterns.iter().any(|it| it.matches(tool)))
    }

    /// Whether it could see any tool of this source, whatever their names turn out to be.
    pub fn may_see_source(&self, key: &EntryKey) -> bool {
        let mut patterns = self.allowed.iter().flatten();
        self.allowed.is_none() || patterns.any(|it| could_match_in(&it.pattern(), key))
    }

    /// `None` if the tool is hidden.
    pub fn judge(&self, tool: &str) -> Option<Verdict> {
        if !self.sees(tool) {
            return None;
        }
        Some(match (self.denied.iter().find(|it| it.matches(tool)), self.otherwise) {
            (Some(pattern), _) => Verdict::Forbid(pattern.pattern()),
            (_, Otherwise::Allow) => Verdict::Allow,
            _ if self.approved.iter().any(|it| it.matches(tool)) => Verdict::Allow,
            (_, Otherwise::Ask) => Verdict::Ask,
            (_, Otherwise::Deny) => Verdict::Deny,
        })
    }
}

pub fn could_match_in(pattern: &str, key: &EntryKey) -> bool {
    let prefix = format!("{key}__");
    pattern.starts_with(&prefix)
        || pattern.split_once(['*', '?']).is_some_and(|(fixed, _)| prefix.starts_with(fixed))
}
