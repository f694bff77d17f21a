//! HTTP keys, and the caller that each stands for. Of an issued key only the hash is kept.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use parking_lot::RwLock;
use pegboard_sandbox::Sandbox;
use pegboard_store::ListId;
use serde::{Deserialize, Serialize};

use super::random_token;
use super::records::Records;
use crate::config::{Auth, Name};
use crate::gateway::Caller;
use crate::home::{Home, read_text, replace_file};

pub const KEY_PREFIX: &str = "pb_";
const KEY_BYTES: usize = 24;
/// Callers without an issued key go by these.
const RESERVED: [&str; 3] = ["default", crate::OPERATOR, "stdio"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyInfo {
    pub name: Name,
    pub profile: Name,
    pub list: Option<ListId>,
    pub created_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
struct Issued {
    #[serde(flatten)]
    info: KeyInfo,
    blake3: String,
}

pub struct Keys {
    sandbox: Arc<Sandbox>,
    ring: RwLock<Ring>,
}

struct Ring {
    issued: Records<Issued>,
    /// By the key's hash, so the time of a lookup says nothing about a key.
    callers: HashMap<blake3::Hash, Arc<Caller>>,
    home: Option<HomeKey>,
}

/// The one in the file `key`.
struct HomeKey {
    /// `None` while the file is empty.
    hash: Option<blake3::Hash>,
    auth: Auth,
    caller: Arc<Caller>,
}

/// A run's key, which is never stored and ends when this is dropped.
pub(crate) struct Loan<'a> {
    keys: &'a Keys,
    pub secret: String,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let caller = self.keys.ring.write().callers.remove(&hash_of(&self.secret));
        caller.inspect(|it| it.seat.ended.cancel());
    }
}

impl Keys {
    pub fn read(home: &Home, sandbox: Arc<Sandbox>) -> Result<Self> {
        let issued = Records::<Issued>::read(home.issued_keys())?;
        let mut callers = HashMap::new();
        for Issued { info, blake3 } in issued.items() {
            let hash = blake3.parse()?;
            callers.insert(hash, caller_for(&sandbox, info, hash));
        }
        Ok(Self { sandbox, ring: Ring { issued, callers, home: None }.into() })
    }

    /// Reads the home's key, and makes one if there is none. A change ends what the old one began.
    pub fn follow_home_key(&self, home: &Home, auth: Auth) -> Result<()> {
        let read = || {
            if !home.key().exists() {
                replace_file(&home.key(), &(new_key()? + "\n"))?;
            }
            read_text(&home.key())
        };
        let text = read();
        let key = text.as_deref().unwrap_or_default().trim();
        let (hash, mut ring) = ((!key.is_empty()).then(|| hash_of(key)), self.ring.write());
        if ring.home.as_ref().is_none_or(|it| (it.hash, it.auth) != (hash, auth)) {
            let name = Name::default();
            let caller = Caller::key(
                self.sandbox.tenant(),
                name.clone(),
                name.clone(),
                None,
                hash_of(name.as_str()),
            );
            let old = ring.home.replace(HomeKey { hash, auth, caller: Arc::new(caller) });
            old.inspect(|old| old.caller.seat.ended.cancel());
        }
        text.map(drop)
    }

    pub(crate) fn caller_with(&self, key: &str) -> Option<Arc<Caller>> {
        let (hash, ring) = (hash_of(key.trim()), self.ring.read());
        let home = ring.home.as_ref().filter(|it| it.hash == Some(hash)).map(|it| &it.caller);
        home.or_else(|| ring.callers.get(&hash)).cloned()
    }

    /// Who a request without a valid key is, if anyone.
    pub(crate) fn keyless_caller(&self) -> Option<Arc<Caller>> {
        self.ring
            .read()
            .home
            .as_ref()
            .filter(|it| it.auth == Auth::None)
            .map(|it| it.caller.clone())
    }

    pub(crate) fn lend(&self, caller: Arc<Caller>) -> Result<Loan<'_>> {
        let secret = new_key()?;
        self.ring.write().callers.insert(hash_of(&secret), caller);
        Ok(Loan { keys: self, secret })
    }

    pub fn list(&self) -> Vec<KeyInfo> {
        self.ring.read().issued.items().iter().map(|it| it.info.clone()).collect()
    }

    /// Returns the key, which cannot be had again.
    pub fn issue(&self, name: Name, profile: Name, list: Option<ListId>) -> Result<String> {
        let mut ring = self.ring.write();
        // A name is part of a secret's path, and some file systems ignore case.
        let is_same = |other: &str| other.eq_ignore_ascii_case(name.as_str());
        ensure!(
            !RESERVED.into_iter().any(is_same),
            "the name `{name}` is reserved; choose another"
        );
        ensure!(
            !ring.issued.items().iter().any(|it| is_same(it.info.name.as_str())),
            "there is a key `{name}` already; choose another name, or run `pegboard key revoke {name}`"
        );
        let (key, info) =
            (new_key()?, KeyInfo { name, profile, list, created_at: Timestamp::now() });
        let (hash, caller) = (hash_of(&key), caller_for(&self.sandbox, &info, hash_of(&key)));
        ring.issued.change(|keys| keys.push(Issued { info, blake3: hash.to_string() }))?;
        ring.callers.insert(hash, caller);
        Ok(key)
    }

    /// Its calls and streams end at once, even if the change cannot be saved.
    pub fn revoke(&self, name: &Name) -> Result<()> {
        let mut ring = self.ring.write();
        ensure!(
            !name.is_default(),
            "`default` is the key in the home's file `key`; delete that file to replace it"
        );
        ensure!(
            ring.issued.items().iter().any(|it| it.info.name == *name),
            "there is no key `{name}`; `pegboard key list` shows them"
        );
        ring.callers
            .extract_if(|_, caller| caller.key_name == *name)
            .for_each(|(_, caller)| caller.seat.ended.cancel());
        ring.issued.change(|keys| keys.retain(|it| it.info.name != *name))
    }
}

fn caller_for(sandbox: &Sandbox, info: &KeyInfo, hash: blake3::Hash) -> Arc<Caller> {
    let KeyInfo { name, profile, list, .. } = info.clone();
    Arc::new(Caller::key(sandbox.tenant(), name, profile, list, hash))
}

fn new_key() -> Result<String> {
    Ok(format!("{KEY_PREFIX}{}", random_token(KEY_BYTES)?))
}

fn hash_of(key: &str) -> blake3::Hash {
    blake3::hash(key.as_bytes())
}
