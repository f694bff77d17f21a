//! One `[servers.KEY]` entry at work, and who has a tenancy of it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::handshake::Lacks;
use super::login::Login;
use super::output::Output;
use super::questions::HeldCalls;
use super::standing::Standings;
use super::tenancy::Tenancy;
use crate::config::Name;
use crate::config::contact::{Contact, Endpoint};
use crate::config::secrets::Secrets;
use crate::config::server::{ServerEntry, ServerId};
use crate::gateway::{Call, Client, Seat, Via};
use crate::home::Home;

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
    pub(super) stopped: CancellationToken,
    pub(super) on_change: Box<dyn Fn() + Send + Sync>,
    tenancies: Mutex<HashMap<u64, Arc<Tenancy>>>,
    pub(super) standings: Mutex<Standings>,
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
        let (lacks, held, login, tenancies) = Default::default();
        let server = Arc::new(Self {
            output: Arc::new(Output::new(&plan.id.key)),
            standings: Mutex::new(Standings::new(&plan, &home)),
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

    pub fn last_lines(&self) -> Vec<String> {
        self.output.last_lines()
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
