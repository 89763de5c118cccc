//! Hides values from LLVM in wasm, where what it does with them makes the engine's code slower. It hides none natively.

use std::sync::atomic::AtomicU32;

/// A zero that may, for all that LLVM knows, be anything. It still sees that it stays the same through a loop.
#[inline(always)]
fn zero() -> u32 {
    #[used]
    static ZERO: AtomicU32 = AtomicU32::new(0);
    // SAFETY: nothing ever writes it.
    if cfg!(target_family = "wasm") { unsafe { *ZERO.as_ptr() } } else { 0 }
}

/// A constant that is made once, before a loop. V8 builds a vector literal anew at each use, in four instructions.
#[inline(always)]
pub(super) fn constant(value: f32) -> f32 {
    f32::from_bits(value.to_bits() ^ zero())
}

/// An index whose loop is neither unrolled nor vectorised.
#[inline(always)]
pub(super) fn index(index: usize) -> usize {
    index ^ zero() as usize
}

/// A pointer whose constant offsets are folded into loads. LLVM stops that once it knows how a pointer steps in a loop.
#[inline(always)]
pub(super) fn pointer<T>(pointer: *const T) -> *const T {
    pointer.map_addr(index)
}

/// Copies as many words as both have, by a loop that is not turned into `memcpy`, which is a slow call in wasm.
#[inline(always)]
pub(super) fn copy(from: &[u8], to: &mut [u8]) {
    for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
        *to = (u32::from_ne_bytes(*from) ^ zero()).to_ne_bytes();
    }
}
