//! Group commit: one thread applies every waiting write in one transaction, syncs once, and only
//! then announces and answers them. It also wakes when a lease needs looking at.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::database::Database;
use crate::presence::Connected;
use crate::tables::Writing;
use crate::writes::Operation;
use crate::{Actor, Changes, Error};

const MAX_GROUP: usize = 1024;
/// A sleep does not count time in which the machine is suspended, and a lease does.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub struct Writer {
    running: Mutex<Option<Running>>,
}

struct Running {
    queue: mpsc::Sender<Queued>,
    thread: JoinHandle<()>,
}

/// With the time at which it was submitted.
type Queued = (Actor, Box<dyn Job>, Timestamp);

impl Writer {
    pub fn start(
        database: Arc<Database>,
        connected: Connected,
        announce: impl FnMut(Changes) + Send + 'static,
    ) -> std::io::Result<Self> {
        let (queue, jobs) = mpsc::channel();
        let mut committer =
            Committer { database, connected, announce, next_review: Some(Timestamp::UNIX_EPOCH) };
        let thread = thread::Builder::new().name("writer".into()).spawn(move || {
            loop {
                let first = match committer
                    .patience()
                    .map_or_else(|| Ok(jobs.recv()?), |time| jobs.recv_timeout(time))
                {
                    Err(RecvTimeoutError::Disconnected) => return,
                    received => received.ok(),
                };
                committer
                    .commit(first.into_iter().chain(jobs.try_iter()).take(MAX_GROUP).collect());
            }
        })?;
        Ok(Self { running: Mutex::new(Some(Running { queue, thread })) })
    }

    pub fn submit<T: Send + 'static>(
        &self,
        actor: Actor,
        work: impl FnOnce(&mut Operation) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        let (reply, answer) = oneshot::async_channel();
        if let Some(running) = &*self.running.lock() {
            // A job that cannot be queued drops its `reply`, which answers it.
            let _ = running.queue.send((
                actor,
                Box::new(Write { work: Some(work), outcome: None, reply }),
                Timestamp::now(),
            ));
        }
        Pending(answer)
    }

    pub fn stop(&self) {
        let running = self.running.lock().take();
        if let Some(Running { queue, thread }) = running {
            drop(queue);
            let _ = thread.join();
        }
    }
}

struct Committer<A> {
    database: Arc<Database>,
    connected: Connected,
    announce: A,
    next_review: Option<Timestamp>,
}

impl<A: FnMut(Changes)> Committer<A> {
    fn patience(&self) -> Option<Duration> {
        let left = self.next_review?.duration_since(Timestamp::now());
        Some(Duration::try_from(left).unwrap_or_default().min(LONGEST_SLEEP))
    }

    fn commit(&mut self, mut group: Vec<Queued>) {
        // Records keep milliseconds, and an answer must equal a later read.
        let now =
            Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
        let (mut changes, mut next_review) = (Vec::new(), None);
        // A finish that came in time must not lose its lease while it waits behind an import.
        let due = group.first().map_or(now, |(.., submitted)| now.min(*submitted));
        let apply_all = |tables: &mut Writing| {
            let (mut changed, host) = (false, Actor::operator("pegboard"));
            // First, so that no operation sees a lease that has run out.
            loop {
                let mut review = Operation::new(tables, &host, now);
                if !review.review_lease(&self.connected, due)? {
                    break;
                }
                changed = true;
                changes.push(review.changes);
            }
            for (actor, job, _) in &mut group {
                let mut operation = Operation::new(tables, actor, now);
                changed |= job.apply(&mut operation)?;
                changes.push(operation.changes);
            }
            next_review = tables.next_review()?.map(|(at, _)| at);
            Ok(changed)
        };
        let written = catch_unwind(AssertUnwindSafe(|| self.database.write(apply_all)));
        let failure =
            match written.unwrap_or_else(|_| Err(Error::Storage("an internal error".to_owned()))) {
                Ok(()) => None,
                Err(unwritable @ Error::Unwritable(_)) => Some(unwritable),
                Err(error) => {
                    self.database.reopen();
                    Some(Error::OutcomeUnknown(if let Error::Storage(cause) = error {
                        cause
                    } else {
                        error.to_string()
                    }))
                }
            };
        if failure.is_none() {
            changes.into_iter().filter(|changes| !changes.is_empty()).for_each(&mut self.announce);
        }
        self.next_review = if failure.is_none() { next_review } else { Some(now + LONGEST_SLEEP) };
        group.into_iter().for_each(|(_, job, _)| job.answer(failure.clone()));
    }
}

trait Job: Send {
    /// Says whether anything may have changed. An error is a storage fault, which fails the group.
    fn apply(&mut self, operation: &mut Operation) -> Result<bool, Error>;

    fn answer(self: Box<Self>, failure: Option<Error>);
}

struct Write<F, T> {
    work: Option<F>,
    outcome: Option<Result<T, Error>>,
    reply: oneshot::Sender<Result<T, Error>>,
}

impl<F: FnOnce(&mut Operation) -> Result<T, Error> + Send, T: Send> Job for Write<F, T> {
    fn apply(&mut self, operation: &mut Operation) -> Result<bool, Error> {
        self.outcome = self.work.take().map(|work| work(operation));
        match &self.outcome {
            Some(Ok(_)) => Ok(operation.has_written()),
            Some(Err(Error::Refused(_))) | None => Ok(false),
            Some(Err(fault)) => Err(fault.clone()),
        }
    }

    fn answer(self: Box<Self>, failure: Option<Error>) {
        if let Some(outcome) = failure.map(Err).or(self.outcome) {
            // The caller may have stopped waiting.
            let _ = self.reply.send(outcome);
        }
    }
}

/// A write that is already queued. It happens whether or not this is awaited.
#[must_use]
pub struct Pending<T>(oneshot::AsyncReceiver<Result<T, Error>>);

impl<T> Future for Pending<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let stopped = |_| Err(Error::Storage("the host is stopping".to_owned()));
        Pin::new(&mut self.0).poll(context).map(|answer| answer.unwrap_or_else(stopped))
    }
}
