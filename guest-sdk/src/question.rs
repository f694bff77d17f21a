use std::cell::Cell;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::host::{UNANSWERED, questions};
use crate::{Result, bail};

thread_local!(static ASKED: Cell<usize> = const { Cell::new(0) });

pub fn begin_call() {
    ASKED.set(0);
}

/// Asks the user to fill in `T`, a struct of strings, numbers and booleans. `None` means that they
/// declined. The plugin must declare [`asks_questions`](crate::Setup::asks_questions).
///
/// Pass the error on with `?`: it ends the call, whose writes to storage are dropped. The tool then
/// runs again from its start, and this returns the answer. So ask before doing anything else that
/// has an effect, and ask the same questions in the same order each time.
///
/// ```
/// use pegboard_sdk::{Result, ask, plugin, tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Choice {
///     colour: String,
/// }
///
/// /// Lets the user choose a colour.
/// #[tool]
/// fn choose() -> Result<String> {
///     Ok(ask::<Choice>("Which colour?")?.map_or("none".into(), |choice| choice.colour))
/// }
///
/// plugin!(choose; |plugin| plugin.asks_questions());
///
/// # fn main() -> Result<()> {
/// use pegboard_sdk::testing::{Host, json};
///
/// let host = Host::new(PLUGIN);
/// host.answer(json!({"colour": "teal"}));
/// assert_eq!(host.call("choose", json!({}))?.text(), "teal");
/// # Ok(()) }
/// ```
pub fn ask<T: DeserializeOwned + JsonSchema>(message: &str) -> Result<Option<T>> {
    let mut answers = Vec::<Value>::new();
    if let Some(questions::Reply { state, content }) = questions::answer() {
        answers = serde_json::from_str(&state)?;
        answers.push(serde_json::from_str(content.as_deref().unwrap_or("null"))?);
    }
    if let Some(answer) = answers.get(ASKED.replace(ASKED.get() + 1)) {
        return Ok(Option::<T>::deserialize(answer)?);
    }
    questions::ask(
        message,
        &crate::arguments::schema_of::<T>().to_string(),
        &serde_json::to_string(&answers)?,
    );
    bail!(UNANSWERED)
}
