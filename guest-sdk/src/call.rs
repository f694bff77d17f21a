//! The call that is running, and calls that it makes.

use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::{calls, context};
use crate::{Context, Error, Result, ensure};

/// The agent or person behind a call. See [`caller`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The name under which it claims tasks.
    pub name: String,
    /// The task list that it uses by default.
    pub list: String,
    /// The task that it has claimed.
    pub task: Option<String>,
}

/// Who is calling. In a test it is `test`, in the list `inbox`, unless the test says otherwise.
pub fn caller() -> Caller {
    let context::CallerInfo { name, list, task } = context::caller();
    Caller { name, list, task }
}

/// Whether a task list exists and the caller may see it, and in a tool that is not `read_only`,
/// change it. In a test, every list does unless the test names some.
pub fn may_see_list(id: &str) -> bool {
    context::may_see_list(id)
}

/// Tells a caller that asked for it how far the call is. `done` must rise.
pub fn progress(done: f64, total: Option<f64>, message: &str) {
    context::progress(done, total, Some(message).filter(|it| !it.is_empty()));
}

/// Fails unless the plugin may read this absolute path. Outside its folders `std::fs` says only
/// that there is no such file; after this error, the host adds the line that would grant it.
///
/// Use the path that it returns. That has no `.`, `..` or `//`, which WASI does not see through.
///
/// ```
/// assert_eq!(pegboard_sdk::check_read("/notes/old/../today.md").unwrap(), "/notes/today.md");
/// ```
pub fn check_read(path: impl AsRef<Path>) -> Result<String> {
    check_access(path.as_ref(), false)
}

/// As [`check_read`], for changing it.
pub fn check_write(path: impl AsRef<Path>) -> Result<String> {
    check_access(path.as_ref(), true)
}

fn check_access(given: &Path, write: bool) -> Result<String> {
    ensure!(given.has_root(), "{} is not an absolute path; start it with /", given.display());
    let mut path = PathBuf::new();
    for component in given.components() {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
        }
    }
    let path = path.to_string_lossy().into_owned();
    ensure!(context::may_access(&path, write), "access to {path} is denied");
    Ok(path)
}

/// Calls another tool, such as `tasks__list_tasks`, and reads its result as JSON.
///
/// The plugin must declare [`needs_tools`](crate::Setup::needs_tools). The tool runs as the
/// original caller and commits on its own, and its error becomes the `Err`.
///
/// ```
/// use pegboard_sdk::{Result, call_tool, plugin, tool};
/// use serde_json::{Value, json};
///
/// /// Adds a task to water a plant, and gives its id.
/// #[tool]
/// fn remind(plant: &str) -> Result<Value> {
///     let task: Value = call_tool("tasks__add_task", json!({"title": format!("Water {plant}")}))?;
///     Ok(task["id"].clone())
/// }
///
/// plugin!(remind; |plugin| plugin.needs_tools(["tasks__add_task"]));
///
/// # fn main() -> Result<()> {
/// let host = pegboard_sdk::testing::Host::new(PLUGIN);
/// host.on_tool("tasks__add_task", |_| Ok(json!({"id": "T-1"})));
/// host.call("remind", json!({"plant": "the fern"}))?;
/// assert_eq!(host.tool_calls()[0].arguments, json!({"title": "Water the fern"}));
/// # Ok(()) }
/// ```
pub fn call_tool<T: DeserializeOwned>(tool: &str, arguments: impl Serialize) -> Result<T> {
    serde_json::from_str(&call_tool_for_text(tool, arguments)?)
        .with_context(|| format!("{tool} gave an unexpected result"))
}

/// As [`call_tool`], for a tool whose result is plain text.
pub fn call_tool_for_text(tool: &str, arguments: impl Serialize) -> Result<String> {
    calls::call(tool, &serde_json::to_string(&arguments)?).map_err(Error::msg)
}
