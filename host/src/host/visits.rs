//! Whether anyone is using the host.

use std::time::Duration;

use tokio::sync::watch;

#[derive(Default)]
pub struct Visits(watch::Sender<Usage>);

#[derive(Clone, Copy, Default)]
struct Usage {
    connected: usize,
    /// An HTTP client cannot start a host, so once there has been one the host stays.
    served_http: bool,
    /// For each `Duty`.
    duties: [bool; 2],
    idle_exit: Duration,
}

/// Work that keeps the host up with nobody there.
pub enum Duty {
    Runs,
    Schedules,
}

impl Usage {
    fn is_needed(self) -> bool {
        self.served_http || self.duties.contains(&true)
    }
}

/// A client on the socket, until dropped.
pub struct Visit(watch::Sender<Usage>);

impl Visits {
    pub fn begin(&self) -> Visit {
        self.0.send_modify(|usage| usage.connected += 1);
        Visit(self.0.clone())
    }

    pub fn note_http(&self) {
        self.0.send_if_modified(|usage| !std::mem::replace(&mut usage.served_http, true));
    }

    pub fn set_duty(&self, duty: Duty, is_on: bool) {
        self.0.send_if_modified(|usage| {
            std::mem::replace(&mut usage.duties[duty as usize], is_on) != is_on
        });
    }

    pub fn set_idle_exit(&self, idle_exit: Duration) {
        self.0.send_if_modified(|usage| {
            std::mem::replace(&mut usage.idle_exit, idle_exit) != idle_exit
        });
    }

    pub fn is_only_one(&self) -> bool {
        // The next host takes over the schedules.
        matches!(
            *self.0.borrow(),
            Usage { connected: 1, served_http: false, duties: [false, _], .. }
        )
    }

    pub async fn until_idle(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let usage = *changes.borrow_and_update();
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = tokio::time::sleep(usage.idle_exit), if usage.connected == 0 && !usage.is_needed() => return,
            }
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.send_modify(|usage| usage.connected -= 1);
    }
}
