//! The plugins that the build script compiles into the executable.

use pegboard_sandbox::Origin;

use crate::config::EntryKey;

pub fn origin(key: &EntryKey) -> Option<Origin> {
    macro_rules! embedded {
        ($name:literal) => {
            Origin::Embedded {
                bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")),
                digest: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".sha256")),
            }
        };
    }
    match key.as_str() {
        "fetch" => Some(embedded!("fetch")),
        "files" => Some(embedded!("files")),
        "tables" => Some(embedded!("tables")),
        "text" => Some(embedded!("text")),
        _ => None,
    }
}
