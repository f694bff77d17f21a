//! What a plugin asks for and is granted, whether or not it runs.

use anyhow::{Context, Result};
use pegboard_sandbox::{Needs, Permissions};

use super::{Host, describe};
use crate::config::secrets::Secrets;
use crate::config::terms::Terms;
use crate::config::{Config, EntryKey};
use crate::install::Supply;
use crate::transport::control::PluginReport;

impl Host {
    pub async fn inspect(&self, key: &str) -> Result<PluginReport> {
        const UNKNOWN: &str = "no plugin has that key; `pegboard plugin list` shows the keys";
        let (key, config): (EntryKey, _) =
            (key.parse().ok().context(UNKNOWN)?, Config::read(&self.home)?);
        let entry = config.plugins.get(&key).filter(|_| !key.is_reserved()).context(UNKNOWN)?;
        let supply = Supply::of(&self.home, &config, &key, entry, &mut Vec::new())?;
        let code =
            self.sandbox.load(&supply.obtain(&self.home, &key, &self.sandbox).await?).await?;
        let terms = Terms::of(&self.home, &config, entry, &mut Secrets::read(&self.home))?;
        let description = code.description();
        let permissions = Permissions::new(Needs::of(&code, &terms.settings.config)?, terms.grants);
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
