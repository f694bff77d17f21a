//! Memory, for one instance and for all.
//!
//! A small instance costs too little to count. One that grows large first reserves its whole limit
//! from the host's budget, and waits if that is spent. One plugin gets at most half of it.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::ResourceLimiterAsync;

use crate::Fault;
use crate::scheduler::Pace;

const LARGE: u64 = 8 << 20;
const BUDGET_MEBIBYTES: u32 = 2048;

/// In mebibytes.
pub struct Budget {
    common: Arc<Semaphore>,
    /// For calls that others wait for. Those others may hold all of `common`.
    reserve: Arc<Semaphore>,
}

impl Default for Budget {
    fn default() -> Self {
        let [common, reserve] =
            [(); 2].map(|()| Arc::new(Semaphore::new(BUDGET_MEBIBYTES as usize)));
        Self { common, reserve }
    }
}

/// One plugin's part of the common budget.
#[derive(Clone)]
pub struct Allowance(Arc<Semaphore>);

impl Default for Allowance {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_MEBIBYTES as usize / 2)))
    }
}

/// Caps the sum of an instance's memories and tables.
pub struct Limiter {
    limit: u64,
    used: u64,
    budget: Arc<Budget>,
    allowance: Allowance,
    turn: Option<Turn>,
}

/// For the length of one call.
struct Turn {
    pace: Arc<Pace>,
    is_awaited: bool,
    reserved: Vec<OwnedSemaphorePermit>,
}

impl Limiter {
    pub fn new(limit: u64, budget: Arc<Budget>, allowance: Allowance) -> Self {
        Self { limit, used: 0, budget, allowance, turn: None }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub async fn begin_call(&mut self, pace: Arc<Pace>, is_awaited: bool) {
        self.turn = Some(Turn { pace, is_awaited, reserved: Vec::new() });
        if self.used > LARGE {
            self.become_large().await;
        }
    }

    pub fn end_call(&mut self) {
        self.turn = None;
    }

    pub fn mark_awaited(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.is_awaited = true);
    }

    async fn become_large(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        // One instruction can fill or copy all of a guest's memory, and cannot be interrupted.
        turn.pace.require_worker();
        tokio::task::yield_now().await;
        let budget = if turn.is_awaited { &self.budget.reserve } else { &self.budget.common };
        let share = BUDGET_MEBIBYTES.min((self.limit >> 20) as u32);
        if !turn.is_awaited {
            turn.reserved.extend(
                self.allowance.0.clone().acquire_many_owned(share.min(BUDGET_MEBIBYTES / 2)).await,
            );
        }
        turn.reserved.extend(budget.clone().acquire_many_owned(share).await);
    }

    /// Traps instead of failing the allocation, so that the error can name the limit.
    async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let before = self.used;
        self.used = before.saturating_add(bytes as u64);
        if self.used > self.limit {
            return Err(Fault::Memory(self.limit).into());
        }
        if before <= LARGE && self.used > LARGE {
            self.become_large().await;
        }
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
