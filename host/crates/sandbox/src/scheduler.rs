//! Decides on which thread guest code runs.
//!
//! Handing a call to another thread costs more than most calls do, so a guest starts on its
//! caller's thread. Once it has computed for longer than [`QUICK`] it moves to a worker, and stays
//! there. A plugin that could not be interrupted in time starts on workers for a while. A clock interrupts guests, and stops when none runs.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;
use wasmtime::Engine;

use crate::Fault;

/// The workers of every guest that cannot block a thread.
pub const COMMON_LANE: &str = "";
const QUICK: Duration = Duration::from_millis(1);
/// Longer than the clock lets a guest run, so one instruction took this long.
const OVERRUN: Duration = Duration::from_millis(4);
pub const PENALTY: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(1);
/// The first tick may come at once, so two guarantee one whole.
pub const SLICE_TICKS: u64 = 2;
/// The clock runs on for this many ticks, so that a stream of calls need not wake it each time.
const COASTING_TICKS: u32 = 50;

pub struct Scheduler {
    clock: Clock,
    /// By lane, each started when first needed.
    workers: Mutex<HashMap<String, Runtime>>,
}

impl Scheduler {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        Ok(Self { clock: Clock::start(engine)?, workers: Mutex::default() })
    }

    /// The time-out grows by what is `excused`. Calls `on_move` if the guest goes to a worker. Dropping the future stops it within a tick.
    pub async fn run<T: Send + 'static>(
        &self,
        (timeout, excused): (Duration, impl Fn() -> Duration),
        lane: &str,
        pace: &Arc<Pace>,
        guest: impl Future<Output = Result<T, Fault>> + Send + 'static,
        on_move: impl FnOnce(),
    ) -> Result<T, Fault> {
        let mut guest = Box::pin(guest);
        let run = async {
            let here = poll_fn(|context| {
                let polled = if pace.needs_worker() {
                    Poll::Pending
                } else {
                    self.clock.poll(guest.as_mut(), context, pace)
                };
                if polled.is_pending() && pace.needs_worker() {
                    Poll::Ready(None)
                } else {
                    polled.map(Some)
                }
            });
            if let Some(outcome) = here.await {
                return outcome;
            }
            on_move();
            let workers = self
                .workers_of(lane)
                .map_err(|error| Fault::Crash(format!("no thread to run on: {error}")))?;
            let (clock, pace) = (self.clock.clone(), pace.clone());
            let task =
                workers.spawn(poll_fn(move |context| clock.poll(guest.as_mut(), context, &pace)));
            AbortOnDropHandle::new(task).await.map_err(|panic| Fault::Crash(panic.to_string()))?
        };
        let (mut run, mut left, mut credited) = (pin!(run), timeout, Duration::ZERO);
        loop {
            if let Ok(outcome) = tokio::time::timeout(left, &mut run).await {
                return outcome;
            }
            left = excused().saturating_sub(credited);
            if left.is_zero() {
                return Err(Fault::Timeout(timeout));
            }
            credited += left;
        }
    }

    fn workers_of(&self, lane: &str) -> std::io::Result<Handle> {
        let mut workers = self.workers.lock();
        if !workers.contains_key(lane) {
            workers.insert(
                lane.to_owned(),
                Builder::new_multi_thread().thread_name("guest").enable_all().build()?,
            );
        }
        Ok(workers[lane].handle().clone())
    }
}

/// How much one call has computed, as opposed to waited.
#[derive(Default)]
pub struct Pace {
    busy_nanoseconds: AtomicU64,
    worker_required: AtomicBool,
    is_watched: AtomicBool,
    overran: AtomicBool,
}

impl Pace {
    /// Says whether that is news, in which case a running guest must yield to be moved.
    pub fn require_worker(&self) -> bool {
        !self.worker_required.swap(true, SeqCst)
    }

    /// A small guest cannot overrun, and only seems to when the machine is busy.
    pub fn watch_for_overruns(&self) {
        self.is_watched.store(true, SeqCst);
    }

    pub fn overran(&self) -> bool {
        self.overran.load(SeqCst) && self.is_watched.load(SeqCst)
    }

    pub fn is_slow(&self) -> bool {
        Duration::from_nanos(self.busy_nanoseconds.load(SeqCst)) > QUICK
    }

    fn needs_worker(&self) -> bool {
        self.is_slow() || self.worker_required.load(SeqCst)
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.workers.get_mut().drain().for_each(|(_, workers)| workers.shutdown_background());
    }
}

#[derive(Clone)]
struct Clock {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicU64,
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
        pace: &Pace,
    ) -> Poll<F::Output> {
        self.activity.running.fetch_add(1, SeqCst);
        self.activity.ran_since_tick.store(true, SeqCst);
        // A system call only if the thread is parked.
        self.thread.unpark();
        let began = Instant::now();
        let polled = guest.poll(context);
        let took = began.elapsed();
        pace.busy_nanoseconds.fetch_add(took.as_nanos() as u64, SeqCst);
        pace.overran.fetch_or(took > OVERRUN, SeqCst);
        self.activity.running.fetch_sub(1, SeqCst);
        polled
    }
}
