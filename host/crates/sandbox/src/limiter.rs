//! Memory, for one instance and for all.
//!
//! A small instance costs too little to count. One that grows large first reserves its whole limit
//! from the host's budget, and waits if that is spent. One plugin gets at most half of it.
//!
//! An interpreter is past small before it does anything. It reserves a medium share from a budget
//! of its own, until it has tripled.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::ResourceLimiterAsync;

use crate::Fault;
use crate::scheduler::Pace;

const SMALL: u64 = 8 << 20;
const MEDIUM: u64 = 64 << 20;
const BUDGET_MEBIBYTES: u32 = 2048;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Size {
    Medium,
    Large,
}

/// Mebibytes, for each [`Size`].
type Shares = [Arc<Semaphore>; 2];

fn shares(mebibytes: u32) -> Shares {
    [(); 2].map(|()| Arc::new(Semaphore::new(mebibytes as usize)))
}

pub struct Budget {
    common: Shares,
    /// For calls that others wait for. Those others may hold all of `common`.
    reserve: Shares,
}

impl Default for Budget {
    fn default() -> Self {
        Self { common: shares(BUDGET_MEBIBYTES), reserve: shares(BUDGET_MEBIBYTES) }
    }
}

/// One plugin's part of the common budget.
#[derive(Clone)]
pub struct Allowance(Shares);

impl Default for Allowance {
    fn default() -> Self {
        Self(shares(BUDGET_MEBIBYTES / 2))
    }
}

/// Caps the sum of an instance's memories and tables.
pub struct Limiter {
    limit: u64,
    used: u64,
    initial: u64,
    budget: Arc<Budget>,
    allowance: Allowance,
    turn: Option<Turn>,
}

/// For the length of one call.
struct Turn {
    pace: Arc<Pace>,
    is_awaited: bool,
    size: Option<Size>,
    reserved: Vec<OwnedSemaphorePermit>,
}

impl Limiter {
    pub fn new(limit: u64, budget: Arc<Budget>, allowance: Allowance) -> Self {
        Self { limit, used: 0, initial: 0, budget, allowance, turn: None }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub async fn begin_call(&mut self, pace: Arc<Pace>, is_awaited: bool) {
        self.turn = Some(Turn { pace, is_awaited, size: None, reserved: Vec::new() });
        self.reserve().await;
    }

    pub fn end_call(&mut self) {
        self.turn = None;
    }

    pub fn mark_awaited(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.is_awaited = true);
    }

    fn size(&self) -> Option<Size> {
        let is_medium = self.used <= MEDIUM.min(self.initial * 3);
        (self.used > SMALL).then_some(if is_medium { Size::Medium } else { Size::Large })
    }

    async fn reserve(&mut self) {
        let (Some(size), Some(turn)) = (self.size(), &mut self.turn) else { return };
        if turn.size >= Some(size) {
            return;
        }
        turn.size = Some(size);
        // One instruction can fill or copy all of a guest's memory, and cannot be interrupted.
        if size == Size::Medium {
            turn.pace.watch_for_overruns();
        } else if turn.pace.require_worker() {
            tokio::task::yield_now().await;
        }
        let budget = if turn.is_awaited { &self.budget.reserve } else { &self.budget.common };
        let bytes = if size == Size::Medium { self.limit.min(MEDIUM) } else { self.limit };
        let share = BUDGET_MEBIBYTES.min((bytes >> 20) as u32);
        if !turn.is_awaited {
            let allowance = self.allowance.0[size as usize].clone();
            turn.reserved
                .extend(allowance.acquire_many_owned(share.min(BUDGET_MEBIBYTES / 2)).await);
        }
        turn.reserved.extend(budget[size as usize].clone().acquire_many_owned(share).await);
    }

    /// Traps instead of failing the allocation, so that the error can name the limit.
    async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            return Err(Fault::Memory(self.limit).into());
        }
        self.reserve().await;
        Ok(true)
    }
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if current == 0 {
            self.initial = self.initial.max(MEDIUM.min(desired as u64));
        }
        self.grow(desired.saturating_sub(current)).await
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>())).await
    }
}
