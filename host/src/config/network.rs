//! Where HTTP is served, and what keeps the key safe on the way there.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;

use reqwest::Url;
use serde::Deserialize;

use super::Config;
use super::diagnosis::Conflict;
use crate::home::Home;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
        address.map(Self).map_err(|_| "expected an address and a port, such as \"127.0.0.1:7411\"")
    }
}

impl TryFrom<String> for Listen {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    Key,
    None,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of cert and key, or of by_proxy")]
pub struct Tls {
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    pub by_proxy: bool,
}

impl Tls {
    /// The certificate chain and the private key.
    pub fn files(&self, home: &Home) -> Option<[PathBuf; 2]> {
        Some([self.cert.as_ref()?, self.key.as_ref()?].map(|path| home.resolve(path)))
    }
}

/// Without `/mcp` at its end.
#[derive(Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(pub Url);

impl PublicUrl {
    pub fn endpoint(&self) -> String {
        format!("{}/mcp", self.0.as_str().trim_end_matches('/'))
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let base = text.trim_end_matches('/');
        let url = super::web_url(base.strip_suffix("/mcp").unwrap_or(base));
        url.filter(|url| url.query().is_none())
            .map(Self)
            .ok_or("expected a URL such as \"https://board.example\"")
    }
}

impl Config {
    pub fn check_exposure(&self, listen: Option<Listen>) -> Result<(), Conflict> {
        let Tls { cert, key, by_proxy } = &self.tls;
        let (field, message) = match listen.map(|it| it.0).filter(|it| !it.ip().is_loopback()) {
            _ if cert.is_some() != key.is_some() => {
                ("tls", "it needs both `cert` and `key`, each the path of a PEM file".to_owned())
            }
            Some(address) if self.auth == Auth::None => (
                "listen",
                format!(
                    "{address} is not a loopback address, which auth = \"none\" needs; remove `auth`"
                ),
            ),
            _ if self.auth == Auth::None && *by_proxy => {
                ("auth", "behind a proxy, \"none\" would let anyone in; remove `auth`".to_owned())
            }
            Some(address) if cert.is_none() && !by_proxy => (
                "listen",
                format!(
                    "{address} is not a loopback address, so without TLS keys would cross the network in the clear; \
                 set tls = {{ cert = \"FILE\", key = \"FILE\" }}, or tls = {{ by_proxy = true }} if a proxy ends TLS"
                ),
            ),
            _ => return Ok(()),
        };
        Err(Conflict::new(&[field], message))
    }
}
