//! Products with few rows or columns, which read the larger operand once, where it lies.
//!
//! They are bound by memory, which serves several long streams faster than one, and one faster than many short ones. So
//! the lines that are read side by side are not neighbours: each goes through its own part of the operand. For the same
//! reason, packing a weight ahead of time would make these slower.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use super::matrix::{Matrix, Rows};
use crate::cpu::{
    opaque,
    vector::{MAX_LANES, Vector},
};

/// Adds `a × b` to `out`, by `R × C` dot products at a time, and `W` vectors of each in a turn.
///
/// # Safety
/// It needs the vector's instruction set. Each row of `a` and each column of `b` must be dense, and `out` must be the
/// caller's alone, with the shape of the product.
#[inline(always)]
pub unsafe fn dots<V: Vector, const R: usize, const C: usize, const W: usize>(
    a: &Matrix<V::Element>,
    b: &Matrix<V::Element>,
    out: Rows<V::Element>,
) {
    let (m, depth, n) = (a.rows().count(), a.columns().count(), b.columns().count());
    let (whole, part) = (depth - depth % (W * V::LANES), n.div_ceil(C));
    // SAFETY: lines past an edge repeat the last one, and their sums are dropped. `out` is `m × n`.
    unsafe {
        for column in 0..part {
            let mut right = [std::ptr::null(); C];
            for j in 0..C {
                right[j] = b.at(0, (column + j * part).min(n - 1));
            }
            for row in (0..m).step_by(R) {
                let mut left = [std::ptr::null(); R];
                for i in 0..R {
                    left[i] = a.at((row + i).min(m - 1), 0);
                }
                let mut sums = [[V::zero(); C]; R];
                let mut at = 0;
                while at < whole {
                    let (left, right) = (advanced(left, at), advanced(right, at));
                    for vector in 0..W {
                        add_products(&mut sums, &left, &right, vector * V::LANES, V::LANES);
                    }
                    at += W * V::LANES;
                }
                while at < depth {
                    add_products(&mut sums, &left, &right, at, depth - at);
                    at += V::LANES;
                }
                let totals = totals(sums.as_flattened());
                for i in 0..R.min(m - row) {
                    for j in 0..C {
                        if column + j * part < n {
                            *out.at(row + i, column + j * part) += totals[i * C + j];
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn advanced<T, const N: usize>(mut lines: [*const T; N], by: usize) -> [*const T; N] {
    for i in 0..N {
        lines[i] = opaque::pointer(lines[i].wrapping_add(by));
    }
    lines
}

/// Adds the products of up to `count` lanes of each pair of lines, from `at` on.
#[inline(always)]
unsafe fn add_products<V: Vector, const R: usize, const C: usize>(
    sums: &mut [[V; C]; R],
    left: &[*const V::Element; R],
    right: &[*const V::Element; C],
    at: usize,
    count: usize,
) {
    // SAFETY: every line has `at + count` elements.
    unsafe {
        let mut rows = [V::zero(); R];
        for i in 0..R {
            rows[i] = V::load_first(left[i].add(at), count);
        }
        for j in 0..C {
            let column = V::load_first(right[j].add(at), count);
            for i in 0..R {
                sums[i][j] = sums[i][j].add_product(rows[i], column);
            }
        }
    }
}

/// The sum of each vector's lanes, for up to [`MAX_LANES`] vectors. Adding zipped pairs halves their number each round.
#[inline(always)]
unsafe fn totals<V: Vector>(vectors: &[V]) -> [V::Element; MAX_LANES] {
    // SAFETY: `LANES` divides `MAX_LANES`, so each store is inside the array.
    unsafe {
        let mut totals = [<V::Element as bytemuck::Zeroable>::zeroed(); MAX_LANES];
        for group in 0..vectors.len().div_ceil(V::LANES) {
            let mut tree = [V::zero(); MAX_LANES];
            for i in 0..V::LANES.min(vectors.len() - group * V::LANES) {
                tree[i] = vectors[group * V::LANES + i];
            }
            for round in 1..=V::LANES.ilog2() {
                let half = V::LANES >> round;
                for i in 0..MAX_LANES / 2 {
                    if i < half {
                        let [low, high] = tree[i].zip(tree[i + half]);
                        tree[i] = low.add(high);
                    }
                }
            }
            tree[0].store(totals.as_mut_ptr().add(group * V::LANES));
        }
        totals
    }
}

/// Adds `a × b` to `out` as scaled rows of `b`, which are each read from memory once, several side by side and `W`
/// vectors at a time.
///
/// # Safety
/// It needs the vector's instruction set. Each row of `b` must be dense, and `out` must be the caller's alone, with the
/// shape of the product.
#[inline(always)]
pub unsafe fn scaled_rows<V: Vector, const W: usize>(
    a: &Matrix<V::Element>,
    b: &Matrix<V::Element>,
    out: Rows<V::Element>,
) {
    const STREAMS: usize = 8;
    let (depth, n) = (a.columns().count(), b.columns().count());
    let (whole, part) = (n - n % (W * V::LANES), depth.div_ceil(STREAMS));
    // SAFETY: `b` has `depth` rows, `out` has the shape of the product, and `count` is at most `STREAMS`.
    unsafe {
        for first in 0..part {
            for row in 0..a.rows().count() {
                let (mut terms, mut count) = ([(V::zero(), std::ptr::null()); STREAMS], 0);
                while first + count * part < depth {
                    terms[count] = (V::splat(*a.at(row, first + count * part)), b.at(first + count * part, 0));
                    count += 1;
                }
                // In wasm the loop over them stays a loop, since V8 has too few registers for the pointers.
                let terms = terms.get_unchecked(..opaque::index(count));
                let (out, mut at) = (out.at(row, 0), 0);
                while at < whole {
                    add_terms::<V, W>(terms, out, at, V::LANES);
                    at += W * V::LANES;
                }
                while at < n {
                    add_terms::<V, 1>(terms, out, at, n - at);
                    at += V::LANES;
                }
            }
        }
    }
}

/// Adds each term's row, times its scale, to `W` vectors of `out` from `at` on. Each takes up to `count` lanes.
#[inline(always)]
unsafe fn add_terms<V: Vector, const W: usize>(
    terms: &[(V, *const V::Element)],
    out: *mut V::Element,
    at: usize,
    count: usize,
) {
    // SAFETY: every row has those elements from `at` on.
    unsafe {
        let (mut sums, out) = ([V::zero(); W], opaque::pointer(out.add(at)).cast_mut());
        for &(scale, row) in terms {
            let row = opaque::pointer(row.add(at));
            for i in 0..W {
                sums[i] = sums[i].add_product(scale, V::load_first(row.add(i * V::LANES), count));
            }
        }
        for i in 0..W {
            sums[i] = sums[i].add(V::load_first(out.add(i * V::LANES), count));
        }
        for i in 0..W {
            sums[i].store_first(out.add(i * V::LANES), count);
        }
    }
}
