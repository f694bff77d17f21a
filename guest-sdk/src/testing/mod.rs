//! A host for native tests. None of it is in the component.
//!
//! A [`Host`] calls tools as an agent would, by name and with JSON. It keeps storage and the cache
//! in memory, answers from a script where the real host would reach outside, and records what the
//! plugin did.
//!
//! ```
//! use pegboard_sdk::testing::{Host, json};
//! use pegboard_sdk::{Result, call_tool_for_text, plugin, storage, tool};
//!
//! /// Keeps a note, and announces it.
//! #[tool]
//! fn note(text: &str) -> Result<String> {
//!     storage::put("note", &text)?;
//!     call_tool_for_text("chat__post", json!({"text": text}))
//! }
//!
//! plugin!(note; |plugin| plugin.needs_tools(["chat__post"]));
//!
//! # fn main() -> Result<()> {
//! let host = Host::new(PLUGIN);
//!
//! // Nothing is scripted, so the call fails, and its write vanishes.
//! assert!(host.call("note", json!({"text": "hi"})).is_err());
//! assert_eq!(storage::get::<String>("note")?, None);
//!
//! host.on_tool("chat__post", |_| Ok(json!("posted")));
//! assert_eq!(host.call("note", json!({"text": "hi"}))?.text(), "posted");
//! assert_eq!(storage::get::<String>("note")?.as_deref(), Some("hi"));
//! # Ok(()) }
//! ```
//!
//! # What is as in pegboard
//!
//! - A call's writes vanish if it fails or asks a question. A `read_only` tool, a resource and a
//!   prompt cannot write, and an error from storage fails the call even if the tool ignores it.
//! - Hosts, tools and questions that the plugin does not declare are denied.
//! - Missing, unknown and mistyped arguments are refused, though in other words.
//!
//! # What is not
//!
//! - Whatever is declared is granted, no credential is added, and every path is open.
//! - A number or other value sent as a string is refused, where pegboard would convert it.
//! - Settings are checked only when [`config`](crate::config) reads them.
//! - There is no limit on time, memory or the total size of storage and the cache.
//! - A panic fails the test, and a `static` is shared by all tests.
//!
//! # Without a host
//!
//! A tool is still a function that a test can call. Such a call, like any use of the SDK between
//! [`Host::call`]s, reaches the host that the thread last made or called, or else an empty one. Its
//! writes are kept even if it fails, which is how a test fills and inspects storage.

mod arguments;
#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod imports;
mod needs;
mod output;
mod state;

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

#[cfg(feature = "http")]
pub use http::{Reply, Request};
pub use output::{Output, Progress, Question, ToolCall};
use serde_json::Value;
#[doc(no_inline)]
pub use serde_json::json;

use self::imports::{UNANSWERED, questions};
use self::state::{Call, State};
use crate::{Caller, Context, Error, Plugin, Result, bail, ensure};

/// Runs one plugin in a test. Each starts empty, and serves the thread that made it.
pub struct Host {
    plugin: Plugin,
    state: Rc<RefCell<State>>,
}

/// # Calling
impl Host {
    /// A host for `PLUGIN`, which [`plugin!`](crate::plugin) defines.
    pub fn new(plugin: Plugin) -> Self {
        let state = Rc::new(RefCell::new(State::new(Some(plugin.set_up().needs))));
        state::make_current(&state);
        Self { plugin, state }
    }

    /// Calls a tool with an object of arguments. An `Err` has the text that the agent would get.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        let tool = self.plugin.tool(tool).map_err(Error::msg)?;
        let read_only = tool.hints.read_only == Some(true);
        let mut answer = None;
        loop {
            let arguments = arguments::for_tool(tool, &arguments)?;
            match self.run(Call::new(read_only, answer), || tool.call(arguments))? {
                Ending::Returned(parts) => return Ok(Output { parts }),
                Ending::Asked { state } => {
                    let content =
                        self.state.borrow_mut().answers.pop_front().context(UNANSWERED)?;
                    answer = Some(questions::Reply { state, content });
                }
            }
        }
    }

    /// The text of a resource, by the URI that the plugin gave it.
    pub fn read_resource(&self, uri: &str) -> Result<String> {
        self.ask_catalog("resources/read", json!({"uri": uri}), "/contents/0/text")
    }

    /// The text of a prompt, for an object of strings.
    pub fn get_prompt(&self, name: &str, arguments: Value) -> Result<String> {
        let params = json!({"name": name, "arguments": arguments});
        self.ask_catalog("prompts/get", params, "/messages/0/content/text")
    }

    fn ask_catalog(&self, method: &str, params: Value, pointer: &str) -> Result<String> {
        let handle = || self.plugin.set_up().catalog.handle(method, &params.to_string());
        let Ending::Returned(result) = self.run(Call::new(true, None), handle)? else {
            bail!("a resource or prompt cannot ask a question; ask in a tool");
        };
        let result: Value = serde_json::from_str(&result)?;
        Ok(result.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned())
    }

    fn run<T>(&self, call: Call, work: impl FnOnce() -> Result<T, String>) -> Result<Ending<T>> {
        let is_idle = self.state.borrow().call.is_none();
        ensure!(is_idle, "the plugin is already running; a script cannot call back into it");
        self.state.borrow_mut().call = Some(call);
        state::make_current(&self.state);
        let returned = panic::catch_unwind(AssertUnwindSafe(work));

        let mut state = self.state.borrow_mut();
        let Call { failure, asked, undo, .. } = state.call.take().expect("only this takes it");
        if !matches!((&returned, &failure, &asked), (Ok(Ok(_)), None, None)) {
            state.roll_back(undo);
        }
        match (returned.unwrap_or_else(|payload| panic::resume_unwind(payload)), failure, asked) {
            (_, None, Some(state)) => Ok(Ending::Asked { state }),
            (_, Some(error), _) | (Err(error), ..) => Err(Error::msg(error)),
            (Ok(value), ..) => Ok(Ending::Returned(value)),
        }
    }
}

/// # Scripting
impl Host {
    /// Sets the object that [`config`](crate::config) reads.
    pub fn set_config(&self, config: Value) {
        self.state.borrow_mut().config = config;
    }

    /// Sets what [`caller`](crate::caller) returns.
    pub fn set_caller(&self, caller: Caller) {
        self.state.borrow_mut().caller = caller;
    }

    /// Makes these the only lists for which [`may_see_list`](crate::may_see_list) holds.
    pub fn set_lists<'a>(&self, ids: impl IntoIterator<Item = &'a str>) {
        self.state.borrow_mut().lists = Some(ids.into_iter().map(str::to_owned).collect());
    }

    /// Answers every call of another tool, in place of any earlier script for it.
    ///
    /// `script` gets the arguments. A string that it returns is the result's text, any other value
    /// is sent as JSON, and an `Err` is the tool's error.
    pub fn on_tool(&self, tool: &str, script: impl FnMut(&Value) -> Result<Value> + 'static) {
        self.state.borrow_mut().tools.insert(tool.to_owned(), Rc::new(RefCell::new(script)));
    }

    /// Queues the user's answer to one question.
    pub fn answer(&self, content: Value) {
        self.state.borrow_mut().answers.push_back(Some(content.to_string()));
    }

    /// Queues the user's refusal to answer one question.
    pub fn decline(&self) {
        self.state.borrow_mut().answers.push_back(None);
    }
}

/// # What the plugin did
impl Host {
    /// Its calls of other tools, oldest first, with those that failed.
    pub fn tool_calls(&self) -> Vec<ToolCall> {
        self.state.borrow().tool_calls.clone()
    }

    /// Its questions for the user, oldest first.
    pub fn questions(&self) -> Vec<Question> {
        self.state.borrow().questions.clone()
    }

    /// Its reports of progress, oldest first.
    pub fn progress(&self) -> Vec<Progress> {
        self.state.borrow().progress.clone()
    }
}

enum Ending<T> {
    Returned(T),
    Asked { state: String },
}
