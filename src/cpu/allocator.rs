//! The caching allocator: freed blocks wait, by size class, for the next tensor of about their size.

use std::{
    ops::Range,
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use crate::{
    Device, MemoryStats, Result,
    profiler::recorder,
    sync::Lock,
    tensor::room::{self, cache_allowance, out_of_memory},
};

/// A cache line, and the widest vector.
const ALIGNMENT: usize = 64;
/// Blocks of this size and more start on a page. A loop's loads would otherwise often trail its stores by a few cache
/// lines within their pages, which processors take for the same address, and wait.
const LARGE: usize = 256 << 10;
const PAGE: usize = 4096;
/// There are `2^CLASS_BITS` size classes to each doubling, so a large block wastes at most an eighth.
const CLASS_BITS: u32 = 3;
/// Past this size an eighth is too much, and classes are finer.
const HUGE: usize = 32 << 20;
const HUGE_CLASS_BITS: u32 = 5;
const CLASSES: usize = (usize::BITS as usize) << HUGE_CLASS_BITS;
/// A cache that holds more than this is emptied.
const CACHE_CEILING: u64 = if usize::BITS > 32 { 4 << 30 } else { 512 << 20 };

static CACHE: Lock<Cache> = Lock::new(Cache::new());

/// Aligned, initialised bytes from the system.
#[derive(Default)]
pub(super) struct Block {
    memory: Box<[u8]>,
    aligned: Range<usize>,
}

impl Block {
    /// Aligns by hand: only at the default alignment can the system hand out zeroed pages without touching them.
    pub fn zeroed(bytes: usize) -> Option<Self> {
        let alignment = if bytes < LARGE { ALIGNMENT } else { PAGE };
        let memory: Box<[u8]> = bytemuck::try_zeroed_slice_box(bytes.checked_add(alignment)?).ok()?;
        let start = memory.as_ptr().addr().wrapping_neg() % alignment;
        Some(Self { memory, aligned: start..start + bytes })
    }

    pub fn len(&self) -> usize {
        self.aligned.len()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory[self.aligned.clone()]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.aligned.clone()]
    }
}

/// The index and the size of the least class that holds `bytes`.
fn size_class(bytes: usize) -> Option<(usize, usize)> {
    let last_line = bytes.saturating_sub(1) / ALIGNMENT;
    let bits = if bytes > HUGE { HUGE_CLASS_BITS } else { CLASS_BITS };
    let shift = (last_line | 1).ilog2().saturating_sub(bits);
    let step = last_line >> shift;
    Some((((shift as usize) << bits) + step, ((step + 1) << shift).checked_mul(ALIGNMENT)?))
}

struct Cache {
    free: [Vec<Block>; CLASSES],
    /// When each class was last given a block back, by the count of driver allocations.
    last_used: [u32; CLASSES],
    stats: MemoryStats,
}

impl Cache {
    const fn new() -> Self {
        let stats =
            MemoryStats { allocated_bytes: 0, reserved_bytes: 0, peak_allocated_bytes: 0, driver_allocations: 0 };
        Self { free: [const { Vec::new() }; CLASSES], last_used: [0; CLASSES], stats }
    }

    fn take(&mut self, bytes: usize) -> Option<Block> {
        let (class, size) = size_class(bytes)?;
        let block = self.free[class].pop().or_else(|| self.ask_system(size))?;
        self.stats.allocated_bytes += size as u64;
        self.stats.peak_allocated_bytes = self.stats.peak_allocated_bytes.max(self.stats.allocated_bytes);
        self.report("allocate", &block);
        Some(block)
    }

    #[cold]
    fn ask_system(&mut self, size: usize) -> Option<Block> {
        self.make_room(size as u64);
        let block = Block::zeroed(size).or_else(|| {
            self.empty();
            if cfg!(target_family = "wasm") {
                room::grow_in_pieces(size);
            }
            Block::zeroed(size)
        })?;
        self.stats.driver_allocations += 1;
        self.stats.reserved_bytes += size as u64;
        self.report("reserve", &block);
        Some(block)
    }

    fn give_back(&mut self, block: Block) {
        self.stats.allocated_bytes -= block.len() as u64;
        self.report("free", &block);
        if let Some((class, _)) = size_class(block.len()) {
            self.free[class].push(block);
            self.last_used[class] = self.stats.driver_allocations as u32;
        }
        if self.stats.reserved_bytes - self.stats.allocated_bytes > CACHE_CEILING {
            self.empty();
        }
    }

    /// Drops the stalest classes, until the rest are within the allowance for `size` more bytes in use.
    fn make_room(&mut self, size: u64) {
        let allowance =
            cache_allowance(self.stats.allocated_bytes.saturating_add(size), self.stats.peak_allocated_bytes);
        while self.stats.reserved_bytes - self.stats.allocated_bytes > allowance {
            let waiting = (0..CLASSES).filter(|&class| !self.free[class].is_empty());
            let Some(stalest) = waiting.min_by_key(|&class| self.last_used[class]) else { return };
            self.stats.reserved_bytes -= self.free[stalest].drain(..).map(|block| block.len() as u64).sum::<u64>();
        }
    }

    fn report(&self, action: &'static str, block: &Block) {
        recorder::memory(action, Device::Cpu, block.memory.as_ptr().addr() as u64, block.len() as u64, &self.stats);
    }

    #[cold]
    fn empty(&mut self) {
        self.free.fill_with(Vec::new);
        self.stats.reserved_bytes = self.stats.allocated_bytes;
    }
}

pub(super) fn stats() -> MemoryStats {
    CACHE.lock().stats
}

pub(super) fn empty_cache() {
    CACHE.lock().empty();
}

/// An empty vector with room for `len` items, or an error where `Vec` would abort.
pub(super) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len).map_err(|_| out_of_memory(len.saturating_mul(size_of::<T>())))?;
    Ok(items)
}

/// One storage's block, behind the lock that lets tensors cross threads. Any bytes are valid, so poison is ignored.
pub(crate) struct Buffer(RwLock<Block>);

impl Buffer {
    pub(super) fn allocate(bytes: usize) -> Result<Self> {
        let block = CACHE.lock().take(bytes);
        block.map(|block| Self(RwLock::new(block))).ok_or_else(|| out_of_memory(bytes))
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, Block> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn try_read(&self) -> Option<RwLockReadGuard<'_, Block>> {
        self.0.try_read().ok()
    }

    pub(super) fn get_mut(&mut self) -> &mut [u8] {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).bytes_mut()
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, Block> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends the whole block, which may be longer than was asked for. `f` must run no kernel.
    pub fn with_bytes<R>(&self, f: impl FnOnce(&[u8]) -> R) -> R {
        f(self.read().bytes())
    }

    /// Like [`Buffer::with_bytes`], for writing.
    pub fn with_bytes_mut<R>(&self, f: impl FnOnce(&mut [u8]) -> R) -> R {
        f(self.write().bytes_mut())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let block = std::mem::take(self.0.get_mut().unwrap_or_else(PoisonError::into_inner));
        CACHE.lock().give_back(block);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_hold_their_sizes_and_waste_little() {
        for bytes in (0..5000).chain([1 << 20, (1 << 20) + 1, isize::MAX as usize]) {
            let (class, size) = size_class(bytes).unwrap();
            assert!(class < CLASSES && size >= bytes && size - bytes <= ALIGNMENT.max(bytes / 8), "{bytes}");
            assert_eq!(size_class(size), Some((class, size)));
            assert_eq!(size_class(size + 1).unwrap().0, class + 1);
        }
        let [last, first_huge] = [HUGE, HUGE + 1].map(|bytes| size_class(bytes).unwrap());
        assert!(first_huge.0 > last.0);
        assert_eq!((last.1, first_huge.1), (HUGE, HUGE + HUGE / 32));
    }

    #[test]
    fn blocks_are_aligned_counted_and_reused() {
        let mut cache = Cache::new();
        let block = cache.take(1000).unwrap();
        assert_eq!((block.bytes().as_ptr().addr() % ALIGNMENT, block.bytes()), (0, &[0; 1024][..]));
        cache.give_back(block);
        assert_eq!((cache.stats.allocated_bytes, cache.stats.reserved_bytes), (0, 1024));
        let _again = cache.take(990).unwrap();
        let expected = MemoryStats {
            allocated_bytes: 1024,
            reserved_bytes: 1024,
            peak_allocated_bytes: 1024,
            driver_allocations: 1,
        };
        assert_eq!(cache.stats, expected);
    }

    #[test]
    fn the_cache_is_bounded_and_given_back_under_pressure() {
        let mut cache = Cache::new();
        // As a growing `cat` does.
        let mut held = cache.take(1024).unwrap();
        for rows in 2..=1000 {
            let longer = cache.take(rows * 1024).unwrap();
            cache.give_back(std::mem::replace(&mut held, longer));
            let peak = cache.stats.peak_allocated_bytes;
            assert!(cache.stats.reserved_bytes <= (peak * 5 / 2).max(peak + (256 << 10)), "{rows}");
        }
        cache.give_back(held);
        let block = cache.take(1).unwrap();
        cache.give_back(block);
        assert!(cache.take(usize::MAX / 2).is_none());
        assert_eq!(cache.stats.reserved_bytes, 0);
        assert_eq!(Buffer::allocate(usize::MAX).err().unwrap().kind(), crate::ErrorKind::OutOfMemory);
    }
}
