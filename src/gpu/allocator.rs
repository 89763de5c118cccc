//! The bookkeeping of the caching allocator: which buffers are free, and which should go back to the driver.
//!
//! A freed block may be lent again at once, even while queued kernels still use it, because the queue runs in order.

use wgpu::BufferUsages;

use crate::{Device, MemoryStats, profiler::recorder, tensor::room::cache_allowance};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Tensor,
    Readback,
}

impl Purpose {
    pub fn usage(self) -> BufferUsages {
        match self {
            Self::Tensor => BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            Self::Readback => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        }
    }
}

#[derive(Clone)]
pub(super) struct Block {
    pub buffer: wgpu::Buffer,
    /// Counts up from 1, in the order in which blocks were made.
    pub id: u64,
    size: u64,
    purpose: Purpose,
}

#[derive(Default)]
pub(super) struct Allocator {
    /// The longest unused come first.
    free: Vec<Block>,
    /// Evicted, and waiting for the commands that may name them to be submitted.
    evicted: Vec<Block>,
    /// Blocks up to this id are not cached again.
    distrusted: u64,
    /// The bytes on loan for any purpose, and the most that they have been.
    lent: u64,
    peak_lent: u64,
    stats: MemoryStats,
}

impl Allocator {
    /// Rounds up to one of four sizes in each doubling, which wastes under a fifth of a block.
    pub fn size_class(bytes: u64) -> u64 {
        bytes.max(1).next_multiple_of((bytes.next_power_of_two() / 8).max(256))
    }

    pub fn stats(&self) -> MemoryStats {
        self.stats
    }

    pub fn reuse(&mut self, size: u64, purpose: Purpose) -> Option<Block> {
        let place = self.free.iter().rposition(|block| block.size == size && block.purpose == purpose)?;
        let block = self.free.remove(place);
        Some(self.lend(block))
    }

    /// Evicts until the free blocks are within the allowance for `size` more bytes on loan. Says whether it had to.
    pub fn make_room(&mut self, size: u64) -> bool {
        let allowance = cache_allowance(self.lent + size, self.peak_lent);
        let mut kept = 0;
        let last_evicted = self.free.iter().rposition(|block| {
            kept += block.size;
            kept > allowance
        });
        self.evicted.extend(self.free.drain(..last_evicted.map_or(0, |place| place + 1)));
        last_evicted.is_some()
    }

    /// Lends a buffer that has just come from the driver.
    pub fn adopt(&mut self, buffer: wgpu::Buffer, purpose: Purpose) -> Block {
        let size = buffer.size();
        self.stats.driver_allocations += 1;
        self.stats.reserved_bytes += size;
        let block = Block { buffer, id: self.stats.driver_allocations, size, purpose };
        self.report("reserve", &block);
        self.lend(block)
    }

    fn lend(&mut self, block: Block) -> Block {
        self.lent += block.size;
        self.peak_lent = self.peak_lent.max(self.lent);
        if block.purpose == Purpose::Tensor {
            self.stats.allocated_bytes += block.size;
            self.stats.peak_allocated_bytes = self.stats.peak_allocated_bytes.max(self.stats.allocated_bytes);
        }
        self.report("allocate", &block);
        block
    }

    pub fn release(&mut self, block: Block) {
        self.lent -= block.size;
        if block.purpose == Purpose::Tensor {
            self.stats.allocated_bytes -= block.size;
        }
        self.report("free", &block);
        if block.id > self.distrusted { &mut self.free } else { &mut self.evicted }.push(block);
    }

    fn report(&self, action: &'static str, block: &Block) {
        if block.purpose == Purpose::Tensor {
            recorder::memory(action, Device::Gpu, block.id, block.size, &self.stats);
        }
    }

    pub fn evict_all(&mut self) {
        self.evicted.append(&mut self.free);
    }

    /// Stops caching every block made so far. A browser that runs out of memory hands out a dead buffer, and says so
    /// only later, without saying which.
    pub fn distrust_all(&mut self) {
        self.distrusted = self.stats.driver_allocations;
        self.evict_all();
    }

    /// Frees the evicted blocks. No unsubmitted command may name them.
    pub fn destroy_evicted(&mut self) {
        for block in self.evicted.drain(..) {
            self.stats.reserved_bytes -= block.size;
            block.buffer.destroy();
        }
    }
}
