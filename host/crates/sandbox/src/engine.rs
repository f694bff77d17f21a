use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, PoolingAllocationConfig};

use crate::LoadError;
use crate::contract::{self, PluginIndices};
use crate::instance::State;

const MODULES_EACH: u32 = 256;
const MEMORIES_EACH: u32 = 2;
const TABLES_EACH: u32 = 8;

/// The engine, and the host functions that guests may import.
pub struct Runtime {
    pub engine: Engine,
    linker: Linker<State>,
}

impl Runtime {
    pub fn new() -> Result<Self, LoadError> {
        Self::build().map_err(|error| std::io::Error::other(format!("{error:#}")).into())
    }

    fn build() -> wasmtime::Result<Self> {
        let engine = Engine::new(&config())?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        contract::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
        crate::capabilities::files::amend(&mut linker)?;
        crate::plain::settings::link(&mut linker)?;
        Ok(Self { engine, linker })
    }

    pub fn link(&self, component: &Component) -> Result<InstancePre<State>, LoadError> {
        let has_contract = contract::is_exported_by(component)?;
        let linked = self.linker.instantiate_pre(component).and_then(|linked| {
            has_contract.then(|| PluginIndices::new(&linked)).transpose().map(|_| linked)
        });
        linked.map_err(|error| LoadError::Incompatible(format!("{error:#}")))
    }
}

/// Everything that decides what code is generated.
pub fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true);
    config.wasm_backtrace_max_frames(crate::backtrace::MAX_FRAMES.try_into().ok());
    // Only native debuggers and line numbers need these, and cached code is smaller without.
    config.native_unwind_info(false).generate_address_map(false);
    config
}

/// Refuses to load a component whose instances would take much that the limiter does not see, such
/// as address space or huge modules. It runs nothing: a pool of real size would take a quarter of
/// the host's start to set up.
pub fn gauge() -> wasmtime::Result<Engine> {
    let mut bounds = PoolingAllocationConfig::new();
    bounds
        .total_stacks(0)
        .total_memories(0)
        .total_tables(TABLES_EACH)
        .max_core_instances_per_component(MODULES_EACH)
        .max_memories_per_component(MEMORIES_EACH)
        .max_memories_per_module(MEMORIES_EACH)
        .max_tables_per_component(TABLES_EACH)
        .max_tables_per_module(TABLES_EACH)
        .table_elements(1 << 18);
    Engine::new(config().allocation_strategy(bounds))
}
