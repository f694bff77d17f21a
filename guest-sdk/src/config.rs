use anyhow::Context;
use serde::de::DeserializeOwned;

/// Reads the `config` table of the plugin's entry in `pegboard.toml`, with secrets filled in.
///
/// Outside a host, as under `cargo test`, the table is empty.
pub fn config<T: DeserializeOwned>() -> crate::Result<T> {
    let json = if crate::HOSTED { crate::host::config::get() } else { "{}".to_owned() };
    serde_json::from_str(&json)
        .map_err(describe)
        .context("fix `config` in this plugin's entry in pegboard.toml")
}

/// serde quotes a value of the wrong type. That may be a secret, and the error goes to an agent.
fn describe(error: serde_json::Error) -> crate::Error {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    match message.rsplit_once(", expected ") {
        Some((_, expected)) => crate::anyhow!("a setting should be {expected}"),
        None => crate::anyhow!("{message}"),
    }
}
