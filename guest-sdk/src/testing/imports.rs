//! The contract's imports with the signatures of their bindings, served by the current test host.

#[cfg(feature = "http")]
pub(crate) use super::http;
use super::state::with;

/// The error of a question that has no answer yet.
pub const UNANSWERED: &str = "the question has no answer; in a test, script one with `host.answer(json!({…}))` or `host.decline()`, then use `host.call`";

pub mod config {
    pub fn get() -> String {
        super::with(|host| host.config.to_string())
    }
}

pub mod storage {
    use std::ops::Bound;

    use super::with;

    const MAX_KEY: usize = 1 << 10;
    const MAX_VALUE: usize = 8 << 20;

    type Entries = Vec<(Vec<u8>, Vec<u8>)>;

    pub fn get(key: &[u8]) -> Result<Option<Vec<u8>>, String> {
        Ok(with(|host| host.storage.get(key).cloned()))
    }

    pub fn put(key: &[u8], value: &[u8]) -> Result<(), String> {
        set(key, Some(value))
    }

    pub fn delete(key: &[u8]) -> Result<(), String> {
        set(key, None)
    }

    pub fn scan(prefix: &[u8], after: Option<&[u8]>, limit: u32) -> Result<Entries, String> {
        let start =
            after.filter(|after| *after >= prefix).map_or(Bound::Included(prefix), Bound::Excluded);
        Ok(with(|host| {
            let entries = host.storage.range::<[u8], _>((start, Bound::Unbounded));
            let entries = entries.take_while(|(key, _)| key.starts_with(prefix));
            entries.take(limit as usize).map(|(key, value)| (key.clone(), value.clone())).collect()
        }))
    }

    fn set(key: &[u8], value: Option<&[u8]>) -> Result<(), String> {
        with(|host| {
            let error = if host.call.as_ref().is_some_and(|call| call.read_only) {
                "a read-only tool, resource or prompt cannot write to storage".to_owned()
            } else if key.len() > MAX_KEY || value.is_some_and(|value| value.len() > MAX_VALUE) {
                format!(
                    "a storage key has at most {MAX_KEY} bytes, and a value {} MiB",
                    MAX_VALUE >> 20
                )
            } else {
                host.write(key, value.map(<[u8]>::to_vec));
                return Ok(());
            };
            host.fail_call(&error);
            Err(error)
        })
    }
}

pub mod cache {
    use std::time::{Duration, Instant};

    use super::with;

    pub fn get(key: &str) -> Option<Vec<u8>> {
        let (value, since, lifetime) = with(|host| host.cache.get(key).cloned())?;
        (since.elapsed() < lifetime).then_some(value)
    }

    pub fn put(key: &str, value: &[u8], lifetime_milliseconds: u64) {
        let entry =
            (value.to_owned(), Instant::now(), Duration::from_millis(lifetime_milliseconds));
        with(|host| host.cache.insert(key.to_owned(), entry));
    }

    pub fn delete(key: &str) {
        with(|host| host.cache.remove(key));
    }
}

pub mod calls {
    use serde_json::{Map, Value};

    use super::with;
    use crate::testing::ToolCall;

    pub fn call(tool: &str, arguments: &str) -> Result<String, String> {
        let arguments: Value = serde_json::from_str::<Map<_, _>>(arguments)
            .map_err(|error| format!("the arguments for `{tool}` are not valid: {error}"))?
            .into();
        let script = with(|host| {
            host.tool_calls.push(ToolCall { tool: tool.to_owned(), arguments: arguments.clone() });
            if !host.declares_tool(tool) {
                return Err(format!(
                    "calling {tool} is denied; declare it in plugin! with `.needs_tools([{tool:?}])`"
                ));
            }
            host.tools.get(tool).cloned().ok_or_else(|| {
                format!("calling {tool} is not scripted; in the test, add `host.on_tool({tool:?}, |arguments| Ok(json!(…)))`")
            })
        })?;
        let result = script.borrow_mut()(&arguments).map_err(|error| format!("{error:#}"))?;
        Ok(result.as_str().map_or_else(|| result.to_string(), str::to_owned))
    }
}

pub mod context {
    use super::with;
    pub use crate::Caller as CallerInfo;
    use crate::testing::Progress;

    pub fn caller() -> CallerInfo {
        with(|host| host.caller.clone())
    }

    pub fn may_see_list(id: &str) -> bool {
        with(|host| host.lists.as_ref().is_none_or(|lists| lists.iter().any(|it| it == id)))
    }

    /// Tests keep their files in temporary folders, which no plugin declares.
    pub fn may_access(_path: &str, _write: bool) -> bool {
        true
    }

    pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
        let message = message.unwrap_or_default().to_owned();
        with(|host| host.progress.push(Progress { done, total, message }));
    }
}

pub mod questions {
    use super::with;
    use crate::testing::Question;

    #[derive(Clone)]
    pub struct Reply {
        pub state: String,
        pub content: Option<String>,
    }

    pub fn ask(message: &str, schema: &str, state: &str) {
        let schema = serde_json::from_str(schema).unwrap_or_default();
        with(|host| {
            host.questions.push(Question { message: message.to_owned(), schema });
            if !host.declares_questions() {
                host.fail_call(
                    "asking a question is denied; declare it in plugin! with `.asks_questions()`",
                );
            } else if let Some(call) = &mut host.call {
                call.asked = Some(state.to_owned());
            }
        });
    }

    pub fn answer() -> Option<Reply> {
        with(|host| host.call.as_ref()?.answer.clone())
    }
}
