//! The host, for the `pegboard` executable alone. `docs/architecture.md` has the map.

pub mod access;
pub mod config;
pub mod connect;
mod console;
mod gateway;
pub mod git;
pub mod home;
pub mod host;
pub mod http_client;
pub mod install;
pub mod interchange;
mod lines;
mod operations;
pub mod process;
pub mod rotating;
mod runner;
mod sources;
pub mod terminal;
mod tool;
mod transport;

pub use gateway::Kind;
pub use operations::OPERATOR;
pub use operations::restore::restore;
pub use runner::transcript;
pub use sources::builtin::resources::{ALL_TASKS, list_uri};
pub use sources::upstream::login;
pub use tool::Arguments;
pub use transport::control;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
