//! One MCP endpoint for durable tasks and sandboxed plugins. `docs/architecture.md` has the map.

mod cli;
mod config;
mod gateway;
mod git;
mod home;
mod host;
mod operations;
mod process;
mod sources;
mod terminal;
mod tool;
mod transport;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn main() -> std::process::ExitCode {
    cli::main()
}
