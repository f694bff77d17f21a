//! A description's needs, read in the light of the operator's settings.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::HostPattern;
use crate::{Code, LoadError};

#[derive(Default)]
pub struct Needs {
    pub hosts: Vec<HostPattern>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub tools: Vec<String>,
    pub credentials: Vec<CredentialNeed>,
    pub config_schema: Option<Value>,
    pub questions: bool,
    /// Settings that should name a host, and do not.
    pub missing_settings: Vec<String>,
    /// For a plain component, which may use whichever hosts and folders are granted.
    pub are_undeclared: bool,
}

#[derive(PartialEq, Eq)]
pub struct CredentialNeed {
    pub host: HostPattern,
    pub header: String,
    pub help: String,
}

impl fmt::Display for CredentialNeed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} for {}", self.header, self.host)
    }
}

#[derive(Deserialize)]
struct DeclaredCredential {
    host: String,
    header: String,
    help: String,
}

impl Needs {
    pub fn of(code: &Code, config: &str) -> Result<Self, LoadError> {
        if code.is_plain() {
            let (hosts, write) = (Vec::from_iter("*".parse()), vec!["/".into()]);
            return Ok(Self { hosts, write, are_undeclared: true, ..Self::default() });
        }
        let (mut needs, config) =
            (Self::default(), serde_json::from_str(config).unwrap_or_default());
        for need in &code.description().needs {
            let malformed =
                || LoadError::Incompatible(format!("its need `{}` is malformed", need.capability));
            let detail: Value = serde_json::from_str(&need.detail).map_err(|_| malformed())?;
            let text = || detail.as_str().ok_or_else(malformed);
            match &*need.capability {
                "hosts" => {
                    let host = needs.host(text()?, &config).map_err(|_| malformed())?;
                    needs.hosts.extend(host);
                }
                "read" => needs.read.push(folder(text()?).ok_or_else(malformed)?),
                "write" => needs.write.push(folder(text()?).ok_or_else(malformed)?),
                "tools" => needs.tools.push(text()?.to_owned()),
                "credential" => {
                    let DeclaredCredential { host, header, help } =
                        serde_json::from_value(detail).map_err(|_| malformed())?;
                    let host = needs.host(&host, &config).map_err(|_| malformed())?;
                    needs.credentials.extend(host.map(|host| CredentialNeed {
                        host,
                        header,
                        help,
                    }));
                }
                "config" => needs.config_schema = Some(detail),
                "questions" => needs.questions = true,
                unknown => return Err(LoadError::UnknownNeed(unknown.to_owned())),
            }
        }
        Ok(needs)
    }

    /// `{name}` is the host, or the host of the URL, in that setting.
    fn host(
        &mut self,
        declared: &str,
        config: &Value,
    ) -> Result<Option<HostPattern>, &'static str> {
        let Some(setting) = declared.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'))
        else {
            return declared.parse().map(Some);
        };
        let uri = config[setting].as_str().and_then(|value| value.parse::<http::Uri>().ok());
        let host = uri.and_then(|uri| uri.authority()?.as_str().rsplit('@').next()?.parse().ok());
        self.missing_settings.extend(host.is_none().then(|| setting.to_owned()));
        Ok(host)
    }
}

fn folder(declared: &str) -> Option<PathBuf> {
    match Path::new(declared).strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => Some(PathBuf::from(declared)).filter(|path| path.has_root()),
    }
}
