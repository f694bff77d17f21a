//! The sessions of clients that use `initialize`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::config::EntryKey;
use crate::gateway::Caller;
use crate::transport::mcp::Session;

/// Few clients say goodbye. Instead of a timer, a full table drops the stalest session of
/// the key that has the most; its client gets 404 and initializes again.
const MAX_SESSIONS: usize = 4096;

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Kept>>);

struct Kept {
    session: Arc<Session>,
    only: Option<EntryKey>,
    used: Instant,
    /// Dropping it ends the session's stream of notifications.
    stream: Option<(CancellationToken, DropGuard)>,
}

impl Sessions {
    pub fn insert(&self, id: String, session: Arc<Session>, only: Option<EntryKey>) {
        let mut sessions = self.0.lock();
        if sessions.len() >= MAX_SESSIONS {
            sessions.retain(|_, kept| !kept.session.caller().seat.ended.is_cancelled());
        }
        if sessions.len() >= MAX_SESSIONS {
            let mut counts = HashMap::<_, usize>::new();
            sessions
                .values()
                .for_each(|kept| *counts.entry(kept.session.caller().id).or_default() += 1);
            let is_listening =
                |kept: &Kept| kept.stream.as_ref().is_some_and(|(ended, _)| !ended.is_cancelled());
            let stalest = sessions
                .iter()
                .min_by_key(|(_, kept)| {
                    (Reverse(counts[&kept.session.caller().id]), is_listening(kept), kept.used)
                })
                .map(|(id, _)| id.clone());
            stalest.and_then(|id| sessions.remove(&id));
        }
        sessions.insert(id, Kept { session, only, used: Instant::now(), stream: None });
    }

    /// A session belongs to the key and the path that it began with.
    pub fn get(
        &self,
        id: &str,
        caller: &Arc<Caller>,
        only: Option<&EntryKey>,
    ) -> Option<Arc<Session>> {
        let mut sessions = self.0.lock();
        let kept = sessions.get_mut(id).filter(|kept| {
            Arc::ptr_eq(kept.session.caller(), caller) && kept.only.as_ref() == only
        })?;
        kept.used = Instant::now();
        Some(kept.session.clone())
    }

    /// Ends the session's earlier stream. The token ends the new one, and is cancelled when it does.
    pub fn begin_stream(&self, id: &str) -> CancellationToken {
        let ended = CancellationToken::new();
        let stream = (ended.clone(), ended.clone().drop_guard());
        if let Some(kept) = self.0.lock().get_mut(id) {
            kept.stream = Some(stream);
        }
        ended
    }

    pub fn remove(&self, id: &str) {
        self.0.lock().remove(id).inspect(|kept| kept.session.ended().cancel());
    }
}
