//! One `[servers.KEY]` entry at work: who has a tenancy, and how the server stands for each.
//!
//! The host's own tenancy reads the lists that every caller starts from. It lasts only for a shared
//! server. A caller whose own link lists something else sees that instead, and nobody else does.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::ServerSource;
use super::handshake::Lacks;
use super::link::{Failure, Link};
use super::login::Login;
use super::offer::{Listed, Memory, Offer};
use super::output::Output;
use super::questions::HeldCalls;
use super::tenancy::Tenancy;
use crate::config::Name;
use crate::config::secrets::Secrets;
use crate::config::server::{Contact, Endpoint, ServerEntry, ServerId};
use crate::gateway::{Call, Client, Seat, State, Via};
use crate::home::{Home, replace_file};
use crate::tool::Members;

/// The seat of the host's own tenancy.
pub const HOST: u64 = 0;

/// Everything that decides how a server runs. While this is equal, the server is left alone.
#[derive(Clone, PartialEq)]
pub struct Plan {
    pub id: ServerId,
    pub entry: ServerEntry,
    pub path: OsString,
    /// `None` if it depends on the caller.
    pub contact: Option<Arc<Contact>>,
}

pub struct Server {
    pub plan: Plan,
    pub(super) home: Home,
    pub(super) runtime: Handle,
    pub(super) children: TaskTracker,
    pub(super) lacks: Lacks,
    pub(super) output: Arc<Output>,
    pub(super) held: Arc<HeldCalls>,
    login: Mutex<Option<Arc<Login>>>,
    stopped: CancellationToken,
    on_change: Box<dyn Fn() + Send + Sync>,
    tenancies: Mutex<HashMap<u64, Arc<Tenancy>>>,
    standings: Mutex<Standings>,
}

struct Standings {
    common: Standing,
    /// By seat.
    personal: HashMap<u64, Standing>,
    /// It ended in an empty folder, which says little about how it will do in a caller's folder.
    may_need_folder: bool,
    /// The last thing that went wrong for anyone, until something goes right.
    trouble: Option<String>,
}

#[derive(Clone)]
enum Standing {
    Starting(Instant),
    Ready(Arc<Offer>),
    Failed(String),
}

impl Server {
    /// It runs until `stopped`, and calls `on_change` when [`Self::states`] may have changed.
    pub fn start(
        plan: Plan,
        home: Home,
        children: TaskTracker,
        stopped: CancellationToken,
        on_change: Box<dyn Fn() + Send + Sync>,
    ) -> Arc<Self> {
        let common = match plan.contact {
            Some(_) => recall(&plan, &home, None).unwrap_or(Standing::Starting(Instant::now())),
            None => Standing::Ready(Arc::default()),
        };
        let (lacks, held, login, tenancies, personal) = Default::default();
        let server = Arc::new(Self {
            output: Arc::new(Output::new(&plan.id.key)),
            standings: Mutex::new(Standings {
                common,
                personal,
                may_need_folder: false,
                trouble: None,
            }),
            runtime: Handle::current(),
            plan,
            home,
            children,
            lacks,
            held,
            login,
            stopped,
            on_change,
            tenancies,
        });
        if server.plan.contact.is_some() {
            server.tenancy(None);
        }
        server
    }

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

    pub fn last_lines(&self) -> Vec<String> {
        self.output.last_lines()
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

    /// Whether the caller has a link whose server does not tell when its resources change.
    pub fn may_have_new_resources(&self, call: &Call) -> bool {
        let link = self.tenancies.lock().get(&self.seat_of(call)).and_then(|it| it.running_link());
        let resources =
            link.as_ref().and_then(|it| it.dialect.get()).map(|it| &it.capabilities["resources"]);
        resources.is_some_and(|it| it.is_object() && it["listChanged"] != true)
    }

    /// From the caller's link, which is started if need be.
    pub async fn read_lists(self: &Arc<Self>, call: &Call) {
        let tenancy = self.tenancy_of(call);
        let _use = tenancy.begin_use();
        if let Ok(link) = tenancy.link(&call.client).await {
            let _ = self.read_lists_of(&tenancy, &link).await;
        }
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
        let is_known = is_same(standings.personal.get(&seat).unwrap_or(&standings.common));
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
        let standings = self.standings.lock();
        let has_lists = matches!(
            standings.personal.get(&seat).unwrap_or(&standings.common),
            Standing::Ready(_)
        );
        drop(standings);
        if !has_lists || (seat == HOST && !self.plan.entry.is_shared()) {
            link.close(Failure::Lost(why));
        }
    }

    pub(super) fn note_end(&self, tenancy: &Tenancy, why: &str) {
        let (seat, standings) = (tenancy.seat.id, self.standings.lock());
        let has_lists = matches!(
            standings.personal.get(&seat).unwrap_or(&standings.common),
            Standing::Ready(_)
        );
        drop(standings);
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
    fn set_standing(&self, seat: u64, standing: Option<Standing>) {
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

    fn seat_of(&self, call: &Call) -> u64 {
        if self.plan.entry.is_shared() { HOST } else { call.caller.seat.id }
    }

    pub(super) fn tenancy_of(self: &Arc<Self>, call: &Call) -> Arc<Tenancy> {
        self.tenancy(Some(call).filter(|it| self.seat_of(it) != HOST))
    }

    fn tenancy(self: &Arc<Self>, call: Option<&Call>) -> Arc<Tenancy> {
        let (caller, mut tenancies) = (call.map(|it| &it.caller), self.tenancies.lock());
        let seat = caller.map_or(HOST, |it| it.seat.id);
        if let Some(tenancy) = tenancies.get(&seat) {
            return tenancy.clone();
        }
        let tenancy = Arc::new(Tenancy {
            server: self.clone(),
            seat: caller.map_or_else(|| Seat::numbered(HOST), |it| it.seat.clone()),
            key_name: caller.map(|it| it.key_name.clone()).unwrap_or_default(),
            dir: caller.and_then(|it| it.dirs.first().cloned()),
            is_common: caller.is_none_or(|it| it.identity.via != Via::Stdio),
            ended: self.stopped.child_token(),
            state: Mutex::default(),
        });
        tenancies.insert(seat, tenancy.clone());
        self.runtime.spawn(self.clone().oversee(tenancy.clone()));
        tenancy
    }

    async fn oversee(self: Arc<Self>, tenancy: Arc<Tenancy>) {
        let seat = tenancy.seat.id;
        let keep_started = async {
            loop {
                if let Ok(link) = tenancy.link(&Client::default()).await {
                    link.closed.cancelled().await;
                }
                // Lets the link's own task set the pause.
                tokio::task::yield_now().await;
                tenancy.until_pause_is_over().await;
            }
        };
        tokio::select! {
            biased;
            () = tenancy.ended.cancelled() => {}
            () = tenancy.seat.ended.cancelled() => {}
            () = tenancy.until_abandoned(self.plan.entry.linger.0), if seat != HOST => {}
            _ = keep_started, if seat == HOST => {}
        }
        tenancy.ended.cancel();
        self.tenancies.lock().remove(&seat);
        if seat != HOST {
            self.set_standing(seat, None);
        }
    }

    pub(super) fn contact_for(&self, caller: &Name) -> Result<Contact, String> {
        let mut secrets = Secrets::read(&self.home);
        secrets.caller = Some(caller.clone());
        self.plan
            .entry
            .contact(&self.home, &self.plan.path, &mut secrets)
            .map_err(|why| format!("{why:#}"))
    }

    /// All links share one, since a refresh token may be good for only one use.
    pub(super) fn login_for(&self, endpoint: &Endpoint) -> Arc<Login> {
        let mut login = self.login.lock();
        login.take_if(|it| !it.is_for(endpoint));
        login
            .get_or_insert_with(|| {
                Arc::new(Login::new(&self.home, self.plan.id.clone(), endpoint.clone()))
            })
            .clone()
    }
}

fn recall(plan: &Plan, home: &Home, caller: Option<&Name>) -> Option<Standing> {
    let listed = Memory::recall(&home.remembered_lists(&plan.id, caller), &plan.entry)?;
    Some(Standing::Ready(Arc::new(Offer::new(listed))))
}
