//! `[runs]`, `[runtimes.NAME]` and `[notify]`, and which lists are run how.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use pegboard_agents::api::Provider;
use pegboard_agents::{Rules, claude, codex, native};
use pegboard_store::ListId;
use serde::Deserialize;

use super::diagnosis::Conflict;
use super::profile::{Otherwise, ProfileEntry};
use super::values::{Span, web_url};
use super::{Config, ListEntry, Name};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, [runs]")]
pub struct Runs {
    pub concurrency: usize,
    pub max_per_day: u64,
    pub max_resumes: u32,
    pub max_turns: u32,
    pub timeout: Span,
    time_zone: Option<Zone>,
}

impl Default for Runs {
    fn default() -> Self {
        let timeout = Span(Duration::from_secs(3600));
        Self {
            concurrency: 1,
            max_per_day: 100,
            max_resumes: 3,
            max_turns: 200,
            timeout,
            time_zone: None,
        }
    }
}

impl Runs {
    pub fn zone(&self) -> TimeZone {
        self.time_zone.as_ref().map_or_else(TimeZone::system, |it| it.0.clone())
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Zone(TimeZone);

impl TryFrom<String> for Zone {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        TimeZone::get(&name).map(Self).map_err(|_| "expected a time zone such as \"Europe/Berlin\"")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table, [notify]")]
pub struct Notify {
    pub webhook: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as [runtimes.NAME]")]
pub struct RuntimeEntry {
    pub kind: RuntimeKind,
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub provider: Option<Provider>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuntimeKind {
    ClaudeCode,
    Codex,
    Api,
    Command,
}

impl RuntimeEntry {
    /// `None` for `api`.
    pub fn program(&self) -> Option<&str> {
        match self.kind {
            RuntimeKind::ClaudeCode => self.command.as_deref().or(Some("claude")),
            RuntimeKind::Codex => self.command.as_deref().or(Some("codex")),
            RuntimeKind::Command => self.command.as_deref(),
            RuntimeKind::Api => None,
        }
    }

    fn check_enforces(&self, rules: Rules) -> Result<(), String> {
        match (self.kind, rules.auto_deny.iter().find(|it| native::is_native(it))) {
            (RuntimeKind::ClaudeCode, _) => claude::check(rules),
            (RuntimeKind::Codex, _) => codex::check(rules),
            (RuntimeKind::Command, Some(pattern)) => Err(format!(
                "a `command` runtime cannot enforce \"{pattern}\" in auto_deny, which is about an agent's own tool; remove it, or use `claude-code`"
            )),
            (RuntimeKind::Command | RuntimeKind::Api, _) => Ok(()),
        }
    }
}

/// From the first time until the second, which may be on the next day.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Hours(Time, Time);

impl Hours {
    pub fn contain(self, now: Time) -> bool {
        let Self(from, until) = self;
        if from < until { from <= now && now < until } else { from <= now || now < until }
    }
}

impl TryFrom<String> for Hours {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = |text: &str| Time::strptime("%H:%M", text.trim().replace("24:00", "00:00")).ok();
        let hours = text
            .split_once(['-', '–'])
            .and_then(|(from, until)| Some(Self(time(from)?, time(until)?)));
        hours.ok_or("expected two times, such as \"22:00-07:00\"")
    }
}

impl std::fmt::Display for Hours {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}-{}", self.0.strftime("%H:%M"), self.1.strftime("%H:%M"))
    }
}

/// A list that has all that its tasks need to run.
#[derive(Clone, Copy)]
pub struct RunList<'a> {
    pub id: &'a ListId,
    pub entry: &'a ListEntry,
    pub dir: &'a PathBuf,
    pub profile: (&'a Name, &'a ProfileEntry),
    pub runtime: (&'a Name, &'a RuntimeEntry),
}

impl ProfileEntry {
    pub fn rules(&self) -> Rules<'_> {
        Rules {
            allowed_tools: self.allowed_tools.as_deref(),
            auto_approve: &self.auto_approve,
            auto_deny: &self.auto_deny,
            is_strict: self.otherwise.is_some_and(|it| it != Otherwise::Allow),
        }
    }
}

impl Config {
    pub fn run_lists(&self) -> impl Iterator<Item = RunList<'_>> {
        self.lists.iter().filter_map(|(id, entry)| {
            let profile = self.profiles.get_key_value(entry.profile.as_ref()?)?;
            let runtime = self.runtimes.get_key_value(profile.1.runtime.as_ref()?)?;
            Some(RunList { id, entry, dir: entry.dir.as_ref()?, profile, runtime })
        })
    }

    pub(super) fn check_runtimes(&self) -> Result<(), Conflict> {
        let is_url = |text: &str| text.contains("${") || web_url(text).is_some();
        let why = "expected a URL, such as \"https://example.com/path\"";
        if !self.notify.webhook.as_deref().is_none_or(is_url) {
            return Err(Conflict::new(&["notify", "webhook"], why));
        }
        for (name, runtime) in &self.runtimes {
            if !runtime.base_url.as_deref().is_none_or(is_url) {
                return Err(Conflict::new(&["runtimes", name.as_str(), "base_url"], why));
            }
            let why = match runtime.kind {
                RuntimeKind::Command if runtime.command.is_none() => "it needs a `command`",
                RuntimeKind::Api if runtime.model.is_none() => "it needs a `model`",
                _ => continue,
            };
            return Err(Conflict::new(&["runtimes", name.as_str(), "kind"], why));
        }
        for (profile, entry) in &self.profiles {
            let Some(name) = &entry.runtime else { continue };
            let unknown = || {
                format!("there is no runtime `{name}`; correct the name, or add [runtimes.{name}]")
            };
            let checked = self
                .runtimes
                .get(name)
                .ok_or_else(unknown)
                .and_then(|it| it.check_enforces(entry.rules()));
            checked
                .map_err(|why| Conflict::new(&["profiles", profile.as_str(), "runtime"], why))?;
        }
        Ok(())
    }
}
