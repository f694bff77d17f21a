//! The host's side of `wit/plugin.wit`.

use wasmtime::component::Component;

pub use self::exports::pegboard::plugin::tools::{
    Argument, Content, Description, Guest as Tools, Hints, Media, Tool, Value,
};
pub use self::pegboard::plugin::context::CallerInfo;
pub use self::pegboard::plugin::questions::Reply as Answer;
use crate::LoadError;

wasmtime::component::bindgen!({
    path: "../../../wit",
    world: "plugin",
    imports: { "pegboard:plugin/storage": async, "pegboard:plugin/calls": async },
    exports: { default: async },
    additional_derives: [serde::Serialize, serde::Deserialize],
});

const TOOLS_EXPORT: &str = "pegboard:plugin/tools@";
/// Optional, so it is looked up by name.
pub const CATALOG_EXPORT: &str = "pegboard:plugin/catalog@0.1.0";
/// Every version that starts like this is compatible.
pub const SERIES: &str = "0.1.";

/// Tells the usual wrong files apart, before any time is spent compiling.
pub fn check_format(bytes: &[u8]) -> Result<(), LoadError> {
    let mentions = |name: &str| memchr::memmem::find(bytes, name.as_bytes()).is_some();
    match bytes.strip_prefix(b"\0asm") {
        None => Err(LoadError::NotWasm),
        Some([1, 0, 0, 0, ..]) if mentions("extism:host") => Err(LoadError::Extism),
        Some([1, 0, 0, 0, ..]) if mentions("wasi_snapshot_preview1") => Err(LoadError::Preview1),
        Some([1, 0, 0, 0, ..]) => Err(LoadError::CoreModule),
        Some(_) => Ok(()),
    }
}

/// False for a plain component, and an error for another series.
pub fn is_exported_by(component: &Component) -> Result<bool, LoadError> {
    let outline = component.component_type();
    let mut exports = outline.exports(component.engine());
    match exports.find_map(|(name, _)| name.strip_prefix(TOOLS_EXPORT)) {
        Some(version) if !version.starts_with(SERIES) => {
            Err(LoadError::UnknownContract(version.to_owned()))
        }
        found => Ok(found.is_some()),
    }
}
