//! Who gets in: the key, and the checks that keep web pages out.

use std::net::IpAddr;

use anyhow::Result;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use parking_lot::RwLock;

use super::Refusal;
use crate::config::Auth;
use crate::home::{Home, read_text, replace_file};

#[derive(Default)]
pub struct Guard(RwLock<Admission>);

#[derive(Default)]
enum Admission {
    #[default]
    Nobody,
    /// Comparing hashes takes the same time wherever two keys differ.
    Key(blake3::Hash),
    Anyone,
}

impl Guard {
    /// Reads the home's key, and makes one if there is none.
    pub fn configure(&self, home: &Home, auth: Auth) -> Result<()> {
        let mut admission = self.0.write();
        *admission = Admission::Nobody;
        if !home.key().exists() {
            replace_file(&home.key(), &format!("pb_{}\n", random_token()?))?;
        }
        *admission = match (auth, read_text(&home.key())?.trim()) {
            (Auth::None, _) => Admission::Anyone,
            // The operator may be about to write it.
            (_, "") => Admission::Nobody,
            (_, key) => Admission::Key(blake3::hash(key.as_bytes())),
        };
        Ok(())
    }

    pub(super) fn check_key(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let bearer = text("authorization")
            .and_then(|it| it.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let mut offered = bearer.map(|(_, key)| key).into_iter().chain(text("x-pegboard-key"));
        match *self.0.read() {
            Admission::Anyone => Ok(()),
            Admission::Key(hash) if offered.any(|key| blake3::hash(key.trim().as_bytes()) == hash) => Ok(()),
            _ => Err(Refusal(
                StatusCode::UNAUTHORIZED,
                "send the key from the file `key` in pegboard's home, as `Authorization: Bearer KEY`".into(),
            )),
        }
    }
}

/// A page can reach loopback under its own name (DNS rebinding), which `Host` gives away, or
/// under ours, which `Origin` does.
pub(super) fn check_site(headers: &HeaderMap) -> Result<(), Refusal> {
    let local = |authority: &[u8]| Authority::try_from(authority).ok().filter(is_loopback);
    let Some(host) = headers.get(header::HOST).and_then(|host| local(host.as_bytes())) else {
        return Err(Refusal(
            StatusCode::FORBIDDEN,
            "`Host` must be localhost or a loopback address".into(),
        ));
    };
    let is_ours = |origin: &header::HeaderValue| {
        origin
            .as_bytes()
            .strip_prefix(b"http://")
            .and_then(local)
            .is_some_and(|it| it.port_u16() == host.port_u16())
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_ours) {
        return Err(Refusal(
            StatusCode::FORBIDDEN,
            "pages of another `Origin` may not call this host".into(),
        ));
    }
    Ok(())
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub(super) fn random_token() -> std::io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(data_encoding::HEXLOWER.encode(&bytes))
}
