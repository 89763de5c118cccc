//! Asks for memory ahead of allocations that cannot fail gracefully: where a `Vec` or an `Arc` finds none, it aborts.

use std::{cell::Cell, hint::black_box};

use super::Device;
use crate::Result;

/// Whether `bytes` could be allocated now. In wasm they stay part of the heap, which never shrinks.
pub(crate) fn has_room(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let fits = probe.try_reserve_exact(bytes).is_ok();
    black_box(probe);
    fits
}

/// Takes `bytes` in pieces, which merge again as they are freed. For one block, wasm's allocator would grow the memory by
/// all of its size, even with most of that free at the heap's end.
pub(crate) fn grow_in_pieces(bytes: usize) {
    let mut pieces = [const { Vec::<u8>::new() }; 16];
    _ = pieces.iter_mut().try_for_each(|piece| piece.try_reserve_exact(bytes / 15));
    black_box(pieces);
}

/// Called for each node of a graph, since one op may make enough of them to fill the wasm's memory.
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
        let held = Device::Cpu.memory_stats().allocated_bytes;
        ensure!(
            has_room(bytes),
            OutOfMemory,
            "cannot allocate {bytes} bytes on the CPU, where tensors hold {held}; free some of them"
        );
    }
    Ok(())
}
