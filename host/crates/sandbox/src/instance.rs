//! One running copy of a plugin: what it may touch, and what its traps mean.

use std::sync::Arc;

use wasmtime::component::{
    ComponentNamedList, InstancePre, Lift, Lower, ResourceTable, ResourceTableError,
};
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::capabilities::http::Hooks;
use crate::capabilities::results::Fillings;
use crate::capabilities::storage::Transaction;
use crate::code::Described;
use crate::contract::{self, CATALOG_EXPORT};
use crate::limiter::{Budget, Limiter};
use crate::output::Output;
use crate::plugin::Shared;
use crate::scheduler::{Pace, SLICE_TICKS};
use crate::{Answer, CallServices, Content, Fault, LoadError, MAX_RESULT, Question, Work};
use crate::{backtrace, plain};

pub const MAX_HANDLES: usize = 512;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_HEADER_BYTES: usize = 32 << 10;
/// Room for the lists and labels around a result of the largest size.
const RESULT_OVERHEAD: usize = 4096;

pub struct Instance {
    store: Store<State>,
    component: wasmtime::component::Instance,
    /// None for a plain component.
    exports: Option<contract::Plugin>,
}

pub struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: Hooks,
    table: ResourceTable,
    stdout: Output,
    stderr: Output,
    pub limiter: Limiter,
    pub(crate) shared: Arc<Shared>,
    pub call: Option<Active>,
}

/// The call that is running.
pub struct Active {
    pub services: Arc<dyn CallServices>,
    pub chain: u64,
    pub read_only: bool,
    pub answer: Option<Answer>,
    pub question: Option<Question>,
    pub fillings: Fillings,
    pub transaction: Option<Transaction>,
    /// Set when the host has refused a use of storage or a question.
    pub failure: Option<String>,
}

pub type Returned = Result<Vec<Content>, String>;

impl Instance {
    /// It has begun its first call.
    pub(crate) async fn start(
        code: &InstancePre<State>,
        shared: Arc<Shared>,
        budget: Arc<Budget>,
        pace: Arc<Pace>,
        is_awaited: bool,
    ) -> Result<Self, Fault> {
        let is_plain = shared.permissions.needs.are_undeclared;
        let mut state =
            State::new(shared, budget).map_err(|error| Fault::Crash(format!("{error:#}")))?;
        state.limiter.begin_call(pace, is_awaited).await;
        let mut store = Store::new(code.engine(), state);
        store.limiter_async(|state| &mut state.limiter);
        store.set_hostcall_fuel(if is_plain {
            plain::MAX_LIFTED
        } else {
            MAX_RESULT + RESULT_OVERHEAD
        });
        store.set_max_component_handles(MAX_HANDLES * 2);
        store.set_epoch_deadline(SLICE_TICKS);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        let started = code.instantiate_async(&mut store).await.and_then(|component| {
            let exports = (!is_plain).then(|| contract::Plugin::new(&mut store, &component));
            Ok((component, exports.transpose()?))
        });
        match started {
            Ok((component, exports)) => Ok(Self { store, component, exports }),
            Err(error) => Err(store.data().explain(error)),
        }
    }

    pub async fn begin(&mut self, pace: Arc<Pace>, is_awaited: bool) {
        self.store.data_mut().limiter.begin_call(pace, is_awaited).await;
        self.store.set_epoch_deadline(SLICE_TICKS);
    }

    pub(crate) async fn describe(&mut self) -> Result<Described, Fault> {
        let described = async {
            let description = tools_of(&self.exports)?.call_describe(&mut self.store).await?;
            wasmtime::error::Ok(Described {
                description,
                catalog: self.call_catalog("describe", ()).await?,
                plain: None,
            })
        };
        described.await.map_err(|error| self.store.data().explain(error))
    }

    pub async fn call(
        &mut self,
        work: Work,
        described: &Described,
        active: Active,
    ) -> Result<(Returned, Active), Fault> {
        let state = self.store.data_mut();
        (state.hooks.call, state.call) = (Some(active.services.clone()), Some(active));
        let returned = match (work, &described.plain) {
            (Work::Tool(position, arguments), Some(plain)) => {
                Box::pin(plain.call(&mut self.store, &self.component, position, arguments)).await
            }
            (Work::Tool(position, arguments), None) => {
                let (tools, name) =
                    (tools_of(&self.exports)?, &described.description.tools[position].name);
                tools.call_call(&mut self.store, name, &arguments).await
            }
            (Work::Catalog(method, params), _) => {
                let handled = self
                    .call_catalog::<_, Result<String, String>>("handle", (method, &*params))
                    .await;
                handled.map(|result| {
                    result
                        .unwrap_or(Err("it has no catalog".to_owned()))
                        .map(|json| vec![Content::Json(json)])
                })
            }
        };
        let state = self.store.data_mut();
        let returned = returned.map_err(|error| state.explain(error));
        state.stdout.end_call();
        state.stderr.end_call();
        state.limiter.end_call();
        state.hooks.call = None;
        let (mut returned, mut active) =
            (returned?, state.call.take().expect("only this function takes it"));
        if let Ok(parts) = &mut returned {
            std::mem::take(&mut active.fillings).apply(parts)?;
        }
        Ok((returned, active))
    }

    /// One that has used half of its memory or handles may be leaking, and would fail a later call.
    /// Python's bindings keep the bytes that they send, and JavaScript's `fetch` its handles.
    pub fn has_room(&mut self) -> bool {
        let state = self.store.data_mut();
        state.limiter.used() <= state.shared.settings.memory / 2
            && state.table.iter_mut().count() <= MAX_HANDLES / 2
    }

    pub fn memory_used(&self) -> u64 {
        self.store.data().limiter.used()
    }

    /// `None` if the plugin has no catalog.
    async fn call_catalog<P, R>(&mut self, function: &str, params: P) -> wasmtime::Result<Option<R>>
    where
        P: ComponentNamedList + Lower,
        R: Lift + 'static,
    {
        let catalog = self.component.get_export_index(&mut self.store, None, CATALOG_EXPORT);
        let function = catalog.and_then(|catalog| {
            self.component.get_export_index(&mut self.store, Some(&catalog), function)
        });
        let Some(function) = function else { return Ok(None) };
        let function = self.component.get_typed_func::<P, (R,)>(&mut self.store, function)?;
        Ok(Some(function.call_async(&mut self.store, params).await?.0))
    }
}

fn tools_of(exports: &Option<contract::Plugin>) -> Result<&contract::Tools, LoadError> {
    exports.as_ref().map(contract::Plugin::pegboard_plugin_tools).ok_or(LoadError::NotAPlugin)
}

impl State {
    fn new(shared: Arc<Shared>, budget: Arc<Budget>) -> wasmtime::Result<Self> {
        let [stdout, stderr] = ["stdout", "stderr"]
            .map(|name| Output::new(name, shared.storage.as_ref().map(|it| it.0.clone())));
        // The defaults give no sockets, name lookups, arguments or environment.
        let mut wasi = WasiCtx::builder();
        wasi.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(MAX_RANDOM_BYTES);
        if shared.permissions.needs.are_undeclared {
            wasi.envs(&plain::settings::pairs(&shared.settings.config));
        }
        // Handing each operation to another thread would cost more than the operation.
        wasi.allow_blocking_current_thread(true);
        for (folder, writable) in &shared.permissions.folders {
            let is_unmoved = folder.real.canonicalize().is_ok_and(|real| real == folder.real);
            wasmtime::ensure!(
                is_unmoved,
                "the folder {} is gone, or has become a symlink",
                folder.real.display()
            );
            for path in [&folder.real]
                .into_iter()
                .chain((folder.written != folder.real).then_some(&folder.written))
            {
                wasi.preopened_dir(
                    &folder.real,
                    path.to_string_lossy(),
                    if *writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly },
                )?;
            }
        }
        let (mut table, mut http) = (ResourceTable::new(), WasiHttpCtx::new());
        table.set_max_capacity(MAX_HANDLES);
        http.set_field_size_limit(MAX_HEADER_BYTES);
        let (hooks, limiter) = (
            Hooks::new(shared.network.clone()),
            Limiter::new(shared.settings.memory, budget, shared.allowance.clone()),
        );
        Ok(Self {
            wasi: wasi.build(),
            http,
            hooks,
            table,
            stdout,
            stderr,
            limiter,
            shared,
            call: None,
        })
    }

    fn explain(&self, error: wasmtime::Error) -> Fault {
        let error = match error.downcast::<Fault>() {
            Ok(fault) => return fault,
            Err(error) => error,
        };
        let stderr = self.stderr.tail();
        let last_words =
            stderr.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
        let last_words = last_words.collect::<Vec<_>>().join("\n");
        let (cause, frames) = (error.root_cause().to_string(), backtrace::of(&error));
        match (error.downcast_ref::<Trap>(), last_words.rsplit_once("panicked at ")) {
            _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => Fault::Handles,
            (Some(Trap::StackOverflow), _) => Fault::StackOverflow(frames),
            (Some(Trap::MemoryOutOfBounds), _) => Fault::OutOfBounds(frames),
            (_, Some((_, message))) => Fault::Panic(message.replacen(":\n", ": ", 1) + &frames),
            // wasmtime keeps this error's type private.
            _ if cause.contains("fuel allocated for hostcalls") => Fault::ResultTooLarge,
            _ if last_words.is_empty() => Fault::Crash(cause + &frames),
            _ => Fault::Crash(format!("{cause}\n{last_words}{frames}")),
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.hooks }
    }
}
