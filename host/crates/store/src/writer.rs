//! Group commit: one thread applies every waiting write in one transaction, syncs once, and only
//! then answers them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::Error;
use crate::database::Database;
use crate::tables::Writing;

const MAX_BATCH: usize = 1024;

pub struct Writer {
    running: Mutex<Option<Running>>,
}

struct Running {
    queue: mpsc::Sender<Box<dyn Job>>,
    thread: JoinHandle<()>,
}

impl Writer {
    pub fn start(database: Arc<Database>) -> std::io::Result<Self> {
        let (queue, jobs) = mpsc::channel();
        let thread = thread::Builder::new().name("writer".into()).spawn(move || {
            while let Ok(first) = jobs.recv() {
                commit(
                    &database,
                    [first].into_iter().chain(jobs.try_iter()).take(MAX_BATCH).collect(),
                );
            }
        })?;
        Ok(Self { running: Mutex::new(Some(Running { queue, thread })) })
    }

    pub fn submit<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&mut Writing, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        let (reply, answer) = oneshot::async_channel();
        if let Some(running) = &*self.running.lock() {
            // A job that cannot be queued drops its `reply`, which answers it.
            let _ = running.queue.send(Box::new(Write {
                operation: Some(operation),
                outcome: None,
                reply,
            }));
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

fn commit(database: &Database, mut batch: Vec<Box<dyn Job>>) {
    // Records keep milliseconds, and an answer must equal a later read.
    let now = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default();
    let apply_all = |tables: &mut Writing| {
        batch.iter_mut().try_fold(false, |changed, job| Ok(job.apply(tables, now)? || changed))
    };
    let cause = match catch_unwind(AssertUnwindSafe(|| database.write(apply_all))) {
        Ok(Ok(())) => None,
        Ok(Err(Error::Storage(cause))) => Some(cause),
        Ok(Err(other)) => Some(other.to_string()),
        Err(_) => Some("an internal error".to_owned()),
    };
    if cause.is_some() {
        database.reset();
    }
    for job in batch {
        job.answer(cause.clone().map(Error::OutcomeUnknown));
    }
}

trait Job: Send {
    /// Says whether anything changed. An error is a storage fault, which fails the whole batch.
    fn apply(&mut self, tables: &mut Writing, now: Timestamp) -> Result<bool, Error>;

    fn answer(self: Box<Self>, failure: Option<Error>);
}

struct Write<F, T> {
    operation: Option<F>,
    outcome: Option<Result<T, Error>>,
    reply: oneshot::Sender<Result<T, Error>>,
}

impl<F, T> Job for Write<F, T>
where
    F: FnOnce(&mut Writing, Timestamp) -> Result<T, Error> + Send,
    T: Send,
{
    fn apply(&mut self, tables: &mut Writing, now: Timestamp) -> Result<bool, Error> {
        self.outcome = self.operation.take().map(|operation| operation(tables, now));
        match &self.outcome {
            Some(Ok(_)) => Ok(true),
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
