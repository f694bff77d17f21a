//! Write pegboard plugins as plain Rust functions.
//!
//! # A first plugin
//!
//! `pegboard plugin new DIR` makes a project. In it, mark each function with [`#[tool]`](tool) and
//! list them all in [`plugin!`]. Agents choose a tool by its doc comment, and its parameters become
//! the schema of its arguments.
//!
//! ```
//! use pegboard_sdk::{Result, ensure, plugin, storage, tool};
//!
//! plugin!(tally);
//!
//! /// Adds to a counter, and gives its new value.
//! #[tool]
//! fn tally(
//!     counter: &str,
//!     /// How much to add.
//!     #[default(1)]
//!     step: u32,
//! ) -> Result<u32> {
//!     let count = storage::get::<u32>(counter)?.unwrap_or(0).saturating_add(step);
//!     ensure!(count <= 100, "`{counter}` would pass 100; start another counter");
//!     storage::put(counter, &count)?;
//!     Ok(count)
//! }
//!
//! # fn main() -> Result<()> {
//! // In a test:
//! use pegboard_sdk::testing::{Host, json};
//!
//! let host = Host::new(PLUGIN);
//! host.call("tally", json!({"counter": "sheep"}))?;
//! assert_eq!(host.call("tally", json!({"counter": "sheep", "step": 2}))?.text(), "3");
//! # Ok(()) }
//! ```
//!
//! `cargo test` runs natively, against the host in [`testing`]. `pegboard plugin build` compiles
//! the crate, a `cdylib`, for `wasm32-wasip2`.
//!
//! # Errors
//!
//! An `Err` reaches the agent as text, with its chain of causes, so name the cause and the remedy.
//! [`Result`], [`Context`], [`bail!`] and [`ensure!`] are those of `anyhow`. A panic fails only the
//! call that it happens in.
//!
//! # Reaching outside
//!
//! A plugin runs in a sandbox. It declares what it needs through [`Setup`], and gets the part of
//! that which the operator grants.
//!
//! | To | Use | Declare |
//! |---|---|---|
//! | Keep data | [`storage`] | |
//! | Share a cache between callers | [`cache`] | |
//! | Read the operator's settings | [`config`] | [`needs_config`](Setup::needs_config), to have them checked |
//! | Make HTTP requests | The module `http`, with the feature `http` | [`needs_hosts`](Setup::needs_hosts), [`needs_credential`](Setup::needs_credential) |
//! | Read or write files | [`check_read`] or [`check_write`], then [`std::fs`] | [`needs_read`](Setup::needs_read), [`needs_write`](Setup::needs_write) |
//! | Call other tools | [`call_tool`], [`call_tool_for_text`] | [`needs_tools`](Setup::needs_tools) |
//! | Ask the user | [`ask`] | [`asks_questions`](Setup::asks_questions) |
//! | Offer resources and prompts | | [`resource`](Setup::resource), [`prompt`](Setup::prompt) |
//! | Know who is calling | [`caller`], [`may_see_list`] | |
//! | Report progress | [`progress`] | |
//! | Log | [`println!`] and [`eprintln!`], shown by `pegboard logs KEY` | |
//!
//! # Instances
//!
//! An instance serves one caller and one call at a time, so tools are not `async`; parallel calls
//! get further instances. It may stay warm between calls or be dropped at any time, so a `static`
//! makes a good cache and a bad store.

#![deny(missing_docs)]

mod arguments;
pub mod cache;
mod call;
mod catalog;
#[cfg(target_family = "wasm")]
mod component;
mod config;
mod content;
mod defaults;
mod dispatch;
#[cfg(feature = "http")]
pub mod http;
mod question;
mod returned;
mod setup;
pub mod storage;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

// The one seam: both modules have the functions that the contract imports.
#[cfg(target_family = "wasm")]
use component::imports as host;
#[cfg(not(target_family = "wasm"))]
use testing::imports as host;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use call::{
    Caller, call_tool, call_tool_for_text, caller, check_read, check_write, may_see_list, progress,
};
pub use catalog::Variables;
pub use config::config;
pub use content::{Content, Image};
pub use dispatch::Plugin;
pub use question::ask;
pub use setup::Setup;

/// Exports the listed [`tool`] functions as a plugin. Use it once in a crate, outside any function.
///
/// The plugin takes its name and version from `Cargo.toml`. A tool in another module is named by
/// its path, as in `plugin!(greet, maths::add)`.
///
/// After a semicolon, a function of [`Setup`] declares what the plugin needs, and its resources and
/// prompts: `plugin!(forecast; |plugin| plugin.needs_hosts(["api.weather.example"]))`.
///
/// It also defines the constant `PLUGIN`, a [`Plugin`] to give to a test host.
pub use pegboard_sdk_macros::plugin;

/// Makes a function a tool, to be listed in [`plugin!`].
///
/// The doc comment becomes the description, and each parameter an argument. A parameter's type
/// implements `serde::Deserialize` and `schemars::JsonSchema`, or is `&str`, `&Path`, `&[T]` or `&T`
/// for such a type. It is required unless it is an `Option` or has a `#[default(…)]`, and it may
/// have a doc comment of its own. The function stays an ordinary one that other code can call.
///
/// | The function returns | The result is |
/// |---|---|
/// | `String` or `&str` | that text |
/// | [`Image`], [`Content`] or a `Vec` of either | those parts |
/// | `()` | empty |
/// | any other `Serialize` value | its JSON |
/// | a `Result` of one of these | the same, or a tool error with the error's text |
///
/// Options: `name = "…"`, `title = "…"`, and the hints `read_only`, `destructive`, `idempotent`
/// and `open_world`, each alone or with `= false`.
///
/// ```
/// /// Repeats a text.
/// #[pegboard_sdk::tool(read_only, open_world = false)]
/// fn repeat(
///     text: &str,
///     /// How many copies to make.
///     #[default(2)]
///     times: usize,
/// ) -> String {
///     text.repeat(times)
/// }
/// # pegboard_sdk::plugin!(repeat);
/// # fn main() { assert_eq!(repeat("ab", 2), "abab"); }
/// ```
pub use pegboard_sdk_macros::tool;

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::Parameter;
    #[cfg(target_family = "wasm")]
    pub use crate::component::{Exported, bindings};
    pub use crate::defaults::{DefaultValue, FromLiteral, Listed};
    pub use crate::dispatch::{Hints, Tool};
    pub use crate::returned::{AsJson, AsParts, Fallible, Infallible, Probe};
}
