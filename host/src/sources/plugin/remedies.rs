//! Words for what a plugin lacks, each with what the operator can do about it.

use std::path::Path;

use anyhow::{Result, bail};
use pegboard_sandbox::{Capability, CredentialNeed, Denial, Fault, Folder, Grants, Permissions};

use crate::config::{EntryKey, terms};
use crate::home::Home;

pub fn for_fault(key: &EntryKey, fault: &Fault) -> String {
    let setting = match fault {
        Fault::Timeout(_) => "timeout",
        Fault::Memory(_) => "memory",
        _ => return format!("plugin `{key}` {fault}"),
    };
    format!(
        "plugin `{key}` {fault}; if it needs more, the operator can raise `{setting}` under [plugins.{key}]"
    )
}

/// Where a grant would help, the last line is the one to paste.
pub fn for_denial(home: &Home, key: &EntryKey, grants: &Grants, denial: Denial) -> String {
    let (Denial { capability, target, declared }, name) = (&denial, denial.capability.name());
    if !declared {
        return format!(
            "plugin `{key}` does not declare {target:.300} among its needs (`{name}`), so no grant can allow it; its author has to"
        );
    }
    let written =
        |folders: &[Folder]| folders.iter().map(|it| it.written.display().to_string()).collect();
    let mut allowed: Vec<String> = match capability {
        Capability::Hosts => grants.hosts.iter().map(ToString::to_string).collect(),
        Capability::Read => written(&grants.read),
        Capability::Write => written(&grants.write),
        Capability::Tools => grants.tools.clone(),
    };
    allowed.push(match capability {
        Capability::Hosts | Capability::Tools => target.clone(),
        Capability::Read | Capability::Write => {
            let nearest =
                Path::new(target).ancestors().find(|it| it.is_dir()).unwrap_or("/".as_ref());
            match terms::folder(home, nearest) {
                Ok(_) => nearest.display().to_string(),
                Err(why) => return format!("{why:#}"),
            }
        }
    });
    format!(
        "plugin `{key}` is not granted {target:.300}. The operator can allow it with this line under [plugins.{key}]:\nallow.{name} = {}",
        toml::Value::from(allowed)
    )
}

/// Fails for a setting or credential that the plugin cannot work without.
pub fn check_supplied(key: &EntryKey, permissions: &Permissions, secrets: &[String]) -> Result<()> {
    if let Some(setting) = permissions.needs.missing_settings.first() {
        bail!(
            "the setting `{setting}` must name a host or URL; set config.{setting} under [plugins.{key}]"
        );
    }
    if let Some(need) = permissions.missing_credentials().next() {
        let (CredentialNeed { header, help, .. }, host) = (need, need.host.to_string());
        // The host may come from a setting that is a secret.
        let is_secret = secrets
            .iter()
            .map(|it| it.to_lowercase())
            .any(|it| it.contains(&host) || (!it.is_empty() && host.contains(&it)));
        let host = if is_secret { "HOST" } else { &host };
        bail!(
            "it needs the credential {header} for {host} ({help}); add credentials.\"{host}\".{header} = \"${{NAME}}\" under [plugins.{key}], and run `pegboard secret set NAME`"
        );
    }
    Ok(())
}
