//! A profile's patterns, applied to a tool's original merged name.

use pegboard_agents::PERMISSION_TOOL;
use pegboard_agents::native::Use;
use wildmatch::WildMatch;

use super::routine::{RUNNER_TOOLS, UNASKED};
use crate::config::EntryKey;
use crate::config::profile::{Otherwise, ProfileEntry};

/// What reading a source's resources, or getting its prompts, is judged as, after `KEY__`.
pub const RESOURCES: &str = "resources/read";
pub const PROMPTS: &str = "prompts/get";
const ALWAYS_SEEN: &str = "tasks__*";

#[derive(Default, PartialEq)]
pub struct Policy {
    allowed: Option<Vec<WildMatch>>,
    approved: Vec<WildMatch>,
    denied: Vec<WildMatch>,
    otherwise: Otherwise,
    has_runner: bool,
    is_for_run: bool,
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
    pub fn of(profile: &ProfileEntry, has_runner: bool, is_for_run: bool) -> Self {
        let compile =
            |patterns: &[String]| patterns.iter().map(|it| WildMatch::new(it)).collect::<Vec<_>>();
        Self {
            allowed: profile
                .allowed_tools
                .as_ref()
                .map(|listed| [vec![WildMatch::new(ALWAYS_SEEN)], compile(listed)].concat()),
            approved: compile(&profile.auto_approve),
            denied: compile(&profile.auto_deny),
            // A connected client has prompts of its own.
            otherwise: profile.otherwise.unwrap_or(if is_for_run {
                Otherwise::Ask
            } else {
                Otherwise::Allow
            }),
            has_runner,
            is_for_run,
        }
    }

    pub fn sees(&self, tool: &str) -> bool {
        if (tool == PERMISSION_TOOL && !self.is_for_run)
            || (!self.has_runner && RUNNER_TOOLS.contains(&tool))
        {
            return false;
        }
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
            _ if tool == PERMISSION_TOOL => Verdict::Allow,
            (Some(pattern), _) => Verdict::Forbid(pattern.pattern()),
            (_, Otherwise::Allow) => Verdict::Allow,
            _ if self.approved.iter().any(|it| it.matches(tool)) => Verdict::Allow,
            (_, Otherwise::Ask) if self.is_for_run && UNASKED.contains(&tool) => Verdict::Allow,
            (_, Otherwise::Ask) => Verdict::Ask,
            (_, Otherwise::Deny) => Verdict::Deny,
        })
    }

    /// As [`Self::judge`], for an agent's own tool, and with the `saved` rules taken into account.
    pub fn judge_native(
        &self,
        attempt: &Use,
        saved: impl Iterator<Item = String>,
    ) -> Option<Verdict> {
        let written =
            |patterns: &[WildMatch]| patterns.iter().map(WildMatch::pattern).collect::<Vec<_>>();
        if self.allowed.as_ref().is_some_and(|allowed| !attempt.is_covered_by(&written(allowed))) {
            return None;
        }
        let approved: Vec<_> = written(&self.approved).into_iter().chain(saved).collect();
        Some(match (attempt.caught_by(&written(&self.denied)), self.otherwise) {
            (Some(pattern), _) => Verdict::Forbid(pattern.to_owned()),
            (_, Otherwise::Allow) => Verdict::Allow,
            _ if attempt.is_covered_by(&approved) => Verdict::Allow,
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
