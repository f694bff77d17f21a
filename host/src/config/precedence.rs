//! Which entry holds a key. From the highest: the built-in server, global servers, plugins, and a
//! profile's own servers. A disabled entry shadows nothing, and a failed one keeps its key.

use super::server::ServerId;
use super::{Config, EntryKey};

impl Config {
    /// Why the plugin must not start, if a higher entry has its key.
    pub fn shadow_on_plugin(&self, key: &EntryKey) -> Option<String> {
        let is_taken = self.plugins.get(key).is_some_and(|it| it.enabled)
            && self.servers.get(key).is_some_and(|it| it.enabled);
        reserved(key).or_else(|| is_taken.then(|| taken("servers", key)))
    }

    pub fn shadow_on_server(&self, ServerId { profile, key }: &ServerId) -> Option<String> {
        let own = profile.as_ref().and_then(|name| self.profiles.get(name)?.servers.get(key));
        let higher = [
            ("servers", self.servers.get(key).is_some_and(|it| it.enabled)),
            ("plugins", self.plugins.get(key).is_some_and(|it| it.enabled)),
        ];
        let holder =
            higher.into_iter().find(|(_, is_on)| *is_on && own.is_some_and(|it| it.enabled));
        reserved(key).or_else(|| holder.map(|(section, _)| taken(section, key)))
    }
}

fn reserved(key: &EntryKey) -> Option<String> {
    key.is_reserved()
        .then(|| "the key `tasks` belongs to the built-in server; choose another".to_owned())
}

fn taken(section: &str, key: &EntryKey) -> String {
    format!("[{section}.{key}] has the same key and ranks higher; choose another, or disable that")
}
