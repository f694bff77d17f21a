//! What a plugin asks for and is granted, whether or not it runs.

use anyhow::{Context, Result};
use pegboard_sandbox::{Needs, Permissions};

use super::{Host, describe, locate};
use crate::config::secrets::Secrets;
use crate::config::terms::Terms;
use crate::config::{Config, EntryKey};
use crate::transport::control::PluginReport;

impl Host {
    pub async fn inspect(&self, key: &str) -> Result<PluginReport> {
        const UNKNOWN: &str = "no plugin has that key; `pegboard plugin list` shows the keys";
        let (key, config): (EntryKey, _) =
            (key.parse().ok().context(UNKNOWN)?, Config::read(&self.home)?);
        let entry = config.plugins.get(&key).filter(|_| !key.is_reserved()).context(UNKNOWN)?;
        let code = self.sandbox.load(&locate(&self.home, &key, entry)?).await?;
        let terms = Terms::of(&self.home, &config, entry, &mut Secrets::read(&self.home))?;
        let description = code.description();
        let permissions =
            Permissions::new(Needs::of(description, &terms.settings.config)?, terms.grants);
        let roster = self.settled(|it| it.key == key).await;
        Ok(PluginReport {
            status: describe(
                &roster,
                roster.parts.plugins.iter().find(|it| it.key == key).context(UNKNOWN)?,
            ),
            name: description.name.clone(),
            version: description.version.clone(),
            capabilities: permissions.standings(),
        })
    }
}
