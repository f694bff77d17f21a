//! Calls that wait for the operator, and the rules that the operator has saved.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use super::random_token;
use super::records::Records;
use crate::config::Name;
use crate::gateway::{Caller, Via};
use crate::home::Home;

/// What the note about a waiting call starts with.
pub const ANNOUNCEMENT: &str = "a call to ";
const LONGEST_RULE_SHOWN: usize = 500;
/// For each caller.
const MAX_WAITING: usize = 256;
const MAX_WAITING_BYTES: usize = 64 << 20;
const MAX_UNFINISHED: usize = 4096;
/// Ids are random, so that one from before a restart approves nothing.
const ID_BYTES: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub caller: String,
    pub via: Via,
    pub profile: Name,
    pub tool: String,
    /// What `--always` saves: the tool, or for an agent's own a pattern such as `Bash(make)`.
    pub rule: String,
    /// JSON as text, so that nothing rounds or reorders what is shown.
    pub arguments: String,
    pub since: Timestamp,
}

/// Lets every caller with the profile call the tool, with any arguments.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: String,
    pub profile: Name,
    pub tool: String,
    pub created_at: Timestamp,
}

pub struct Approvals(Mutex<State>, Announce, watch::Sender<()>);

type Announce = Box<dyn Fn(&Caller, String) + Send + Sync>;

struct State {
    timeout: Duration,
    waiting: Vec<Waiting>,
    rules: Records<Rule>,
    /// Approved calls that have asked their client a question. Each may go on once.
    unfinished: VecDeque<blake3::Hash>,
}

struct Waiting {
    shown: Approval,
    caller: u64,
    decide: oneshot::Sender<Result<(), &'static str>>,
}

/// On drop, takes the call off the list.
struct Withdrawal<'a>(&'a Approvals, String);

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.0.lock().waiting.retain(|it| it.shown.id != self.1);
        self.0.2.send_replace(());
    }
}

impl Approvals {
    /// `announce` is given words for the operator about each call that begins to wait.
    pub(crate) fn read(home: &Home, announce: Announce) -> Result<Self> {
        let (timeout, waiting, unfinished) = Default::default();
        Ok(Self(
            Mutex::new(State { timeout, waiting, unfinished, rules: Records::read(home.rules())? }),
            announce,
            watch::Sender::default(),
        ))
    }

    /// Changes when a call begins or ceases to wait.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.2.subscribe()
    }

    pub fn set_timeout(&self, timeout: Duration) {
        self.0.lock().timeout = timeout;
    }

    /// The error is why the call was not approved.
    pub(crate) async fn ask(
        &self,
        caller: &Caller,
        profile: &Name,
        [tool, rule]: [&str; 2],
        arguments: String,
    ) -> Result<(), String> {
        let (id, (decide, decided)) =
            (random_token(ID_BYTES).map_err(|it| it.to_string())?, oneshot::channel());
        let timeout = {
            let mut state = self.0.lock();
            let own = state.waiting.iter().filter(|it| it.caller == caller.id);
            let sizes: Vec<_> = own.map(|it| it.shown.arguments.len()).collect();
            if sizes.len() >= MAX_WAITING || sizes.iter().sum::<usize>() > MAX_WAITING_BYTES {
                return Err(
                    "too many of your calls are waiting for approval; let those end first".into()
                );
            }
            let shown = Approval {
                id: id.clone(),
                caller: caller.identity.name().to_owned(),
                via: caller.identity.via,
                profile: profile.clone(),
                tool: tool.to_owned(),
                rule: rule.to_owned(),
                arguments,
                since: Timestamp::now(),
            };
            state.waiting.push(Waiting { shown, caller: caller.id, decide });
            state.timeout
        };
        self.1(
            caller,
            format!(
                "{ANNOUNCEMENT}{tool} waits for `pegboard approve {id}` or `pegboard deny {id}`"
            ),
        );
        self.2.send_replace(());
        let _withdrawal = Withdrawal(self, id);
        let Ok(decision) = tokio::time::timeout(timeout, decided).await else {
            let why = format!(
                "the approval of {tool} timed out after {}. To allow it, add {} to auto_approve under [profiles.{profile}]",
                humantime::format_duration(timeout),
                if rule.len() > LONGEST_RULE_SHOWN {
                    "a pattern for it".to_owned()
                } else {
                    serde_json::json!(rule).to_string()
                }
            );
            caller.run.as_ref().inspect(|run| run.note_unanswered(&why));
            return Err(why);
        };
        Ok(decision.unwrap_or(Err("the host is stopping"))?)
    }

    pub fn waiting(&self) -> Vec<Approval> {
        self.0.lock().waiting.iter().map(|it| it.shown.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().waiting.len()
    }

    /// With `always`, it saves a rule, which also frees the other calls that it covers.
    pub fn approve(&self, id: &str, always: bool) -> Result<Approval> {
        let mut state = self.0.lock();
        let shown = state.find(id)?;
        if always && !state.has_rule(&shown.profile, &shown.rule) {
            let Approval { profile, rule: tool, .. } = shown.clone();
            let rule =
                Rule { id: random_token(ID_BYTES)?, profile, tool, created_at: Timestamp::now() };
            state.rules.change(|rules| rules.push(rule))?;
        }
        let is_covered =
            |it: &Approval| always && (&it.profile, &it.rule) == (&shown.profile, &shown.rule);
        state.decide(|it| it.id == id || is_covered(it), Ok(()));
        Ok(shown)
    }

    pub fn deny(&self, id: &str) -> Result<Approval> {
        let mut state = self.0.lock();
        let shown = state.find(id)?;
        state.decide(|it| it.id == id, Err("the operator denied it"));
        Ok(shown)
    }

    /// For a host that can no longer be reached by `approve`.
    pub fn close(&self) {
        let mut state = self.0.lock();
        state.timeout = Duration::ZERO;
        state.waiting.clear();
    }

    pub fn rules(&self) -> Vec<Rule> {
        self.0.lock().rules.items().to_vec()
    }

    pub fn has_rule(&self, profile: &Name, tool: &str) -> bool {
        self.0.lock().has_rule(profile, tool)
    }

    pub fn revoke_rule(&self, id: &str) -> Result<()> {
        let rules = &mut self.0.lock().rules;
        let position = rules.items().iter().position(|it| it.id == id);
        let position = position.context("no rule has that id; `pegboard rules` shows them")?;
        rules.change(|rules| drop(rules.remove(position)))
    }

    pub(crate) fn note_unfinished(&self, round: blake3::Hash) {
        let unfinished = &mut self.0.lock().unfinished;
        if unfinished.len() == MAX_UNFINISHED {
            unfinished.pop_front();
        }
        unfinished.push_back(round);
    }

    pub(crate) fn take_unfinished(&self, round: blake3::Hash) -> bool {
        let unfinished = &mut self.0.lock().unfinished;
        unfinished
            .iter()
            .rposition(|it| *it == round)
            .and_then(|at| unfinished.remove(at))
            .is_some()
    }
}

impl State {
    fn find(&self, id: &str) -> Result<Approval> {
        let waiting = self.waiting.iter().find(|it| it.shown.id == id).map(|it| it.shown.clone());
        waiting.context("no waiting call has that id; it may have timed out or been cancelled, and `pegboard approvals` shows those that wait")
    }

    fn has_rule(&self, profile: &Name, tool: &str) -> bool {
        self.rules.items().iter().any(|it| it.profile == *profile && it.tool == tool)
    }

    fn decide(&mut self, which: impl Fn(&Approval) -> bool, decision: Result<(), &'static str>) {
        for waiting in self.waiting.extract_if(.., |it| which(&it.shown)) {
            let _ = waiting.decide.send(decision);
        }
    }
}
