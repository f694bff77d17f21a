//! Whether the plugin declared what it uses, so that a forgotten need fails a test.

use serde_json::Value;
use wildmatch::WildMatch;

use super::state::State;

impl State {
    pub fn declares_tool(&self, tool: &str) -> bool {
        self.declares("tools", |it| it.as_str().is_some_and(|it| WildMatch::new(it).matches(tool)))
    }

    pub fn declares_questions(&self) -> bool {
        self.declares("questions", |_| true)
    }

    #[cfg(feature = "http")]
    pub fn declares_host(&self, url: &url::Url) -> bool {
        let name = url.host_str().unwrap_or_default();
        // Loopback's names stand for each other.
        let loopback = ["localhost", "127.0.0.1", "[::1]"];
        let names = if loopback.contains(&name) { &loopback[..] } else { &[name] };
        let port = url.port_or_known_default().unwrap_or_default();
        self.declares("hosts", |declared| {
            let declared = declared.as_str().unwrap_or_default();
            let pattern = match declared.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
                Some(setting) => authority_in(&self.config[setting]).unwrap_or_default(),
                None => declared.to_owned(),
            };
            let pattern = WildMatch::new_case_insensitive(&pattern);
            names.iter().any(|it| pattern.matches(it) || pattern.matches(&format!("{it}:{port}")))
        })
    }

    fn declares(&self, capability: &str, covers: impl Fn(&Value) -> bool) -> bool {
        let is_it = |(declared, detail): &(&str, Value)| *declared == capability && covers(detail);
        self.needs.as_ref().is_none_or(|needs| needs.iter().any(is_it))
    }
}

/// The host and any port in a setting, which may be a whole URL.
#[cfg(feature = "http")]
fn authority_in(setting: &Value) -> Option<String> {
    let uri: http::Uri = setting.as_str()?.parse().ok()?;
    Some(uri.authority()?.as_str().rsplit('@').next()?.to_owned())
}
