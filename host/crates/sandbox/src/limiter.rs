use wasmtime::ResourceLimiterAsync;

use crate::Fault;

/// One instruction can fill or copy all of a guest's memory and cannot be interrupted, so a guest
/// with more than this runs only on the workers.
const LARGE: u64 = 16 << 20;

/// Caps the sum of an instance's memories and tables.
pub struct Limiter {
    limit: u64,
    used: u64,
}

impl Limiter {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    pub fn is_large(&self) -> bool {
        self.used > LARGE
    }

    /// Traps instead of failing the allocation, so that the error can name the limit.
    async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let was_large = self.is_large();
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            return Err(Fault::Memory(self.limit).into());
        }
        if self.is_large() && !was_large {
            tokio::task::yield_now().await;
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
