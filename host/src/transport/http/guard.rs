//! Who gets in: the key, and the checks that keep web pages out.

use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};

use super::Refusal;
use crate::access::keys::{KEY_PREFIX, Keys};
use crate::config::PublicUrl;
use crate::gateway::Caller;
use crate::http_client::{address_in, is_loopback};

/// How a request came.
#[derive(Clone, Copy)]
pub struct Door {
    pub is_loopback: bool,
    pub is_secure: bool,
}

pub(super) fn identify(
    headers: &HeaderMap,
    keys: &Keys,
    door: Door,
) -> Result<Arc<Caller>, Refusal> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = text("authorization")
        .and_then(|it| it.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let offered = bearer.map(|(_, key)| key).into_iter().chain(text("x-pegboard-key"));
    let caller = offered.clone().find_map(|key| keys.caller_with(key));
    // A key that was revoked must not gain the rights of having none.
    let is_keyless =
        door.is_loopback && !offered.into_iter().any(|key| key.trim().starts_with(KEY_PREFIX));
    caller.or_else(|| keys.keyless_caller().filter(|_| is_keyless)).ok_or_else(no_valid_key)
}

pub(super) fn no_valid_key() -> Refusal {
    let advice = "send a valid key as `Authorization: Bearer KEY`: the one in the file `key` in pegboard's home, or one from `pegboard key new`";
    Refusal(StatusCode::UNAUTHORIZED, advice.into())
}

/// A page can reach this host under its own name (DNS rebinding), which `Host` gives away, or
/// under ours, which `Origin` does. No page can make an address stand for another.
pub(super) fn check_site(
    headers: &HeaderMap,
    door: Door,
    public: Option<&PublicUrl>,
) -> Result<(), Refusal> {
    let is_public = |host: &Authority| {
        public.is_some_and(|PublicUrl(url)| {
            url.host_str().is_some_and(|name| name.eq_ignore_ascii_case(host.host()))
        })
    };
    let is_direct = |host: &Authority| {
        is_loopback(host.host()) || (!door.is_loopback && address_in(host.host()).is_some())
    };
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| is_direct(host) || is_public(host)) else {
        let advice = "`Host` must be localhost, this host's address, or the name in `public_url`";
        return Err(Refusal(StatusCode::FORBIDDEN, advice.into()));
    };
    let is_ours = |origin: &HeaderValue| {
        let scheme: &[u8] = if door.is_secure { b"https://" } else { b"http://" };
        let own =
            origin.as_bytes().strip_prefix(scheme).and_then(|it| Authority::try_from(it).ok());
        let is_same = |own: Authority| {
            (own == host && is_direct(&own))
                || (is_loopback(own.host())
                    && is_loopback(host.host())
                    && own.port_u16() == host.port_u16())
        };
        own.is_some_and(is_same)
            || public.is_some_and(|PublicUrl(url)| *origin == url.origin().ascii_serialization())
    };
    if !headers.get_all(header::ORIGIN).iter().all(is_ours) {
        return Err(Refusal(
            StatusCode::FORBIDDEN,
            "pages of another `Origin` may not call this host".into(),
        ));
    }
    Ok(())
}
