//! One caller's hold on a server: its link, started on first use and again after a failure.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::link::{Failure, Link};
use super::output::Printer;
use super::server::HOST;
use super::{Server, child, remote};
use crate::config::Name;
use crate::config::contact::{Contact, Way};
use crate::gateway::{Client, Era, Seat};
use crate::sources::log::Censor;
use crate::tool::Abilities;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A call waits out a pause that is shorter than this, and is refused during a longer one.
const SHORT_PAUSE: Duration = Duration::from_secs(2);
/// After this long, a link that fails starts the pauses afresh.
const STABLE: Duration = Duration::from_secs(30);
/// What calls in flight get when a link is no longer wanted, unless the host is stopping.
const GRACE: Duration = Duration::from_secs(10);
const CHECK_EVERY: Duration = Duration::from_millis(50);
/// A caller's own secret files are not watched, but read again this often while it calls.
const SECRETS_LIFETIME: Duration = Duration::from_secs(1);

pub struct Tenancy {
    pub server: Arc<Server>,
    pub seat: Seat,
    pub key_name: Name,
    pub dir: Option<PathBuf>,
    /// Whether clients of different kinds may come to use it.
    pub is_common: bool,
    pub ended: CancellationToken,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// Two where a key's clients, and the server, are of both eras.
    attempts: Vec<Attempt>,
    failures: u32,
    /// Until when to wait before the next start, and why.
    pause: Option<(Instant, String)>,
    uses: usize,
    last_use: Option<Instant>,
    contact: Option<(Instant, Arc<Contact>)>,
}

/// `None` until it has succeeded or failed.
type Start = watch::Receiver<Option<Result<Arc<Link>, String>>>;

struct Attempt {
    era: Era,
    started: Start,
    _wanted: tokio_util::sync::DropGuard,
}

/// A request under way, until dropped.
pub struct Use(Arc<Tenancy>);

impl Drop for Use {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.uses, state.last_use) = (state.uses - 1, Some(Instant::now()));
    }
}

impl Attempt {
    fn link(&self) -> Option<Arc<Link>> {
        self.started.borrow().clone()?.ok()
    }

    fn is_over(&self) -> bool {
        self.started
            .borrow()
            .as_ref()
            .is_some_and(|it| it.as_ref().map_or(true, |link| link.closed.is_cancelled()))
    }
}

impl Tenancy {
    pub fn begin_use(self: &Arc<Self>) -> Use {
        self.state.lock().uses += 1;
        Use(self.clone())
    }

    pub async fn link(self: &Arc<Self>, client: &Client) -> Result<Arc<Link>, Failure> {
        let mut started = self.attempt(client).map_err(Failure::NotSent)?;
        let started = started.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        started.unwrap_or_else(|| Err("it has been stopped".into())).map_err(Failure::NotSent)
    }

    pub fn running_link(&self) -> Option<Arc<Link>> {
        self.state.lock().attempts.iter().filter(|it| !it.is_over()).find_map(Attempt::link)
    }

    /// The next request starts another at once.
    pub fn discard(&self, link: &Arc<Link>) {
        self.state
            .lock()
            .attempts
            .retain(|it| it.link().is_none_or(|own| !Arc::ptr_eq(&own, link)));
    }

    pub fn note_success(&self) {
        self.state.lock().failures = 0;
    }

    pub fn has_failed(&self) -> bool {
        self.state.lock().pause.is_some()
    }

    pub fn censor(&self) -> Censor {
        let own = self.state.lock().contact.clone().map(|(_, contact)| contact);
        own.as_ref()
            .or(self.server.plan.contact.as_ref())
            .map(|it| Censor::new(&it.secrets))
            .unwrap_or_default()
    }

    pub async fn until_pause_is_over(&self) {
        let until = self.state.lock().pause.as_ref().map(|(until, _)| *until);
        sleep_until(until.unwrap_or_else(Instant::now)).await;
    }

    /// Returns once the caller has been away, and made no request, for `linger`.
    pub async fn until_abandoned(&self, linger: Duration) {
        let mut present = self.seat.present.subscribe();
        let mut since = Instant::now();
        loop {
            if *present.borrow_and_update() > 0 {
                let _ = present.wait_for(|count| *count == 0).await;
                since = Instant::now();
            }
            if timeout(linger.saturating_sub(since.elapsed()), present.changed()).await.is_ok() {
                since = Instant::now();
                continue;
            }
            let state = self.state.lock();
            let last_use = if state.uses > 0 { Some(Instant::now()) } else { state.last_use };
            match last_use.filter(|last| *last > since) {
                Some(last) => since = last,
                None => return,
            }
        }
    }

    pub fn attempt(self: &Arc<Self>, client: &Client) -> Result<Start, String> {
        let (server, mut state) = (&self.server, self.state.lock());
        let contact = self.contact(&mut state)?;
        state.attempts.retain(|it| !it.is_over());
        let era = server.lacks.era_for(client.era.unwrap_or(Era::Stateless));
        let suits = |it: &&Attempt| {
            client.era.is_none()
                || server.plan.entry.is_shared()
                || server.lacks.era_for(it.era) == era
        };
        if let Some(attempt) = state.attempts.iter().find(suits) {
            return Ok(attempt.started.clone());
        }
        let pause =
            state.pause.as_ref().map(|(until, why)| (until.duration_since(Instant::now()), why));
        if let Some((left, why)) = pause.filter(|(left, _)| *left > SHORT_PAUSE) {
            return Err(format!("{why}, and it is not started again for {} s", left.as_secs()));
        }
        let abilities =
            if self.is_common { client.abilities.or(Abilities::USUAL) } else { client.abilities };
        let ((report, started), unwanted) = (watch::channel(None), self.ended.child_token());
        state.attempts.push(Attempt {
            era,
            started: started.clone(),
            _wanted: unwanted.clone().drop_guard(),
        });
        let tenancy = self.clone();
        server.runtime.spawn(async move {
            let starting = async {
                tenancy.until_pause_is_over().await;
                tenancy.start(&contact, era, abilities).await
            };
            match unwanted.run_until_cancelled(starting).await {
                Some(Ok(link)) => {
                    report.send_replace(Some(Ok(link.0.clone())));
                    tenancy.serve(link, &unwanted).await;
                }
                Some(Err((why, has_exited))) => {
                    tenancy.pause_after(&why);
                    tenancy.server.note_failed_start(&tenancy, &why, has_exited);
                    report.send_replace(Some(Err(format!(
                        "{why}; `pegboard status` shows what it printed"
                    ))));
                }
                None => {}
            }
        });
        Ok(started)
    }

    /// A change to the caller's own secrets ends the links that have the old ones.
    fn contact(&self, state: &mut State) -> Result<Arc<Contact>, String> {
        if let Some(contact) = &self.server.plan.contact {
            return Ok(contact.clone());
        }
        let (read_at, old) = state.contact.clone().unzip();
        if let Some(old) =
            old.clone().filter(|_| read_at.is_some_and(|at| at.elapsed() < SECRETS_LIFETIME))
        {
            return Ok(old);
        }
        let contact = self.server.contact_for(&self.key_name).map(Arc::new);
        if contact.as_ref().ok() != old.as_ref() {
            (state.attempts, state.pause) = Default::default();
        }
        state.contact = contact.clone().ok().map(|it| (Instant::now(), it));
        contact
    }

    /// The error also says whether a process ended, as opposed to hanging or not being reached.
    async fn start(
        &self,
        contact: &Contact,
        first: Era,
        abilities: Abilities,
    ) -> Result<Owned, (String, bool)> {
        let (server, censor) = (&self.server, Censor::new(&contact.secrets));
        let patience = server.plan.entry.start_timeout.0;
        let start = async {
            let mut era = first;
            loop {
                let link = self
                    .open(contact, &censor)
                    .await
                    .map_err(|why| (censor.apply(&format!("{why:#}")), false))?;
                match link.0.shake_hands(era, abilities, &server.lacks).await {
                    Ok(()) if era == first => return Ok(link),
                    Ok(()) => {
                        server.lacks.note(first);
                        return Ok(link);
                    }
                    // Some old servers end at a first message that is not `initialize`.
                    Err(Failure::Lost(_))
                        if era == Era::Stateless && link.0.closed.is_cancelled() =>
                    {
                        era = Era::Sessions
                    }
                    Err(failure) => {
                        return Err((censor.apply(&failure.words()), link.0.closed.is_cancelled()));
                    }
                }
            }
        };
        timeout(patience, start).await.unwrap_or_else(|_| {
            let patience = humantime::format_duration(patience);
            Err((format!("it did not answer within {patience}; if it is slow to start, raise its `start_timeout`"), false))
        })
    }

    async fn open(&self, contact: &Contact, censor: &Censor) -> anyhow::Result<Owned> {
        let (server, censor) = (&self.server, censor.clone());
        Ok(Owned(match &contact.way {
            Way::Program(program) => {
                let dir = match program.cwd.as_ref().or(self.dir.as_ref()) {
                    Some(dir) => dir,
                    None => {
                        &server.home.work_dir((self.seat.id != HOST).then_some(&self.key_name))?
                    }
                };
                let printer = Printer { output: server.output.clone(), censor };
                child::start(program, dir, printer, &server.children).map_err(|error| {
                    anyhow::anyhow!("it cannot be started in {}: {error}", dir.display())
                })?
            }
            Way::Remote(endpoint) => {
                remote::start(endpoint, server.login_for(endpoint), censor, &server.children)
                    .await?
            }
        }))
    }

    async fn serve(self: &Arc<Self>, link: Owned, unwanted: &CancellationToken) {
        let (link, began) = (&link.0, Instant::now());
        let follow_lists = async {
            loop {
                if let Err(failure) = self.server.read_lists_of(self, link).await {
                    self.server.note_unlisted(self, link, failure);
                }
                link.lists_changed.notified().await;
                sleep(CHECK_EVERY).await;
            }
        };
        tokio::select! {
            biased;
            () = unwanted.cancelled() => {
                let drained = async { while link.is_busy() && !self.server.children.is_closed() { sleep(CHECK_EVERY).await } };
                let _ = timeout(GRACE, drained).await;
            }
            () = link.closed.cancelled() => {
                if began.elapsed() > STABLE {
                    self.note_success();
                }
                if let Some(cause) = link.cause().filter(|it| !matches!(it, Failure::Forgotten)) {
                    self.pause_after(&cause.words());
                    self.server.note_end(self, &cause.words());
                }
            }
            () = link.hear_of_list_changes() => {}
            _ = follow_lists => {}
        }
    }

    fn pause_after(&self, why: &str) {
        let mut state = self.state.lock();
        let pause = FIRST_PAUSE.saturating_mul(1 << state.failures.min(16)).min(LONGEST_PAUSE);
        (state.failures, state.pause) =
            (state.failures + 1, Some((Instant::now() + pause, why.to_owned())));
    }
}

/// Closes the link on drop.
struct Owned(Arc<Link>);

impl Drop for Owned {
    fn drop(&mut self) {
        self.0.close(Failure::Lost("it has been stopped".into()));
    }
}
