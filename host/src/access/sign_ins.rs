//! Who may use the console: whoever followed a link that the operator asked for over the socket.
//!
//! A session has two secrets. The cookie lets a browser read. Browsers send a cookie to every port
//! of a host, so to change anything a page also needs the proof, which only its own origin holds.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::random_token;
use super::records::Records;
use crate::home::Home;

const SECRET_BYTES: usize = 32;
const LINK_LIFETIME: Duration = Duration::from_secs(300);
pub const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Past this, the oldest go.
const MAX_KEPT: usize = 100;

pub struct SignIns {
    links: Mutex<Vec<(blake3::Hash, Instant)>>,
    /// On disk, so that an open page outlasts a restart of the host.
    sessions: Mutex<Records<Session>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    /// These two are hashes.
    cookie: String,
    proof: String,
    until: Timestamp,
}

pub struct Secrets {
    pub cookie: String,
    pub proof: String,
}

impl SignIns {
    pub fn read(home: &Home) -> Result<Self> {
        Ok(Self {
            links: Mutex::default(),
            sessions: Records::read(home.console_sessions())?.into(),
        })
    }

    pub fn new_token(&self) -> Result<String> {
        let (token, mut links) = (random_token(SECRET_BYTES)?, self.links.lock());
        push_bounded(&mut links, (blake3::hash(token.as_bytes()), Instant::now()));
        Ok(token)
    }

    /// `None` for a token that is unknown, used or too old.
    pub fn redeem(&self, token: &str) -> Result<Option<Secrets>> {
        let hash = blake3::hash(token.as_bytes());
        let link = self.links.lock().extract_if(.., |(known, _)| *known == hash).next();
        if link.is_none_or(|(_, made)| made.elapsed() > LINK_LIFETIME) {
            return Ok(None);
        }
        let (cookie, proof) = (random_token(SECRET_BYTES)?, random_token(SECRET_BYTES)?);
        let session = Session {
            cookie: hash_of(&cookie),
            proof: hash_of(&proof),
            until: Timestamp::now() + SESSION_LIFETIME,
        };
        self.sessions.lock().change(|sessions| push_bounded(sessions, session))?;
        Ok(Some(Secrets { cookie, proof }))
    }

    pub fn may_read(&self, cookie: &str) -> bool {
        self.find(cookie).is_some()
    }

    pub fn may_change(&self, cookie: &str, proof: &str) -> bool {
        self.find(cookie).is_some_and(|session| session.proof == hash_of(proof))
    }

    /// Without a cookie, it ends every session and link.
    pub fn end(&self, cookie: Option<&str>) -> Result<()> {
        let hash = cookie.map(hash_of);
        self.links.lock().retain(|_| hash.is_some());
        self.sessions
            .lock()
            .change(|all| all.retain(|it| hash.as_ref().is_some_and(|hash| *hash != it.cookie)))
    }

    fn find(&self, cookie: &str) -> Option<Session> {
        let (hash, sessions) = (hash_of(cookie), self.sessions.lock());
        sessions.items().iter().find(|it| it.cookie == hash && it.until > Timestamp::now()).cloned()
    }
}

fn hash_of(secret: &str) -> String {
    blake3::hash(secret.as_bytes()).to_string()
}

fn push_bounded<T>(items: &mut Vec<T>, item: T) {
    items.drain(..items.len().saturating_sub(MAX_KEPT - 1));
    items.push(item);
}
