//! Decides what a plugin may do: what it declares and the operator grants, and nothing else.

mod folders;
mod hosts;
mod needs;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

pub use folders::Folder;
pub use hosts::HostPattern;
use http::{HeaderName, HeaderValue};
pub use needs::{CredentialNeed, Needs};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Grants {
    pub hosts: Vec<HostPattern>,
    pub read: Vec<Folder>,
    pub write: Vec<Folder>,
    pub tools: Vec<String>,
    pub credentials: Vec<Credential>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    host: HostPattern,
    header: HeaderName,
    value: HeaderValue,
}

impl Credential {
    /// The error never quotes the value.
    pub fn new(host: HostPattern, header: &str, value: &str) -> Result<Self, &'static str> {
        if host.is_wildcard() {
            return Err("a credential is for one host; name it without *");
        }
        let header = header.parse().map_err(|_| "that is not a header's name")?;
        let mut value =
            HeaderValue::from_str(value).map_err(|_| "the value must be one line of text")?;
        value.set_sensitive(true);
        Ok(Self { host, header, value })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
    Hosts,
    Read,
    Write,
    Tools,
}

impl Capability {
    /// As under `allow` in the config file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Read => "read",
            Self::Write => "write",
            Self::Tools => "tools",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{target} is denied")]
pub struct Denial {
    pub capability: Capability,
    pub target: String,
    /// Whether the plugin declares it, so that a grant would help.
    pub declared: bool,
}

/// One capability, for `plugin show`.
#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub capability: String,
    pub asked: Vec<String>,
    pub granted: Vec<String>,
    pub missing: Vec<String>,
}

pub struct Permissions {
    pub needs: Needs,
    pub grants: Grants,
    /// What the guest sees, and whether it may write there.
    pub(crate) folders: Vec<(Folder, bool)>,
    tools: [Vec<WildMatch>; 2],
}

impl Permissions {
    pub fn new(needs: Needs, grants: Grants) -> Self {
        let tools = [&needs.tools, &grants.tools]
            .map(|patterns| patterns.iter().map(|it| WildMatch::new(it)).collect());
        Self { folders: folders::overlap(&needs, &grants), needs, grants, tools }
    }

    pub fn check_host(&self, name: &str, port: u16) -> Result<(), Denial> {
        let [declared, granted] = [&self.needs.hosts, &self.grants.hosts]
            .map(|it| it.iter().any(|it| it.covers(name, port)));
        let target =
            || if matches!(port, 80 | 443) { name.to_owned() } else { format!("{name}:{port}") };
        decide(Capability::Hosts, declared, granted, target)
    }

    /// For an address that an allowed name resolved to.
    pub fn check_address(&self, address: SocketAddr) -> Result<(), Denial> {
        let granted =
            hosts::is_public(address.ip()) || self.grants.hosts.iter().any(|it| it.names(address));
        decide(Capability::Hosts, true, granted, || address.to_string())
    }

    /// A credential never crosses a network in the clear.
    pub fn credentials_for(
        &self,
        name: &str,
        port: u16,
        is_secure: bool,
    ) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
        let own = self
            .grants
            .credentials
            .iter()
            .filter(move |it| it.host.is(name, port) && (is_secure || it.host.is_loopback()));
        own.map(|it| (it.header.clone(), it.value.clone()))
    }

    pub fn check_path(&self, path: &Path, write: bool) -> Result<(), Denial> {
        let path = folders::without_dots(path);
        let granted = self
            .folders
            .iter()
            .any(|(folder, writable)| folder.holds(&path) && (*writable || !write));
        let asked = self.needs.write.iter().chain(self.needs.read.iter().filter(|_| !write));
        let capability = if write { Capability::Write } else { Capability::Read };
        decide(
            capability,
            granted || asked.into_iter().any(|it| path.starts_with(it)),
            granted,
            || path.display().to_string(),
        )
    }

    pub fn check_tool(&self, name: &str) -> Result<(), Denial> {
        let [declared, granted] =
            self.tools.each_ref().map(|patterns| patterns.iter().any(|it| it.matches(name)));
        decide(Capability::Tools, declared, granted, || name.to_owned())
    }

    pub fn missing_credentials(&self) -> impl Iterator<Item = &CredentialNeed> {
        let is_given = |need: &CredentialNeed| {
            let mut given = self.grants.credentials.iter();
            given.any(|it| {
                it.host.overlaps(&need.host)
                    && it.header.as_str().eq_ignore_ascii_case(&need.header)
            })
        };
        self.needs.credentials.iter().filter(move |need| !is_given(need))
    }

    /// A need is missing if none of it is granted.
    pub fn standings(&self) -> Vec<Standing> {
        fn row<A: ToString>(
            capability: &str,
            asked: &[A],
            granted: impl Iterator<Item = String>,
            is_met: impl Fn(&A) -> bool,
        ) -> Standing {
            Standing {
                capability: capability.to_owned(),
                asked: asked.iter().map(A::to_string).collect(),
                granted: granted.collect(),
                missing: asked.iter().filter(|it| !is_met(it)).map(A::to_string).collect(),
            }
        }
        let (needs, grants) = (&self.needs, &self.grants);
        let folders = |capability, asked: &[PathBuf], granted: &[Folder], write: bool| {
            let asked: Vec<_> = asked.iter().map(|it| it.display().to_string()).collect();
            let meets = |asked: &String, folder: &Folder| {
                folder.written.starts_with(asked) || folder.real.starts_with(asked)
            };
            let is_met = |asked: &String| {
                self.folders
                    .iter()
                    .any(|(folder, writable)| meets(asked, folder) && (*writable || !write))
            };
            row(
                capability,
                &asked,
                granted.iter().map(|it| it.written.display().to_string()),
                is_met,
            )
        };
        let tool_is_met = |asked: &String| {
            grants
                .tools
                .iter()
                .any(|it| WildMatch::new(it).matches(asked) || WildMatch::new(asked).matches(it))
        };
        let credentials =
            grants.credentials.iter().map(|it| format!("{} for {}", it.header, it.host));
        let mut rows = vec![
            row("hosts", &needs.hosts, grants.hosts.iter().map(ToString::to_string), |asked| {
                grants.hosts.iter().any(|it| it.overlaps(asked))
            }),
            folders("read", &needs.read, &grants.read, false),
            folders("write", &needs.write, &grants.write, true),
            row("tools", &needs.tools, grants.tools.iter().cloned(), tool_is_met),
            row("credentials", &needs.credentials, credentials, |need| {
                !self.missing_credentials().any(|it| it == need)
            }),
        ];
        for row in rows.iter_mut().filter(|_| needs.are_undeclared) {
            (row.asked, row.missing) = Default::default();
        }
        rows
    }
}

fn decide(
    capability: Capability,
    declared: bool,
    granted: bool,
    target: impl FnOnce() -> String,
) -> Result<(), Denial> {
    if declared && granted {
        Ok(())
    } else {
        Err(Denial { capability, target: target(), declared })
    }
}
