//! Which callers are still connected, so that their leases go on.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Clone, Default)]
pub struct Connected(Arc<Mutex<HashSet<u64>>>);

pub struct Presence(Connected, u64);

impl Connected {
    pub fn add(&self, caller: u64) -> Presence {
        self.0.lock().insert(caller);
        Presence(self.clone(), caller)
    }

    pub fn has(&self, caller: u64) -> bool {
        self.0.lock().contains(&caller)
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
