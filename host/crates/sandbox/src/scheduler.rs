//! Decides on which thread guest code runs.
//!
//! Handing a call to another thread costs more than most calls do, so a guest starts on its
//! caller's thread. If it is still running after [`SLICE_TICKS`] ticks of the clock, or waits for
//! anything, it moves to a worker and stays there. The clock stops when no guest runs.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;
use wasmtime::Engine;

use crate::Fault;

const TICK: Duration = Duration::from_millis(1);
/// The first tick may come at once, so two guarantee one whole.
pub const SLICE_TICKS: u64 = 2;
/// The clock runs on for this many ticks, so that a stream of calls need not wake it each time.
const COASTING_TICKS: u32 = 50;

pub struct Scheduler {
    clock: Clock,
    workers: OnceLock<std::io::Result<Runtime>>,
}

impl Scheduler {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        Ok(Self { clock: Clock::start(engine)?, workers: OnceLock::new() })
    }

    /// Starts `guest` here, and calls `on_move` if it has to go on elsewhere.
    pub async fn run<T: Send + 'static>(
        &self,
        timeout: Duration,
        guest: impl Future<Output = Result<T, Fault>> + Send + 'static,
        on_move: impl FnOnce(),
    ) -> Result<T, Fault> {
        let mut guest = Box::pin(guest);
        let first_slice =
            poll_fn(|context| Poll::Ready(self.clock.poll(guest.as_mut(), context))).await;
        if let Poll::Ready(outcome) = first_slice {
            return outcome;
        }
        on_move();
        self.run_on_worker(timeout, guest).await
    }

    /// Dropping the future stops the guest within a tick.
    pub async fn run_on_worker<T: Send + 'static>(
        &self,
        timeout: Duration,
        guest: impl Future<Output = Result<T, Fault>> + Send + 'static,
    ) -> Result<T, Fault> {
        let workers = self
            .workers
            .get_or_init(|| Builder::new_multi_thread().thread_name("guest").enable_all().build());
        let workers = workers
            .as_ref()
            .map_err(|error| Fault::Crash(format!("no thread to run on: {error}")))?;
        let clock = self.clock.clone();
        let task = AbortOnDropHandle::new(workers.spawn(async move {
            let mut guest = pin!(guest);
            poll_fn(|context| clock.poll(guest.as_mut(), context)).await
        }));
        match tokio::time::timeout(timeout, task).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(panic)) => Err(Fault::Crash(panic.to_string())),
            Err(_) => Err(Fault::Timeout(timeout)),
        }
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        if let Some(Ok(workers)) = self.workers.take() {
            workers.shutdown_background();
        }
    }
}

#[derive(Clone)]
struct Clock {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    ran_since_tick: AtomicBool,
}

impl Clock {
    fn start(engine: &Engine) -> std::io::Result<Self> {
        let activity = Arc::new(Activity::default());
        let (engine, shared) = (engine.weak(), activity.clone());
        let thread = thread::Builder::new().name("clock".into()).spawn(move || {
            loop {
                thread::park();
                let mut idle_ticks = 0;
                while idle_ticks < COASTING_TICKS {
                    thread::sleep(TICK);
                    let Some(engine) = engine.upgrade() else { return };
                    engine.increment_epoch();
                    let busy = shared.ran_since_tick.swap(false, SeqCst)
                        || shared.running.load(SeqCst) > 0;
                    idle_ticks = if busy { 0 } else { idle_ticks + 1 };
                }
            }
        })?;
        Ok(Self { activity, thread: thread.thread().clone() })
    }

    fn poll<F: Future>(
        &self,
        guest: Pin<&mut F>,
        context: &mut std::task::Context,
    ) -> Poll<F::Output> {
        self.activity.running.fetch_add(1, SeqCst);
        self.activity.ran_since_tick.store(true, SeqCst);
        // A system call only if the thread is parked.
        self.thread.unpark();
        let polled = guest.poll(context);
        self.activity.running.fetch_sub(1, SeqCst);
        polled
    }
}
