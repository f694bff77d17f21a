use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::catalog::Catalog;

/// What a plugin needs, and what it offers beside tools. See [`plugin!`](crate::plugin).
///
/// A plugin gets what it needs and the operator grants. Storage and the cache need no asking.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Settings {
///     url: String,
/// }
///
/// pegboard_sdk::plugin!(; |plugin| plugin
///     .needs_config::<Settings>()
///     .needs_hosts(["{url}"])
///     .needs_credential("{url}", "Authorization", "a token from your account page")
///     .resource("wiki://{page}", "Page", "text/plain", |uri| Ok(format!("About {}", uri["page"])))
/// );
/// # fn main() {
/// # let host = pegboard_sdk::testing::Host::new(PLUGIN);
/// # assert_eq!(host.read_resource("wiki://ferns").unwrap(), "About ferns");
/// # }
/// ```
#[derive(Default)]
#[must_use]
pub struct Setup {
    /// Each is a capability and its detail.
    pub(crate) needs: Vec<(&'static str, Value)>,
    pub(crate) catalog: Catalog,
}

impl Setup {
    /// Hosts to send requests to, such as `api.example`, `*.example:8443` or `*`. `{url}` is
    /// the host in the setting `url`.
    pub fn needs_hosts<'a>(self, hosts: impl IntoIterator<Item = &'a str>) -> Self {
        self.need_each("hosts", hosts)
    }

    /// Folders to read, such as `~/notes`. `/` stands for whichever the operator grants.
    pub fn needs_read<'a>(self, folders: impl IntoIterator<Item = &'a str>) -> Self {
        self.need_each("read", folders)
    }

    /// As [`needs_read`](Self::needs_read), and to change them.
    pub fn needs_write<'a>(self, folders: impl IntoIterator<Item = &'a str>) -> Self {
        self.need_each("write", folders)
    }

    /// Names or patterns, such as `tasks__list_*`, for [`call_tool`](crate::call_tool).
    pub fn needs_tools<'a>(self, tools: impl IntoIterator<Item = &'a str>) -> Self {
        self.need_each("tools", tools)
    }

    /// A header that the host adds to requests for `host`, unseen by the plugin. `help` tells the
    /// operator where to get it. Without it, the plugin does not load.
    pub fn needs_credential(self, host: &str, header: &str, help: &str) -> Self {
        self.need("credential", json!({"host": host, "header": header, "help": help}))
    }

    /// The plugin loads only if its settings fit `T`, which [`config`](crate::config) then reads.
    pub fn needs_config<T: JsonSchema>(self) -> Self {
        self.need("config", crate::arguments::schema_of::<T>())
    }

    /// Lets tools put questions to the user with [`ask`](crate::ask).
    pub fn asks_questions(self) -> Self {
        self.need("questions", true.into())
    }

    fn need_each<'a>(
        self,
        capability: &'static str,
        details: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        details.into_iter().fold(self, |setup, detail| setup.need(capability, detail.into()))
    }

    fn need(mut self, capability: &'static str, detail: Value) -> Self {
        self.needs.push((capability, detail));
        self
    }
}
