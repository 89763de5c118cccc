//! Keeps room in memory: bounds the allocators' caches, and asks ahead of allocations that cannot fail gracefully.
//! Where a `Vec` or an `Arc` finds no memory, it aborts.

use std::{cell::Cell, hint::black_box};

use super::Device;
use crate::{Error, Result};

/// The bytes of free blocks that an allocator may keep beside those `in_use`: as many as leave its total within 2.5
/// times the `peak` in use, and a few however low that is.
pub(crate) fn cache_allowance(in_use: u64, peak: u64) -> u64 {
    const LEAST: u64 = 256 << 10;
    (peak.max(in_use).saturating_mul(5) / 2).saturating_sub(in_use).max(LEAST)
}

/// Whether `bytes` could be allocated now. In wasm they stay part of the heap, which never shrinks.
pub(crate) fn has_room(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let fits = probe.try_reserve_exact(bytes).is_ok();
    black_box(probe);
    fits
}

/// Takes `bytes` in pieces, which merge again as they are freed. For one block, wasm's allocator would grow the memory
/// by all of its size, even with most of that free at the heap's end.
pub(crate) fn grow_in_pieces(bytes: usize) {
    let mut pieces = [const { Vec::<u8>::new() }; 16];
    _ = pieces.iter_mut().try_for_each(|piece| piece.try_reserve_exact(bytes / 15));
    black_box(pieces);
}

/// Called for each node of a graph. JavaScript checks for room as it makes handles, but one op may make enough nodes to
/// fill the wasm's memory with no handle in between.
pub(crate) fn ensure_room_for_nodes() -> Result<()> {
    const BATCH: usize = 256;
    const BYTES_PER_NODE: usize = 4096;
    thread_local! {
        static MADE: Cell<usize> = const { Cell::new(0) };
    }
    let is_due = cfg!(target_family = "wasm") && MADE.replace((MADE.get() + 1) % BATCH) == 0;
    if is_due { ensure_room(BATCH, BYTES_PER_NODE) } else { Ok(()) }
}

/// Fails unless there is room for `count` items of `size` bytes, if need be with the CPU's cache given back.
pub(crate) fn ensure_room(count: usize, size: usize) -> Result<()> {
    let bytes = count.saturating_mul(size);
    if !has_room(bytes) {
        Device::Cpu.empty_cache();
        if !has_room(bytes) {
            return Err(out_of_memory(bytes));
        }
    }
    Ok(())
}

#[cold]
pub(crate) fn out_of_memory(bytes: usize) -> Error {
    let held = Device::Cpu.memory_stats().allocated_bytes;
    error!(OutOfMemory, "cannot allocate {bytes} bytes on the CPU, where tensors hold {held}; free some of them")
}
