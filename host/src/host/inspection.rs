//! What a plugin asks for and is granted, whether or not it runs.

use anyhow::{Context, Result};
use pegboard_sandbox::{Needs, Permissions};

use super::{Host, describe, locate};
use crate::config::secrets::Secrets;
use crate::config::{Config, EntryKey, grants};
use crate::transport::control::PluginReport;

impl Host {
    pub async fn inspect(&self, key: &str) -> Result<PluginReport> {
        const UNKNOWN: &str = "no plugin has that key; `pegboard plugin list` shows the keys";
        let (key, config): (EntryKey, _) =
            (key.parse().ok().context(UNKNOWN)?, Config::read(&self.home)?);
        let entry = config.plugins.get(&key).filter(|_| !key.is_reserved()).context(UNKNOWN)?;
        let code = self.sandbox.load(&locate(&self.home, &key, entry)?).await?;
        let (mut secrets, description) = (Secrets::read(&self.home), code.description());
        let needs = Needs::of(description, &secrets.fill(&entry.config)?.to_string())?;
        let permissions =
            Permissions::new(needs, grants::resolve(&self.home, entry, &mut secrets)?);
        let map = self.gateway.settled(super::STATUS_WAIT, |it| it.key == key).await;
        Ok(PluginReport {
            status: describe(map.entry(key.as_str()).context(UNKNOWN)?),
            name: description.name.clone(),
            version: description.version.clone(),
            capabilities: permissions.standings(),
        })
    }
}
