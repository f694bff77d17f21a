use std::fmt;
use std::str::FromStr;

use url::Url;

use crate::http::is_loopback;
use crate::{Digest, Error};

/// `https://…` or `oci://HOST/NAME[:TAG][@sha256:…]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    written: String,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Web(Url),
    Oci(Reference),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// As written, with its port.
    pub host: String,
    /// The registry's `/v2/`, by HTTPS.
    pub api: Url,
    pub name: String,
    pub tag: String,
    pub digest: Option<Digest>,
}

/// The name under which Docker stores the login for Docker Hub.
const HUB_LOGIN: &str = "https://index.docker.io/v1/";

impl Remote {
    pub(crate) fn place(&self) -> &Place {
        &self.place
    }
}

impl FromStr for Remote {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let place = match text.strip_prefix("oci://") {
            Some(rest) => Place::Oci(Reference::parse(rest)?),
            None => Place::Web(parse_url(text)?),
        };
        Ok(Self { written: text.to_owned(), place })
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl Reference {
    fn parse(text: &str) -> Result<Self, Error> {
        let malformed =
            || Error::BadSource("not an OCI reference; write oci://HOST/NAME[:TAG][@sha256:HEX]");
        let (host, rest) = text.split_once('/').ok_or_else(malformed)?;
        let (rest, digest) = match rest.split_once('@') {
            Some((rest, digest)) => (rest, Some(digest.parse()?)),
            None => (rest, None),
        };
        let (name, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        if !name.split('/').all(is_name_part) {
            return Err(Error::BadSource(
                "not a repository's name; use lower-case letters and digits, with `/`, `.`, `_` \
                 or `-` between them",
            ));
        }
        if !is_tag(tag) {
            return Err(Error::BadSource(
                "not a tag; use up to 128 letters, digits, `_`, `.` and `-`, and start with \
                 neither of the last two",
            ));
        }
        let server = if is_hub(host) { "registry-1.docker.io" } else { host };
        let api = Url::parse(&format!("https://{server}/v2/")).map_err(|_| malformed())?;
        refuse_login(&api)?;
        if api.path() != "/v2/" {
            return Err(malformed());
        }
        let library = if is_hub(host) && !name.contains('/') { "library/" } else { "" };
        let name = format!("{library}{name}");
        Ok(Self { host: host.to_owned(), api, name, tag: tag.to_owned(), digest })
    }

    pub fn login_name(&self) -> &str {
        if is_hub(&self.host) { HUB_LOGIN } else { &self.host }
    }

    /// How a message names a tag or digest of this repository.
    pub fn show(&self, version: &str) -> String {
        let separator = if version.contains(':') { '@' } else { ':' };
        format!("oci://{}/{}{separator}{version}", self.host, self.name)
    }
}

fn parse_url(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(Error::BadSource(
        "not a remote source; write https://HOST/PATH or oci://HOST/NAME:TAG",
    ))?;
    refuse_login(&url)?;
    if url.scheme() == "http" && !is_loopback(&url) {
        return Err(Error::BadSource("plain HTTP is only for this machine; use https://"));
    }
    Ok(url)
}

/// A source is printed, and kept in files that people share.
fn refuse_login(url: &Url) -> Result<(), Error> {
    if url.username().is_empty() && url.password().is_none() {
        return Ok(());
    }
    Err(Error::BadSource("a source may not hold a login; use a registry and `docker login`"))
}

fn is_hub(host: &str) -> bool {
    matches!(host, "docker.io" | "index.docker.io" | "registry-1.docker.io")
}

fn is_name_part(part: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |it: &str| matches!(it, "." | "_" | "__") || it.bytes().all(|b| b == b'-');
    part.starts_with(is_plain) && part.ends_with(is_plain) && part.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    tag.len() <= 128
        && tag.starts_with(is_word)
        && tag.chars().all(|c| is_word(c) || c == '.' || c == '-')
}
