use std::cell::Cell;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::host::questions;
use crate::{HOSTED, Result, bail, ensure};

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
pub fn ask<T: DeserializeOwned + JsonSchema>(message: &str) -> Result<Option<T>> {
    ensure!(HOSTED, "there is no host to ask the user");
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
    bail!("waiting for the user's answer")
}
