use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::instance::Instance;
use crate::pool::Owner;
use crate::{Argument, Code, Content, Fault, Origin, Sandbox, Tenant};

/// A tool whose last call took longer than this starts its next one on a worker.
const QUICK: Duration = Duration::from_millis(1);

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

/// Code with the operator's settings. Dropping it drops its warm instances.
pub struct Plugin {
    id: u64,
    sandbox: Arc<Sandbox>,
    origin: Origin,
    code: Arc<Code>,
    settings: Arc<Settings>,
    /// For each tool.
    slow: Box<[AtomicBool]>,
}

impl Plugin {
    pub fn new(sandbox: Arc<Sandbox>, origin: Origin, code: Arc<Code>, settings: Settings) -> Self {
        let slow = code.description().tools.iter().map(|_| AtomicBool::new(false)).collect();
        Self {
            id: sandbox.pool.new_id(),
            sandbox,
            origin,
            code,
            settings: Arc::new(settings),
            slow,
        }
    }

    /// Calls the tool at this position in the description. The inner error is the tool's own.
    pub async fn call(
        &self,
        tenant: &Tenant,
        tool: usize,
        arguments: Vec<Argument>,
    ) -> Result<Result<Vec<Content>, String>, Fault> {
        let Sandbox { pool, scheduler, .. } = &*self.sandbox;
        let _admitted = tenant.admit(self.id).await;
        let owner = Owner { plugin: self.id, tenant: tenant.id };
        let start = match pool.take(owner) {
            Some(instance) => Ok(instance),
            None => Err((
                self.code.linked(&self.sandbox, &self.origin).await?.clone(),
                pool.slot().await,
            )),
        };
        let slow = &self.slow[tool];
        let on_worker =
            slow.load(Relaxed) || start.as_ref().is_ok_and(|warm| warm.limiter().is_large());

        let (code, settings) = (self.code.clone(), self.settings.clone());
        let guest = async move {
            let began = Instant::now();
            let mut instance = match start {
                Ok(warm) => warm,
                Err((linked, slot)) => Box::pin(Instance::start(&linked, &settings, slot)).await?,
            };
            let outcome = instance.call(&code.description().tools[tool].name, &arguments).await?;
            Ok((outcome, settings.keep_warm.then_some(instance), began.elapsed()))
        };
        let (outcome, instance, took) = if on_worker {
            scheduler.run_on_worker(self.settings.timeout, guest).await?
        } else {
            scheduler.run(self.settings.timeout, guest, || slow.store(true, Relaxed)).await?
        };
        slow.store(took > QUICK, Relaxed);
        if let Some(instance) = instance {
            pool.keep(owner, instance);
        }
        Ok(outcome)
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        self.sandbox.pool.discard(|owner| owner.plugin == self.id);
    }
}
