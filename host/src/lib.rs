//! The host, for the `pegboard` executable alone. `docs/architecture.md` has the map.

pub mod config;
mod gateway;
pub mod git;
pub mod home;
pub mod host;
mod operations;
pub mod process;
mod sources;
pub mod terminal;
mod tool;
mod transport;

pub use gateway::Kind;
pub use sources::shipped;
pub use tool::Arguments;
pub use transport::control;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
