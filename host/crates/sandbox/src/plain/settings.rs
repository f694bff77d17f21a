//! The entry's `config`, where such components look for it: in the environment and `wasi:config`.

use serde_json::{Map, Value};
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentType, Linker, Lower};

use crate::instance::State;

/// A pre-release matches only its own name.
const INTERFACES: [&str; 3] = [
    "wasi:config/store@0.2.0-draft",
    "wasi:config/store@0.2.0-rc.1",
    "wasi:config/runtime@0.2.0-draft",
];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "part of the signatures, though reading never fails")]
enum Failure {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

/// A value that is not a string is given as JSON.
pub fn pairs(config: &str) -> Vec<(String, String)> {
    let members: Map<String, Value> = serde_json::from_str(config).unwrap_or_default();
    let pairs = members.into_iter().map(|(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    });
    pairs.collect()
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let all = |store: StoreContextMut<State>| pairs(&store.data().shared.settings.config);
    for interface in INTERFACES {
        let mut interface = linker.instance(interface)?;
        interface.func_wrap("get", move |store, (key,): (String,)| {
            let found = all(store).into_iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, Failure>(found.map(|(_, value)| value)),))
        })?;
        interface.func_wrap("get-all", move |store, ()| Ok((Ok::<_, Failure>(all(store)),)))?;
    }
    Ok(())
}
