use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::capabilities::cache::Cache;
use crate::capabilities::http::Network;
use crate::capabilities::locks::{Lock, Locks};
use crate::instance::{Active, Instance};
use crate::limiter::Allowance;
use crate::pool::Owner;
use crate::scheduler::{COMMON_LANE, PENALTY, Pace};
use crate::{
    Answer, Argument, CallServices, Code, Content, Fault, Grants, Origin, Permissions,
    PluginServices, Sandbox, Tenant,
};

#[derive(Clone, PartialEq, Eq)]
pub struct Settings {
    pub timeout: Duration,
    /// Bytes of memories and tables, for each instance.
    pub memory: u64,
    /// Whether a caller's next call may get the same instance.
    pub keep_warm: bool,
    /// A JSON object for the guest.
    pub config: Arc<str>,
}

/// Code with the operator's settings and grants. Dropping it drops its warm instances.
pub struct Plugin {
    id: u64,
    sandbox: Arc<Sandbox>,
    origin: Origin,
    code: Arc<Code>,
    shared: Arc<Shared>,
    /// For each tool and then the catalog: its last call was slow, so its next starts on a worker.
    slow: Box<[AtomicBool]>,
    last_overrun: Mutex<Option<Instant>>,
}

/// What all instances of a plugin have in common.
pub(crate) struct Shared {
    pub settings: Settings,
    pub permissions: Arc<Permissions>,
    pub network: Arc<Network>,
    pub cache: Mutex<Cache>,
    pub locks: Arc<Locks>,
    pub allowance: Allowance,
    /// None while the plugin describes itself.
    pub storage: Option<(Arc<dyn PluginServices>, Arc<Lock>)>,
}

impl Shared {
    pub fn new(
        sandbox: &Sandbox,
        settings: Settings,
        permissions: Arc<Permissions>,
        services: Option<Arc<dyn PluginServices>>,
    ) -> Arc<Self> {
        let storage = services
            .map(|services| (services.clone(), sandbox.locks.named(services.storage_name())));
        let network = Arc::new(Network::new(permissions.clone()));
        Arc::new(Self {
            settings,
            permissions,
            network,
            cache: Mutex::default(),
            allowance: Allowance::default(),
            locks: sandbox.locks.clone(),
            storage,
        })
    }
}

pub enum Work {
    /// The tool at this position in the description.
    Tool(usize, Vec<Argument>),
    /// An MCP method and its parameters. The result is one `Content::Json`.
    Catalog(&'static str, String),
}

pub struct Call<'a> {
    pub tenant: &'a Tenant,
    pub services: Arc<dyn CallServices>,
    /// The same for a call and those that it makes.
    pub chain: u64,
    /// Another plugin waits for it, so it must not queue.
    pub is_nested: bool,
    pub answer: Option<Answer>,
    /// Once the grants are withdrawn, a call that is still in the queue must not start on them.
    pub revoked: &'a CancellationToken,
}

pub enum Ending {
    Returned(Vec<Content>),
    /// With the plugin's own error.
    Failed(String),
    Asked(Question),
}

pub struct Question {
    pub message: String,
    pub schema: String,
    pub state: String,
}

impl Plugin {
    pub fn new(
        sandbox: Arc<Sandbox>,
        origin: Origin,
        code: Arc<Code>,
        settings: Settings,
        permissions: Arc<Permissions>,
        services: Arc<dyn PluginServices>,
    ) -> Self {
        let slow = (0..=code.description().tools.len()).map(|_| AtomicBool::new(false)).collect();
        Self {
            id: sandbox.pool.new_id(),
            shared: Shared::new(&sandbox, settings, permissions, Some(services)),
            sandbox,
            origin,
            code,
            slow,
            last_overrun: Mutex::default(),
        }
    }

    pub async fn call(&self, work: Work, call: Call<'_>) -> Result<Ending, Fault> {
        let Call { tenant, services, chain, is_nested, answer, revoked } = call;
        let (pool, owner) = (&self.sandbox.pool, Owner { plugin: self.id, tenant: tenant.id });
        let _admitted = if is_nested { None } else { Some(tenant.admit(self.id).await) };
        // Before the slot, which others could use while this compiles.
        let linked = self.code.linked(&self.sandbox, &self.origin).await?;
        let slot = pool.slot(!is_nested).await?;
        let start = pool.take(owner).ok_or_else(|| linked.clone());
        if revoked.is_cancelled() && self.shared.permissions.grants != Grants::default() {
            return Err(Fault::Revoked);
        }
        let tools = &self.code.description().tools;
        let position = if let Work::Tool(position, _) = work { position } else { tools.len() };
        let read_only = tools.get(position).is_none_or(|tool| tool.hints.read_only == Some(true));
        let pace = Arc::new(Pace::default());
        // File operations block their thread, so a slow disk must hold up only its own plugin.
        let lane = match &self.shared.storage {
            Some((services, _)) if !self.shared.permissions.folders.is_empty() => {
                services.storage_name()
            }
            _ => COMMON_LANE,
        };
        let is_penalised = self.last_overrun.lock().is_some_and(|it| it.elapsed() < PENALTY);
        if self.slow[position].load(Relaxed) || lane != COMMON_LANE || is_penalised {
            pace.require_worker();
        }

        let active = Active {
            services: services.clone(),
            chain,
            read_only,
            answer,
            question: None,
            fillings: Default::default(),
            transaction: None,
            failure: None,
        };
        let (code, shared, budget, metered) =
            (self.code.clone(), self.shared.clone(), pool.budget.clone(), pace.clone());
        // The slot goes with the guest, which may outlast a cancelled call on a worker.
        let guest = async move {
            let mut instance = match start {
                Ok(mut warm) => {
                    warm.begin(metered, is_nested).await;
                    warm
                }
                Err(linked) => {
                    Box::pin(Instance::start(&linked, shared, budget, metered, is_nested)).await?
                }
            };
            let (returned, active) = instance.call(work, &code.described, active).await?;
            Ok((returned, active, instance, slot))
        };
        let note_pace = || {
            self.slow[position].store(pace.is_slow(), Relaxed);
            if pace.overran() {
                *self.last_overrun.lock() = Some(Instant::now());
            }
        };
        let ran = self
            .sandbox
            .scheduler
            .run(
                (self.shared.settings.timeout, || services.time_excused()),
                lane,
                &pace,
                guest,
                note_pace,
            )
            .await;
        note_pace();
        let (returned, Active { question, transaction, failure, .. }, mut instance, _slot) = ran?;

        let has_writes = transaction.as_ref().is_some_and(|it| it.has_writes());
        let ending =
            match (returned, question, failure, transaction.zip(self.shared.storage.as_ref())) {
                (_, Some(question), None, _) => Ending::Asked(question),
                (_, _, Some(error), _) | (Err(error), ..) => Ending::Failed(error),
                (Ok(content), _, _, Some((transaction, (services, _)))) => transaction
                    .commit(&**services)
                    .await
                    .map_or_else(Ending::Failed, |()| Ending::Returned(content)),
                (Ok(content), ..) => Ending::Returned(content),
            };
        // An instance may remember writes that did not happen.
        let is_truthful = !has_writes || matches!(ending, Ending::Returned(_));
        if self.shared.settings.keep_warm && is_truthful && instance.has_room() {
            pool.keep(owner, instance);
        }
        Ok(ending)
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        self.sandbox.pool.discard(|owner| owner.plugin == self.id);
    }
}
