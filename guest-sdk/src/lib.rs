//! Write pegboard plugins as plain Rust functions.
//!
//! ```
//! /// Counts the words in a text.
//! #[pegboard_sdk::tool(read_only)]
//! fn count_words(text: String) -> pegboard_sdk::Result<usize> {
//!     Ok(text.split_whitespace().count())
//! }
//!
//! pegboard_sdk::plugin!(count_words);
//! # fn main() { assert_eq!(count_words("a b".into()).unwrap(), 2); }
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-wasip2`. A tool stays an ordinary function, so
//! `cargo test` runs it natively.

mod arguments;
pub mod cache;
mod call;
mod catalog;
mod config;
mod content;
mod dispatch;
#[cfg(feature = "http")]
pub mod http;
mod question;
mod returned;
mod setup;
pub mod storage;

pub use anyhow::{Context, Error, Result, anyhow, bail, ensure};
pub use call::{
    Caller, call_tool, call_tool_for_text, caller, check_read, check_write, may_see_list, progress,
};
pub use catalog::Variables;
pub use config::config;
pub use content::{Content, Image};
pub use question::ask;
pub use setup::Setup;

/// Exports the listed [`tool`] functions as a plugin. Use it once in a crate.
///
/// The plugin takes its name and version from `Cargo.toml`. A tool in another module is named by
/// its path, as in `plugin!(greet, maths::add)`.
///
/// After a semicolon, a function of [`Setup`] declares what the plugin needs, and its resources and
/// prompts: `plugin!(forecast; |plugin| plugin.needs_hosts(["api.weather.example"]))`.
pub use pegboard_sdk_macros::plugin;

/// Makes a function a tool, to be listed in [`plugin!`].
///
/// The doc comment becomes the description, and each parameter an argument. A parameter's type
/// is `&str` or implements `serde::Deserialize` and `schemars::JsonSchema`. It is required unless
/// it is an `Option` or has a `#[default(…)]`, and it may have a doc comment of its own.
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

#[doc(hidden)]
#[allow(unsafe_code, reason = "the generated bindings cross the component ABI")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin-with-catalog",
        pub_export_macro: true,
        default_bindings_module: "::pegboard_sdk::bindings",
    });
}

use bindings::pegboard::plugin as host;

/// Whether there is a host. Without one, as under `cargo test`, simple stand-ins serve.
const HOSTED: bool = cfg!(target_family = "wasm");

/// What the macros' output refers to.
#[doc(hidden)]
pub mod __private {
    pub use crate::arguments::{Arguments, Parameters};
    pub use crate::bindings::exports::pegboard::plugin::catalog::Guest as Catalog;
    pub use crate::bindings::exports::pegboard::plugin::tools as wit;
    pub use crate::dispatch::{Tool, call, describe};
    pub use crate::returned::{AsJson, AsParts, Fallible, Infallible, Probe};
}
