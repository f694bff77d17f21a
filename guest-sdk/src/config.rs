use anyhow::Context;
use serde::de::DeserializeOwned;

/// Reads the `config` table of the plugin's entry in `pegboard.toml`, with secrets filled in.
///
/// An error never quotes a value, which may be a secret. With
/// [`needs_config`](crate::Setup::needs_config), wrong settings are found when the plugin loads.
/// In a test the table is empty, unless the test sets one.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Settings {
///     units: Option<String>,
/// }
///
/// let settings: Settings = pegboard_sdk::config()?;
/// assert_eq!(settings.units.as_deref().unwrap_or("metric"), "metric");
/// # pegboard_sdk::Result::<()>::Ok(())
/// ```
pub fn config<T: DeserializeOwned>() -> crate::Result<T> {
    serde_json::from_str(&crate::host::config::get())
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
