//! The innermost loops of a matrix product, written once for any [`Vector`].
//!
//! All are inlined into functions that enable the vector's instruction set. They use no closures, which would not be.

#![allow(clippy::needless_range_loop, reason = "constant ranges unroll, which keeps the arrays in registers")]

use super::matrix::Matrix;
use crate::cpu::{
    opaque,
    vector::{MAX_LANES, Vector, transposed},
};

/// The most terms that a tile sums in one go, and the distance between packed rows of the left operand.
pub const DEPTH: usize = 256;

/// Rows that are `stride` apart, each dense.
#[derive(Clone, Copy)]
pub struct Rows<T> {
    pub start: *mut T,
    pub stride: usize,
}

impl<T> Rows<T> {
    /// Rows that will only be read.
    pub fn new(start: *const T, stride: usize) -> Self {
        Self { start: start.cast_mut(), stride }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> *mut T {
        self.start.wrapping_add(row * self.stride + column)
    }

    pub fn from(&self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column), stride: self.stride }
    }
}

/// `out = base + a × b`, for a block of `out` that fits in registers.
pub struct Tile<T> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Rows that are [`DEPTH`] apart, as many as the kernel has.
    pub a: *const T,
    /// Rows that are readable to the kernel's full width.
    pub b: Rows<T>,
    pub base: Option<Rows<T>>,
    pub out: Rows<T>,
}

/// Computes a [`Tile`] of up to `R` rows of `W` vectors, as a sum of outer products.
#[inline(always)]
pub unsafe fn tile<V: Vector, const R: usize, const W: usize>(tile: &Tile<V::Element>) {
    // SAFETY: the tile's pointers are valid for what its fields say.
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

/// Adds `a × b` to `out`, by `R × C` dot products at a time. The rows of `a` and the columns of `b` are dense.
#[inline(always)]
pub unsafe fn dots<V: Vector, const R: usize, const C: usize>(
    a: &Matrix<V::Element>,
    b: &Matrix<V::Element>,
    out: Rows<V::Element>,
) {
    let (m, depth, n) = (a.rows().count(), a.columns().count(), b.columns().count());
    let whole = depth - depth % V::LANES;
    // SAFETY: lines past an edge repeat the last one, and their sums are dropped. `out` is `m × n`.
    unsafe {
        for column in (0..n).step_by(C) {
            let mut right = [std::ptr::null(); C];
            for j in 0..C {
                right[j] = b.at(0, (column + j).min(n - 1));
            }
            for row in (0..m).step_by(R) {
                let mut left = [std::ptr::null(); R];
                for i in 0..R {
                    left[i] = a.at((row + i).min(m - 1), 0);
                }
                let mut sums = [[V::zero(); C]; R];
                let mut at = 0;
                while at < whole {
                    add_products(&mut sums, &left, &right, at, V::LANES);
                    at += V::LANES;
                }
                if whole < depth {
                    add_products(&mut sums, &left, &right, whole, depth - whole);
                }
                let totals = totals(sums.as_flattened());
                for i in 0..R.min(m - row) {
                    for j in 0..C.min(n - column) {
                        *out.at(row + i, column + j) += totals[i * C + j];
                    }
                }
            }
        }
    }
}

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

/// Adds `a × b` to `out` as scaled rows of `b`, which are dense and are each read from memory once.
#[inline(always)]
pub unsafe fn scaled_rows<V: Vector>(a: &Matrix<V::Element>, b: &Matrix<V::Element>, out: Rows<V::Element>) {
    const STREAMS: usize = 8;
    let depth = a.columns().count();
    let whole = depth - depth % STREAMS;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        for first in (0..whole).step_by(STREAMS) {
            add_scaled_rows::<V, STREAMS>(a, b, first, out);
        }
        for first in whole..depth {
            add_scaled_rows::<V, 1>(a, b, first, out);
        }
    }
}

#[inline(always)]
unsafe fn add_scaled_rows<V: Vector, const N: usize>(
    a: &Matrix<V::Element>,
    b: &Matrix<V::Element>,
    first: usize,
    out: Rows<V::Element>,
) {
    let n = b.columns().count();
    let whole = n - n % V::LANES;
    // SAFETY: `b` has rows `first..first + N`, and `out` has the shape of the product.
    unsafe {
        for row in 0..a.rows().count() {
            let mut terms = [(V::zero(), std::ptr::null()); N];
            for i in 0..N {
                terms[i] = (V::splat(*a.at(row, first + i)), b.at(first + i, 0));
            }
            let (out, mut at) = (out.at(row, 0), 0);
            while at < whole {
                add_terms(&terms, out, at, V::LANES);
                at += V::LANES;
            }
            if whole < n {
                add_terms(&terms, out, whole, n - whole);
            }
        }
    }
}

#[inline(always)]
unsafe fn add_terms<V: Vector>(terms: &[(V, *const V::Element)], out: *mut V::Element, at: usize, count: usize) {
    // SAFETY: every row has `at + count` elements.
    unsafe {
        let mut sum = V::zero();
        for &(scale, row) in terms {
            sum = sum.add_product(scale, V::load_first(row.add(at), count));
        }
        sum.add(V::load_first(out.add(at), count)).store_first(out.add(at), count);
    }
}

/// Copies `matrix` into row-major panels of `width` columns, a power of two no less than a vector, one after another.
/// The last vector of each row may be written whole.
#[inline(always)]
pub unsafe fn pack<V: Vector>(matrix: &Matrix<V::Element>, width: usize, out: *mut V::Element) {
    let (rows, columns) = (matrix.rows().count(), matrix.columns().count());
    let place = |row: usize, column: usize| (column & !(width - 1)) * rows + row * width + (column & (width - 1));
    // SAFETY: all indices are in range, and `out` holds every panel.
    unsafe {
        if matrix.columns().is_dense() {
            // Several rows at a time, so that each panel gets whole cache lines.
            const BAND: usize = 8;
            for row in (0..rows).step_by(BAND) {
                let mut lines = [std::ptr::null(); BAND];
                for line in 0..BAND {
                    lines[line] = matrix.at((row + line).min(rows - 1), 0);
                }
                let mut column = 0;
                while column < columns {
                    let to = out.add(place(row, column));
                    if row + BAND <= rows && column + V::LANES <= columns {
                        for line in 0..BAND {
                            V::load(lines[line].add(column)).store(to.add(line * width));
                        }
                    } else {
                        for line in 0..BAND.min(rows - row) {
                            V::load_first(lines[line].add(column), columns - column).store(to.add(line * width));
                        }
                    }
                    column += V::LANES;
                }
            }
        } else if matrix.rows().is_dense() {
            for column in (0..columns).step_by(V::LANES) {
                let mut lines = [std::ptr::null(); MAX_LANES];
                for lane in 0..V::LANES {
                    lines[lane] = matrix.at(0, (column + lane).min(columns - 1));
                }
                for row in (0..rows).step_by(V::LANES) {
                    let mut square = [V::zero(); MAX_LANES];
                    for lane in 0..V::LANES {
                        square[lane] = V::load_first(lines[lane].add(row), rows - row);
                    }
                    let (square, to) = (transposed(square), out.add(place(row, column)));
                    for lane in 0..V::LANES {
                        if row + lane < rows {
                            square[lane].store(to.add(lane * width));
                        }
                    }
                }
            }
        } else {
            for row in 0..rows {
                for column in 0..columns {
                    *out.add(place(row, column)) = *matrix.at(row, column);
                }
            }
        }
    }
}
