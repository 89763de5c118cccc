//! The matrix product: picks a method by shape and strides, cuts it into blocks for the caches, and shares them out.
//!
//! Threads split the output, never a sum, so the result does not depend on their number.

mod kernels;
mod matrix;
mod micro;
mod pack;
mod skinny;
mod transform;

use std::ops::Range;

pub(super) use self::{
    kernels::Element,
    matrix::{Lines, Matrix, Rows},
};
use self::{
    kernels::{Accumulate, Kernels},
    micro::{DEPTH, Tile},
};
use super::{
    parallel::{self, Disjoint},
    workspace::Workspace,
};
use crate::Result;

/// Tiles' worth of the left operand's rows that are packed at a time.
const STRIPS: usize = 4;
/// A right operand of up to this many elements stays in the first-level cache, packed or not.
const SMALL: usize = 4096;
/// The rows of a larger one that are read side by side where they lie: as many as hardware prefetchers follow.
const STREAMS: usize = 16;
/// Up to this many rows, a product is bound by memory, and packing the other operand would only add to that.
const SKINNY: usize = 4;
/// The elements of a line that are taken in one go where it is read in place, so that what meets it stays in the cache.
const STRETCH: usize = 4096;
/// The rows of the left operand that are taken in one go where nothing is packed.
const UNPACKED_ROWS: usize = 48;
/// Multiply-adds that take as long as one of `parallel`'s units of work.
const MULTIPLY_ADDS_PER_UNIT: usize = 16;

/// What a product is added to.
#[derive(Clone, Copy)]
pub(super) enum Base<'a, T> {
    Zero,
    /// What the output already holds.
    Output,
    /// The same row each time.
    Row(&'a [T]),
}

/// `range` in pieces of `size`, but for the last.
pub(super) fn blocks(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// The size that cuts `len` into the fewest pieces of at most `limit`, most evenly.
pub(super) fn even_size(len: usize, limit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit))
}

/// Writes `base + a × b` to rows of `out` that are `stride` apart.
pub(super) fn gemm<T: Element>(a: Matrix<T>, b: Matrix<T>, base: Base<T>, out: &mut [T], stride: usize) -> Result<()> {
    let (m, k, n) = (a.rows().count(), a.columns().count(), b.columns().count());
    if m == 0 || n == 0 {
        return Ok(());
    }
    assert!(b.rows().count() == k && n <= stride && (m - 1) * stride + n <= out.len());
    assert!(!matches!(base, Base::Row(row) if row.len() < n));
    let kernels = T::kernels();

    let along_depth = a.columns().is_dense() && b.rows().is_dense() && k >= 2 * kernels.lanes;
    let unpacked = if along_depth && m.min(n) <= (k / 8).clamp(SKINNY, 2 * kernels.lanes) {
        Some((a, b, Method::Dots))
    } else if k == 0 || (m <= SKINNY && b.columns().is_dense()) {
        Some((a, b, Method::ScaledRows))
    } else if stride == 1 && a.rows().is_dense() {
        // The output is one dense column, and so also the one row of the transposed product.
        Some((b.transposed(), a.transposed(), Method::ScaledRows))
    } else {
        None
    };
    let Some((a, b, method)) = unpacked else {
        return Product { kernels, a, b, out: Disjoint::new(out), stride }.tiled(base);
    };
    for row in out.chunks_mut(stride).take(m) {
        match base {
            Base::Zero => row[..n].fill(T::ZERO),
            Base::Output => break,
            Base::Row(base) => row[..n].copy_from_slice(&base[..n]),
        }
    }
    if k == 0 { Ok(()) } else { Product { kernels, a, b, out: Disjoint::new(out), stride }.unpacked(method) }
}

/// Which kernel of [`skinny`] takes a product that is not packed.
#[derive(Clone, Copy)]
enum Method {
    Dots,
    ScaledRows,
}

/// Operands that are not empty, and an output that is known to hold their product.
struct Product<'a, T: 'static> {
    kernels: &'static Kernels<T>,
    a: Matrix<'a, T>,
    b: Matrix<'a, T>,
    out: Disjoint<'a, T>,
    stride: usize,
}

impl<T: Element> Product<'_, T> {
    fn shape(&self) -> (usize, usize, usize) {
        (self.a.rows().count(), self.a.columns().count(), self.b.columns().count())
    }

    /// The whole output, of which each thread may touch only its own block.
    fn out(&self) -> Rows<T> {
        Rows { start: self.out.pointer(0..1), stride: self.stride }
    }

    /// Runs `task` on the rows and columns of each block of a grid with about one block for each thread.
    fn share(&self, task: &(dyn Fn(Range<usize>, Range<usize>) -> Result<()> + Sync)) -> Result<()> {
        let (m, k, n) = self.shape();
        let work = ((m * n) / MULTIPLY_ADDS_PER_UNIT + (m + n) / 2).saturating_mul(k);
        let threads = parallel::threads_for(work);
        // Each block reads its rows of `a` and its columns of `b`, so the squarest blocks read least.
        let grids = (1..=threads).filter(|&down| threads.is_multiple_of(down));
        let down = grids.min_by_key(|&down| m.div_ceil(down) + n.div_ceil(threads / down)).unwrap_or(1);
        let height = m.div_ceil(down).next_multiple_of(self.kernels.rows);
        let width = n.div_ceil(threads / down).next_multiple_of(self.kernels.columns);
        let along = n.div_ceil(width);
        parallel::for_ranges(m.div_ceil(height) * along, work, &|mut cells| {
            cells.try_for_each(|cell| {
                let (row, column) = (cell / along * height, cell % along * width);
                task(row..m.min(row + height), column..n.min(column + width))
            })
        })
    }

    /// Adds the product to the output, reading both operands where they lie.
    fn unpacked(&self, method: Method) -> Result<()> {
        let (m, k, _) = self.shape();
        let all_columns = usize::MAX / 2;
        let (kernel, depth, width): (Accumulate<T>, _, _) = match method {
            Method::Dots => (self.kernels.dots[usize::from(m > 1)], even_size(k, STRETCH), all_columns),
            Method::ScaledRows => (self.kernels.scaled_rows, k, STRETCH / m),
        };
        self.share(&|rows, columns| {
            for terms in blocks(0..k, depth) {
                for rows in blocks(rows.clone(), UNPACKED_ROWS) {
                    for columns in blocks(columns.clone(), width) {
                        let out = self.out().starting_at(rows.start, columns.start);
                        let (a, b) = (self.a.block(rows.clone(), terms.clone()), self.b.block(terms.clone(), columns));
                        // SAFETY: `gemm` chose the method for these strides, and this block of the output is ours.
                        unsafe { kernel(&a, &b, out) };
                    }
                }
            }
            Ok(())
        })
    }

    /// The distance between the rows of `b`, if they would be used too few times to be worth packing.
    fn stride_in_place(&self) -> Option<usize> {
        let ((m, k, n), &Lines::Even { stride, .. }) = (self.shape(), self.b.rows()) else { return None };
        (self.b.columns().is_dense() && (m <= 2 * self.kernels.rows || k * stride.max(n) <= SMALL)).then_some(stride)
    }

    /// A block of `b` is packed into panels and stays in the second-level cache, while strips of `a` pass through the
    /// first.
    fn tiled(&self, base: Base<T>) -> Result<()> {
        let (kernels, (_, k, n), in_place) = (self.kernels, self.shape(), self.stride_in_place());
        let streamed = in_place.is_some() && k * n > SMALL;
        let (depth, width) = if streamed { (STREAMS, STRETCH) } else { (DEPTH, kernels.block_columns) };
        let (depth, height) = (even_size(k, depth).next_multiple_of(kernels.lanes), STRIPS * kernels.rows);
        self.share(&|rows, columns| {
            let width = even_size(columns.len(), width).next_multiple_of(kernels.columns);
            let mut room = Workspace::<T>::new(height * DEPTH + depth * width)?;
            let (strips, panels) = room.split_at_mut(height * DEPTH);
            for columns in blocks(columns, width) {
                // Kernels read whole panels, so the last, if it is narrower, is always packed.
                let first_packed = in_place.map_or(columns.start, |_| columns.end - columns.len() % kernels.columns);
                for terms in blocks(0..k, depth) {
                    if first_packed < columns.end {
                        let block = self.b.block(terms.clone(), first_packed..columns.end);
                        // SAFETY: the room holds `depth × width`.
                        unsafe { (kernels.pack)(&block, kernels.columns, panels.as_mut_ptr()) };
                    }
                    let panel = |column: usize| match in_place {
                        Some(stride) if column < first_packed => {
                            Rows::read_only(self.b.at(terms.start, column), stride)
                        }
                        _ => Rows::read_only(panels[(column - first_packed) * terms.len()..].as_ptr(), kernels.columns),
                    };
                    let base = match base {
                        Base::Zero if terms.start == 0 => None,
                        Base::Row(row) if terms.start == 0 => Some(Rows::read_only(row.as_ptr(), 0)),
                        _ => Some(self.out()),
                    };
                    for rows in blocks(rows.clone(), height) {
                        // SAFETY: the room holds `height × DEPTH`, the panels are whole, and this block of the output
                        // is ours.
                        unsafe {
                            (kernels.pack)(&self.a.block(rows.clone(), terms.clone()), DEPTH, strips.as_mut_ptr());
                            self.multiply_strips(strips, panel, [&rows, &terms, &columns], base);
                        }
                    }
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// `strips` must hold this block of `a`, `panel` must give a whole panel of `b` from a column on, and nothing else
    /// may touch this block of the output.
    unsafe fn multiply_strips(
        &self,
        strips: &[T],
        panel: impl Fn(usize) -> Rows<T>,
        [all_rows, terms, all_columns]: [&Range<usize>; 3],
        base: Option<Rows<T>>,
    ) {
        let (kernels, out) = (self.kernels, self.out());
        for rows in blocks(all_rows.clone(), kernels.rows) {
            let a = strips[(rows.start - all_rows.start) * DEPTH..].as_ptr();
            let whole = kernels.tile(rows.len(), kernels.columns);
            for columns in blocks(all_columns.clone(), kernels.columns) {
                let kernel =
                    if columns.len() == kernels.columns { whole } else { kernels.tile(rows.len(), columns.len()) };
                let tile = Tile {
                    rows: rows.len(),
                    columns: columns.len(),
                    depth: terms.len(),
                    a,
                    b: panel(columns.start),
                    base: base.map(|base| base.starting_at(rows.start, columns.start)),
                    out: out.starting_at(rows.start, columns.start),
                };
                // SAFETY: strips and panels are whole, and the kernel stores only the tile's own part.
                unsafe { kernel(&tile) };
            }
        }
    }
}
