//! How a server stands for each caller: starting, failed, or ready with its lists.
//!
//! The host's own tenancy reads the lists that every caller starts from. It lasts only for a shared
//! server. A caller whose own link lists something else sees that instead, and nobody else does.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::{Instant, timeout};

use super::ServerSource;
use super::link::{Failure, Link};
use super::offer::{Listed, Memory, Offer};
use super::server::{HOST, Plan, Server};
use super::tenancy::Tenancy;
use crate::config::Name;
use crate::gateway::{Call, State};
use crate::home::{Home, replace_file};
use crate::tool::Members;

pub(super) struct Standings {
    common: Standing,
    /// By seat.
    personal: HashMap<u64, Standing>,
    /// It ended in an empty folder, which says little about how it will do in a caller's folder.
    may_need_folder: bool,
    /// The last thing that went wrong for anyone, until something goes right.
    trouble: Option<String>,
}

#[derive(Clone)]
pub(super) enum Standing {
    Starting(Instant),
    Ready(Arc<Offer>),
    Failed(String),
}

impl Standings {
    pub fn new(plan: &Plan, home: &Home) -> Self {
        let common = match plan.contact {
            Some(_) => recall(plan, home, None).unwrap_or(Standing::Starting(Instant::now())),
            None => Standing::Ready(Arc::default()),
        };
        Self { common, personal: HashMap::new(), may_need_folder: false, trouble: None }
    }

    fn of(&self, seat: u64) -> &Standing {
        self.personal.get(&seat).unwrap_or(&self.common)
    }

    fn has_lists(&self, seat: u64) -> bool {
        matches!(self.of(seat), Standing::Ready(_))
    }
}

impl Server {
    /// For callers in general, and by seat for those to whom it stands otherwise.
    pub fn states(self: &Arc<Self>) -> (State, Vec<(u64, State)>) {
        let state = |standing: &Standing| match standing.clone() {
            Standing::Starting(since) => State::Starting(since),
            Standing::Ready(offer) => {
                State::Ready(Arc::new(ServerSource { server: self.clone(), offer }))
            }
            Standing::Failed(why) => State::Failed(why),
        };
        let standings = self.standings.lock();
        (
            state(&standings.common),
            standings.personal.iter().map(|(seat, it)| (*seat, state(it))).collect(),
        )
    }

    pub fn trouble(&self) -> Option<String> {
        self.standings.lock().trouble.clone()
    }

    /// Starts the caller's own link if only that can tell what it has. Returns since when the caller
    /// has been waiting for that.
    pub fn welcome(self: &Arc<Self>, call: &Call) -> Option<Instant> {
        let (caller, standings) = (&call.caller, self.standings.lock());
        let own = standings.personal.get(&caller.seat.id).cloned();
        let is_needed =
            self.plan.contact.is_none() || (standings.may_need_folder && !caller.dirs.is_empty());
        drop(standings);
        match own {
            Some(Standing::Starting(since)) => return Some(since),
            Some(Standing::Failed(_)) => {}
            None if is_needed => {}
            _ => return None,
        }
        let tenancy = self.tenancy_of(call);
        let standing = match (tenancy.attempt(&call.client), own) {
            (Err(why), None) => Standing::Failed(why),
            (Ok(_), None) => self
                .plan
                .contact
                .is_none()
                .then(|| recall(&self.plan, &self.home, Some(&caller.key_name)))
                .flatten()
                .unwrap_or(Standing::Starting(Instant::now())),
            // Its secret was missing, and is now there. After any other failure, nobody waits.
            (Ok(_), Some(_)) if !tenancy.has_failed() => Standing::Starting(Instant::now()),
            _ => return None,
        };
        self.set_standing(caller.seat.id, Some(standing.clone()));
        if let Standing::Starting(since) = standing { Some(since) } else { None }
    }

    pub(super) async fn read_lists_of(
        &self,
        tenancy: &Tenancy,
        link: &Arc<Link>,
    ) -> Result<(), Failure> {
        let listing = timeout(self.plan.entry.start_timeout.0, link.list_all()).await;
        let mut listed = listing.map_err(|_| {
            Failure::Lost("it did not list its tools within its `start_timeout`".into())
        })??;
        listed.warnings.iter_mut().for_each(|it| *it = tenancy.censor().apply(it));
        if tenancy.ended.is_cancelled() {
            return Ok(());
        }
        let (seat, mut standings) = (tenancy.seat.id, self.standings.lock());
        let is_same = |standing: &Standing| matches!(standing, Standing::Ready(offer) if offer.listed == listed);
        let is_known = is_same(standings.of(seat));
        let is_common = seat != HOST && self.plan.contact.is_some() && is_same(&standings.common);
        standings.may_need_folder &= seat != HOST;
        drop(standings);
        if !is_known
            || (self.plan.contact.is_none() && !self.standings.lock().personal.contains_key(&seat))
        {
            self.remember(tenancy, &listed);
            self.set_standing(
                seat,
                (!is_common).then(|| Standing::Ready(Arc::new(Offer::new(listed)))),
            );
        }
        if seat == HOST && !self.plan.entry.is_shared() {
            self.standings.lock().trouble = None;
            tenancy.ended.cancel();
        }
        Ok(())
    }

    fn remember(&self, tenancy: &Tenancy, listed: &Listed) {
        let caller = self.plan.contact.is_none().then_some(&tenancy.key_name);
        if tenancy.seat.id == HOST || caller.is_some() {
            let path = self.home.remembered_lists(&self.plan.id, caller);
            let memory = serde_json::json!(Memory {
                fingerprint: self.plan.entry.fingerprint(),
                listed: listed.clone()
            });
            self.children.spawn_blocking_on(
                move || {
                    replace_file(&path, &memory.to_string())
                        .inspect_err(|error| tracing::warn!("{error:#}"))
                },
                &self.runtime,
            );
        }
    }

    /// Without lists a link is of no use to a caller that has none, and is started afresh.
    pub(super) fn note_unlisted(&self, tenancy: &Tenancy, link: &Link, failure: Failure) {
        let (seat, why) = (tenancy.seat.id, tenancy.censor().apply(&failure.words()));
        let has_lists = self.standings.lock().has_lists(seat);
        if !has_lists || (seat == HOST && !self.plan.entry.is_shared()) {
            link.close(Failure::Lost(why));
        }
    }

    pub(super) fn note_end(&self, tenancy: &Tenancy, why: &str) {
        let seat = tenancy.seat.id;
        let has_lists = self.standings.lock().has_lists(seat);
        if has_lists && (seat != HOST || self.plan.entry.is_shared()) {
            self.note_trouble(format!("{why}, and is started again when needed"));
        } else {
            self.note_failed_start(tenancy, why, true);
        }
    }

    pub(super) fn note_failed_start(&self, tenancy: &Tenancy, why: &str, has_exited: bool) {
        let (seat, mut standings) = (tenancy.seat.id, self.standings.lock());
        if seat == HOST {
            standings.may_need_folder = has_exited && self.plan.entry.follows_folder();
        }
        let decides = seat == HOST
            || standings.personal.get(&seat).is_some_and(|it| !matches!(it, Standing::Ready(_)));
        drop(standings);
        self.note_trouble(why.to_owned());
        if decides {
            self.set_standing(seat, Some(Standing::Failed(why.to_owned())));
        }
    }

    pub(super) fn note_reply(&self, reply: &Result<Members, Failure>, tenancy: &Tenancy) {
        match reply {
            Ok(_) | Err(Failure::Error(_)) => {
                tenancy.note_success();
                self.standings.lock().trouble = None;
            }
            Err(Failure::NotSent(why) | Failure::Rejected(why)) => self.note_trouble(why.clone()),
            Err(_) => {}
        }
    }

    fn note_trouble(&self, why: String) {
        if self.standings.lock().trouble.replace(why.clone()).as_ref() != Some(&why) {
            tracing::warn!("server `{}` failed: {why}", self.plan.id.key);
        }
    }

    /// `None` lets a caller have what the others have.
    pub(super) fn set_standing(&self, seat: u64, standing: Option<Standing>) {
        let mut standings = self.standings.lock();
        let is_change = match standing {
            Some(standing) if seat == HOST => {
                standings.common = standing;
                true
            }
            Some(standing) => {
                standings.personal.insert(seat, standing);
                true
            }
            None => standings.personal.remove(&seat).is_some(),
        };
        drop(standings);
        if is_change && !self.stopped.is_cancelled() {
            (self.on_change)();
        }
    }
}

fn recall(plan: &Plan, home: &Home, caller: Option<&Name>) -> Option<Standing> {
    let listed = Memory::recall(&home.remembered_lists(&plan.id, caller), &plan.entry)?;
    Some(Standing::Ready(Arc::new(Offer::new(listed))))
}
