//! The command line is a crate apart from the host. That keeps its code together in the
//! executable, so that the `stdio` process which each client holds maps few pages.

mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
