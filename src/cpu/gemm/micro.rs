//! The micro-kernel of a packed product: one block of the output, summed in registers.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use super::matrix::Rows;
use crate::cpu::{opaque, vector::Vector};

/// The most terms that a tile sums in one go, and the distance between packed rows of the left operand.
pub const DEPTH: usize = 256;

/// `out = base + a × b`, for a block of `out` that fits in registers.
pub struct Tile<T> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Rows that are [`DEPTH`] apart, as many as the kernel has.
    pub a: *const T,
    /// Rows that are readable to the kernel's full width.
    pub b: Rows<T>,
    /// It and `out` are touched only within `rows × columns`.
    pub base: Option<Rows<T>>,
    pub out: Rows<T>,
}

/// Computes a [`Tile`] of up to `R` rows of `W` vectors, as a sum of outer products.
///
/// # Safety
/// It needs the vector's instruction set, and the tile's pointers must be valid for what its fields say.
#[inline(always)]
pub unsafe fn tile<V: Vector, const R: usize, const W: usize>(tile: &Tile<V::Element>) {
    // SAFETY: the caller's promise.
    unsafe {
        let mut sums = [[V::zero(); W]; R];
        let (mut a, mut b) = (tile.a, tile.b.start.cast_const());
        for row in 0..R {
            V::prefetch(tile.out.at(row, 0));
            V::prefetch(tile.out.at(row, W * V::LANES - 1));
        }
        let end = a.add(tile.depth);
        // Not unrolled: in wasm, LLVM would interleave the steps, which then need more registers than there are.
        while a != end {
            add_outer_product(&mut sums, a, b);
            (a, b) = (opaque::pointer(a.add(1)), opaque::pointer(b.wrapping_add(tile.b.stride)));
        }
        let Tile { rows, columns, base, out, .. } = *tile;
        if columns == W * V::LANES {
            for row in 0..R {
                if row < rows {
                    finish(&sums[row], row, W * V::LANES, base, out);
                }
            }
        } else {
            // Indexing a copy leaves the sums themselves in registers.
            for (row, sums) in std::hint::black_box(sums).iter().enumerate().take(rows) {
                finish(sums, row, columns, base, out);
            }
        }
    }
}

#[inline(always)]
unsafe fn add_outer_product<V: Vector, const R: usize, const W: usize>(
    sums: &mut [[V; W]; R],
    a: *const V::Element,
    b: *const V::Element,
) {
    // SAFETY: as for `tile`.
    unsafe {
        let mut right = [V::zero(); W];
        for vector in 0..W {
            right[vector] = V::load(b.add(vector * V::LANES));
            // Once for each cache line, eight terms ahead in a packed panel.
            if (vector * size_of::<V>()).is_multiple_of(64) {
                V::prefetch(b.wrapping_add((8 * W + vector) * V::LANES));
            }
        }
        for row in 0..R {
            let left = V::splat(*a.add(row * DEPTH));
            for vector in 0..W {
                sums[row][vector] = sums[row][vector].add_product(left, right[vector]);
            }
        }
    }
}

/// Adds one row of sums to its base, and stores its first `columns`.
#[inline(always)]
unsafe fn finish<V: Vector>(
    sums: &[V],
    row: usize,
    columns: usize,
    base: Option<Rows<V::Element>>,
    out: Rows<V::Element>,
) {
    for vector in 0..columns.div_ceil(V::LANES) {
        let (column, mut sum) = (vector * V::LANES, sums[vector]);
        // SAFETY: as for `tile`.
        unsafe {
            if let Some(base) = base {
                sum = sum.add(V::load_first(base.at(row, column), columns - column));
            }
            sum.store_first(out.at(row, column), columns - column);
        }
    }
}
