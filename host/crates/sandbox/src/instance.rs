//! One running copy of a plugin: what it may touch, and what its traps mean.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::component::ResourceTable;
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::contract::{self, PluginPre};
use crate::limiter::Limiter;
use crate::output::Output;
use crate::scheduler::SLICE_TICKS;
use crate::{Argument, Content, Description, Fault, MAX_RESULT, Settings};

const MAX_HANDLES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
/// Room for the lists and labels around a result of the largest size.
const RESULT_OVERHEAD: usize = 4096;

pub struct Instance {
    store: Store<State>,
    exports: contract::Plugin,
    /// Declared last, so that the pool's slots are free before anyone else is let in.
    _slot: OwnedSemaphorePermit,
}

pub struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    limiter: Limiter,
    stdout: Output,
    stderr: Output,
    config: Arc<str>,
}

impl Instance {
    pub async fn start(
        code: &PluginPre<State>,
        settings: &Settings,
        slot: OwnedSemaphorePermit,
    ) -> Result<Self, Fault> {
        let (stdout, stderr) = (Output::default(), Output::default());
        // The defaults give no files, sockets, name lookups, arguments or environment.
        let wasi = WasiCtx::builder()
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let limiter = Limiter::new(settings.memory);
        let state = State { wasi, table, limiter, stdout, stderr, config: settings.config.clone() };

        let mut store = Store::new(code.engine(), state);
        store.limiter_async(|state| &mut state.limiter);
        store.set_hostcall_fuel(MAX_RESULT + RESULT_OVERHEAD);
        store.set_max_component_handles(MAX_HANDLES);
        store.set_epoch_deadline(SLICE_TICKS);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        match code.instantiate_async(&mut store).await {
            Ok(exports) => Ok(Self { store, exports, _slot: slot }),
            Err(error) => Err(store.data().explain(error)),
        }
    }

    pub async fn describe(&mut self) -> Result<Description, Fault> {
        let described = self.exports.pegboard_plugin_tools().call_describe(&mut self.store).await;
        described.map_err(|error| self.store.data().explain(error))
    }

    pub async fn call(
        &mut self,
        tool: &str,
        arguments: &[Argument],
    ) -> Result<Result<Vec<Content>, String>, Fault> {
        self.store.set_epoch_deadline(SLICE_TICKS);
        self.store.data().stdout.reset();
        self.store.data().stderr.reset();
        let called =
            self.exports.pegboard_plugin_tools().call_call(&mut self.store, tool, arguments).await;
        called.map_err(|error| self.store.data().explain(error))
    }

    pub fn limiter(&self) -> &Limiter {
        &self.store.data().limiter
    }
}

impl State {
    fn explain(&self, error: wasmtime::Error) -> Fault {
        let error = match error.downcast::<Fault>() {
            Ok(fault) => return fault,
            Err(error) => error,
        };
        let stderr = self.stderr.tail();
        let last_words =
            stderr.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
        let last_words = last_words.collect::<Vec<_>>().join("\n");
        let cause = error.root_cause().to_string();
        match (error.downcast_ref::<Trap>(), last_words.rsplit_once("panicked at ")) {
            (Some(Trap::StackOverflow), _) => Fault::StackOverflow,
            (Some(Trap::MemoryOutOfBounds), _) => Fault::OutOfBounds,
            (_, Some((_, message))) => Fault::Panic(message.replacen(":\n", ": ", 1)),
            // wasmtime keeps this error's type private.
            _ if cause.contains("fuel allocated for hostcalls") => Fault::ResultTooLarge,
            _ if last_words.is_empty() => Fault::Crash(cause),
            _ => Fault::Crash(format!("{cause}\n{last_words}")),
        }
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl contract::pegboard::plugin::config::Host for State {
    fn get(&mut self) -> String {
        self.config.to_string()
    }
}
