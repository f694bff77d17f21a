//! The state that a 2026-07-28 client carries from a question to its answer. The client can read it,
//! but cannot change it or use it for another caller or request.

use std::sync::LazyLock;

use data_encoding::BASE64URL_NOPAD;
use jiff::Timestamp;
use rmcp::model::ErrorData;
use serde_json::json;

use super::Session;
use super::questions::PATIENCE;
use crate::tool::Arguments;

/// `purpose` is the method, and the name or URI.
pub fn seal(
    session: &Session,
    purpose: [&str; 2],
    arguments: &Arguments,
    state: &str,
) -> Result<String, ErrorData> {
    let body = json!([Timestamp::now() + PATIENCE, state, arguments.to_json()]).to_string();
    Ok(format!(
        "{}.{}",
        sign(session, purpose, body.as_bytes())?,
        BASE64URL_NOPAD.encode(body.as_bytes())
    ))
}

/// The arguments come from here, so an answer cannot be moved to a call with other ones.
pub fn open(
    session: &Session,
    purpose: [&str; 2],
    sealed: &str,
) -> Result<(Arguments, String), ErrorData> {
    let open = || {
        let (given, body) = sealed.split_once('.')?;
        let body = BASE64URL_NOPAD.decode(body.as_bytes()).ok()?;
        // Hashes compare in constant time.
        (sign(session, purpose, &body).ok()? == blake3::Hash::from_hex(given).ok()?)
            .then_some(())?;
        let (expiry, state, arguments): (Timestamp, String, String) =
            serde_json::from_slice(&body).ok()?;
        (Timestamp::now() < expiry).then_some((serde_json::from_str(&arguments).ok()?, state))
    };
    open().ok_or_else(|| {
        ErrorData::invalid_params(
            "`requestState` has expired or is not this call's; call the tool again without it",
            None,
        )
    })
}

fn sign(session: &Session, purpose: [&str; 2], body: &[u8]) -> Result<blake3::Hash, ErrorData> {
    static SECRET: LazyLock<Result<[u8; 32], getrandom::Error>> = LazyLock::new(|| {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map(|()| secret)
    });
    let secret = SECRET.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    let purpose =
        json!([session.caller.id, session.only.as_ref().map(|key| key.as_str()), purpose])
            .to_string();
    Ok(blake3::Hasher::new_keyed(&secret).update(purpose.as_bytes()).update(body).finalize())
}
