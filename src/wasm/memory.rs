//! What JavaScript asks in order to keep the wasm's memory in bounds.

use std::{arch::wasm32::memory_size, cell::Cell, hint::black_box, mem};

use wasm_bindgen::prelude::*;

use super::slots;
use crate::{
    Device, Result,
    tensor::room::{ensure_room, has_room},
};

/// Roughly what a tensor with a node of the graph takes besides its elements.
const BYTES_PER_HANDLE: f64 = 1024.0;
const PAGE_BYTES: usize = 64 << 10;
const GAP_BYTES: usize = 1 << 20;
/// Left free for handles, nodes and messages, whose allocation cannot fail but by a trap.
const LEAST_HEADROOM: usize = 2 << 20;
/// And this much for each handle, so that their table can double.
const HEADROOM_PER_HANDLE: usize = 32;

thread_local! {
    /// Whether an `out-of-memory` error has reached JavaScript since the last [`footprint`].
    pub(super) static RAN_OUT: Cell<bool> = const { Cell::new(false) };
}

/// Leaves a gap at the heap's start for small allocations. Made at its end, those that last would lie between large
/// blocks, and keep them from merging once they are free.
#[wasm_bindgen(js_name = leaveGap)]
pub fn leave_gap() {
    let gap = black_box(Vec::<u8>::with_capacity(GAP_BYTES));
    mem::forget(black_box(Vec::<u8>::with_capacity(PAGE_BYTES)));
    drop(gap);
}

/// About how many bytes JavaScript's handles keep alive. Just after memory has run out, any amount is too much.
#[wasm_bindgen]
pub fn footprint() -> f64 {
    let elements = Device::Cpu.memory_stats().allocated_bytes + Device::Gpu.memory_stats().allocated_bytes;
    if RAN_OUT.take() { f64::INFINITY } else { elements as f64 + f64::from(slots::count()) * BYTES_PER_HANDLE }
}

/// Keeps a sixteenth of the memory free while it can grow, and then fails while there is still room to say so.
///
/// The allocator by itself grows the memory a page at a time, and V8 answers every few growths with a full collection,
/// which makes a graph's cost quadratic in its length.
#[wasm_bindgen(js_name = keepHeadroom)]
pub fn keep_headroom() -> Result<()> {
    if has_room(memory_size(0) * (PAGE_BYTES / 16) + LEAST_HEADROOM) {
        return Ok(());
    }
    ensure_room(slots::count() as usize + LEAST_HEADROOM / HEADROOM_PER_HANDLE, HEADROOM_PER_HANDLE)
}
