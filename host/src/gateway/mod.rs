//! The one path that every listing and call takes: caller, tool map, policy, source, audit.

mod call;
mod caller;
mod catalog;
mod consent;
mod consulting;
mod entry;
mod names;
mod native;
mod roster;
mod tool_map;

use std::sync::Arc;
use std::time::Duration;

pub use call::{Call, Chain, Client, Era, Level, Log, Progress};
pub use caller::{Caller, Identity, RunTie, Seat, Via};
pub use catalog::{Catalog, Section};
pub use consulting::Target;
pub use entry::{Entry, Kind, Origin, State};
pub use names::{alias, key_of, qualified};
use rmcp::model::ErrorData;
pub use roster::{Parts, Roster};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};
use tool_map::Route;
pub use tool_map::{Listing, ToolMap};

use crate::access::approvals::Approvals;
use crate::access::audit::{self, Audit, Ending};
use crate::access::policy::Verdict;
use crate::access::routine::{RUNNER_TOOLS, is_routine};
use crate::config::EntryKey;
use crate::config::profile::no_such_profile;
use crate::sources::Source;
use crate::tool::{Arguments, Outcome, Step};

/// How long after a source began to start a client still waits for it. Many list only once. A
/// server may hang for good, so its wait is shorter than the 10 s after which some clients give up.
const PLUGIN_WAIT: Duration = Duration::from_secs(20);
const SERVER_WAIT: Duration = Duration::from_secs(8);
const MAX_INSTRUCTIONS: usize = 2048;

/// Which sources a client addresses: all under prefixed names, or one under its own.
pub type Scope<'a> = Option<&'a EntryKey>;

pub struct Gateway {
    roster: watch::Sender<Arc<Roster>>,
    pub approvals: Approvals,
    pub audit: Arc<Audit>,
}

impl Gateway {
    pub fn new(builtin: Arc<dyn Source>, approvals: Approvals, audit: Audit) -> Self {
        let builtin = Entry {
            key: EntryKey::builtin(),
            origin: Origin::Builtin,
            state: State::Ready(builtin),
        };
        let roster = watch::Sender::new(Arc::new(Roster::new(builtin, Parts::default())));
        Self { roster, approvals, audit: Arc::new(audit) }
    }

    pub fn update(&self, change: impl FnOnce(&mut Parts)) {
        // Dropped outside the lock.
        let mut replaced = None;
        self.roster.send_modify(|roster| {
            let mut parts = roster.parts.clone();
            change(&mut parts);
            replaced = Some(std::mem::replace(
                roster,
                Arc::new(Roster::new(roster.builtin.clone(), parts)),
            ));
        });
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<Roster>> {
        self.roster.subscribe()
    }

    pub fn map(&self, caller: &Caller) -> Result<Arc<ToolMap>, ErrorData> {
        let map = self.roster.borrow().map_for(caller).cloned();
        map.map_err(|name| ErrorData::invalid_request(no_such_profile(name), None))
    }

    /// The key of a source that the caller can see something of.
    pub fn source_key(&self, caller: &Caller, key: &str) -> Result<EntryKey, String> {
        let map = self.map(caller).map_err(|error| error.message)?;
        let key = key.parse().ok().filter(|key| map.shows_source(key));
        key.ok_or_else(|| "no source has that key; `pegboard status` shows the keys".to_owned())
    }

    /// Waits until the roster gives no time to wait for, or that time has come.
    pub async fn wait(&self, until: impl Fn(&Roster) -> Option<Instant>) {
        let mut changes = self.subscribe();
        loop {
            let roster = changes.borrow_and_update().clone();
            let Some(deadline) = until(&roster) else { return };
            drop(roster);
            if timeout_at(deadline, changes.changed()).await.is_err() {
                return;
            }
        }
    }

    /// The caller's map, once the sources that `matter` have started or had time to.
    async fn settled(
        &self,
        call: &Call,
        matter: impl Fn(&Entry) -> bool,
    ) -> Result<Arc<ToolMap>, ErrorData> {
        self.wait(|roster| {
            let map = roster.map_for(&call.caller).ok()?;
            let entries = map
                .entries()
                .iter()
                .filter(|it| matter(it) && map.policy().may_see_source(&it.key));
            let deadlines = entries.filter_map(|entry| match entry.server() {
                Some(server) => {
                    Some(server.welcome(call).or(entry.starting_since())? + SERVER_WAIT)
                }
                None => Some(entry.starting_since()? + PLUGIN_WAIT),
            });
            deadlines.max()
        })
        .await;
        self.map(&call.caller)
    }

    pub async fn listing(&self, call: &Call, scope: Scope<'_>) -> Result<Listing, ErrorData> {
        Ok(self.settled(call, |entry| entry.is_in(scope)).await?.listing(scope))
    }

    /// A source's own may describe any of its tools, so they need all of it to be seen.
    pub fn instructions(&self, caller: &Caller, scope: Scope) -> Option<String> {
        let map = self.map(caller).ok()?;
        let is_wholly_seen = |it: &&Entry| map.policy().sees(&qualified(&it.key, "*"));
        let entries = map.entries().iter().filter(|it| it.is_in(scope)).filter(is_wholly_seen);
        let texts = entries.filter_map(|Entry { key, state, .. }| {
            let State::Ready(source) = state else { return None };
            let text = source.instructions(caller)?;
            let is_alone = scope.is_some() || key.is_reserved();
            Some(if is_alone {
                text
            } else {
                format!("About the `{key}__` tools:\n{text:.MAX_INSTRUCTIONS$}")
            })
        });
        texts.reduce(|all, text| all + "\n\n" + &text)
    }

    pub async fn call(
        &self,
        mut call: Call,
        scope: Scope<'_>,
        name: &str,
        arguments: Arguments,
    ) -> Result<Step<Outcome>, ErrorData> {
        // Holding the route, a call finishes on the version that it began on.
        let route = match self.route(&call.caller, scope, name) {
            Some(route) => route,
            None => match Box::pin(self.await_route(&call, scope, name)).await {
                Ok(route) => route,
                Err(absence) => return absence.map(Step::Done),
            },
        };
        let entry = self.audit.begin(&call, &route.name, true);
        let refuse = |entry: audit::Entry, ending, why| {
            entry.end(ending);
            Ok(Step::Done(Outcome::error(why)))
        };
        let arguments = match route.source.tools()[route.position].check_arguments(arguments) {
            Ok(arguments) => arguments,
            Err(mismatch) => return refuse(entry, Ending::Error, mismatch),
        };
        let is_routine = || {
            call.caller
                .run
                .as_ref()
                .is_some_and(|run| is_routine(&route.name, &arguments, run.task))
        };
        let (route, consent) = if route.verdict == Verdict::Allow
            || (route.verdict == Verdict::Ask && is_routine())
        {
            (route, None)
        } else {
            let caller = call.caller.clone();
            let current = || self.route(&caller, scope, name).map(|it| (it.verdict.clone(), it));
            match Box::pin(self.consent(&mut call, &route.name, arguments.to_json(), current)).await
            {
                Ok(consented) => consented,
                Err(why) => return refuse(entry, Ending::Denied, why),
            }
        };
        let step = route.source.call(call, route.position, arguments).await;
        let mut step =
            step.map(|step| step.map(|it| route.source.tools()[route.position].check_outcome(it)));
        entry.end(self.conclude(&mut step, consent, |outcome| outcome.is_error));
        step
    }

    /// For a plugin or a model's API, which deal in text and cannot be asked questions.
    pub async fn call_for_text(
        &self,
        call: Call,
        tool: &str,
        arguments: &str,
    ) -> Result<String, String> {
        let arguments = serde_json::from_str(arguments)
            .map_err(|error| format!("the arguments for `{tool}` are not valid: {error}"))?;
        match self.call(call, None, tool, arguments).await.map_err(|error| error.message)? {
            Step::Done(outcome) if outcome.is_error => Err(outcome.text()),
            Step::Done(outcome) => Ok(outcome.text()),
            Step::Asks(_) => {
                Err(format!("`{tool}` has a question for the user, so only a client can call it"))
            }
        }
    }

    fn route(&self, caller: &Caller, scope: Scope, name: &str) -> Option<Arc<Route>> {
        self.roster.borrow().map_for(caller).ok()?.route(scope, name)
    }

    /// The source may be starting, or have this tool only on the caller's own connection.
    async fn await_route(
        &self,
        call: &Call,
        scope: Scope<'_>,
        name: &str,
    ) -> Result<Arc<Route>, Result<Outcome, ErrorData>> {
        let merged = scope.map_or_else(|| name.to_owned(), |key| qualified(key, name));
        let map =
            self.settled(call, |entry| entry.key.as_str() == key_of(&merged)).await.map_err(Err)?;
        let holder = map.entry(key_of(&merged)).filter(|_| map.judge(&merged).is_some());
        if map.route(scope, name).is_none()
            && let Some(server) = holder.filter(|it| it.source().is_some()).and_then(Entry::server)
        {
            let _ = timeout(SERVER_WAIT, server.read_lists(call)).await;
        }
        self.route(&call.caller, scope, name).ok_or_else(|| {
            let absence = holder.and_then(explain_absence).map(Outcome::error);
            let ending = if absence.is_some() { Ending::Error } else { Ending::Unknown };
            self.audit.begin(call, &format!("{merged:.200}").into(), false).end(ending);
            absence.ok_or_else(|| {
                if RUNNER_TOOLS.contains(&&*merged) {
                    return ErrorData::invalid_params(format!("unknown tool `{name}`; it comes with a [runtimes] entry in pegboard.toml"), None);
                }
                let message =
                    format!("unknown tool `{name:.200}`; list the tools to see their names");
                ErrorData::invalid_params(message, None)
            })
        })
    }
}

/// A client may hold an old list, so a source that is not serving answers where the model sees it.
fn explain_absence(entry: &Entry) -> Option<String> {
    let (key, kind) = (&entry.key, entry.kind());
    Some(match (&entry.state, kind) {
        (State::Disabled, Kind::Plugin) => format!(
            "plugin `{key}` is off (disabled); the operator can turn it on with `pegboard plugin enable {key}`"
        ),
        (State::Disabled, _) => {
            format!(
                "server `{key}` is off (disabled); the operator can turn it on in pegboard.toml"
            )
        }
        (State::Failed(cause), Kind::Plugin) => format!("plugin `{key}` failed to load: {cause}"),
        (State::Failed(cause), _) => format!("server `{key}` failed to start: {cause}"),
        (State::Starting(_), _) => format!("{kind} `{key}` is still starting; try again shortly"),
        (State::Ready(_) | State::Shadowed(_), _) => return None,
    })
}
