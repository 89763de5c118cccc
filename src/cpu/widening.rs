//! Products of 16-bit floats, which are widened one cache-sized block at a time, so that no operand is copied whole.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::{
    convert::Conversion,
    gemm::{Base, Element, Matrix, blocks, even_size, gemm},
    parallel::{self, Disjoint},
    workspace::Workspace,
};
use crate::Result;

/// Up to this many rows or columns, a product is bound by reading its other operand.
const THIN: usize = 8;
/// That operand is then widened `RUNS` runs of `RUN` elements at a time, which stay near the first-level cache.
const RUNS: usize = 16;
const RUN: usize = 1024;
/// The side of any other product's blocks.
const SIDE: usize = 256;

/// A matrix of 16-bit floats.
#[derive(Clone, Copy)]
pub(super) struct Narrow<'a> {
    pub bytes: &'a [u8],
    /// The size and stride of each dimension.
    pub dims: [(usize, usize); 2],
    pub widen: Conversion,
}

impl Narrow<'_> {
    fn is_row_major(&self) -> bool {
        matches!(self.dims, [_, (2.., 1)]) || self.dims[0].1 != 1
    }

    /// One block, converted into `room` along whichever dimension is dense.
    #[inline(never)]
    fn widened<'a, T: Element>(&self, [rows, columns]: [&Range<usize>; 2], room: &'a mut [T]) -> Matrix<'a, T> {
        let by_rows = self.is_row_major();
        let [(_, down), (_, along)] = self.dims;
        let (lines, stride, run, step) =
            if by_rows { (rows, down, columns, along) } else { (columns, along, rows, down) };
        let piece = if step == 1 { run.len() } else { 1 };
        for (line, to) in lines.clone().zip(room.chunks_exact_mut(run.len())) {
            for (at, to) in run.clone().zip(to.chunks_mut(piece)) {
                (self.widen)(&self.bytes[2 * (line * stride + at * step)..][..2 * piece], cast_slice_mut(to));
            }
        }
        let block = Matrix::row_major(room, lines.len(), run.len(), run.len());
        if by_rows { block } else { block.transposed() }
    }
}

/// Writes `base + a × b` to the row-major `out`. Neither operand is empty.
pub(super) fn widening_gemm<T: Element>(a: Narrow, b: Narrow, base: Base<T>, out: &mut [T]) -> Result<()> {
    let (m, k, n) = (a.dims[0].0, a.dims[1].0, b.dims[1].0);
    let [height, depth, width] = match (m <= THIN, n <= THIN) {
        (true, _) if b.is_row_major() => [m, RUNS, RUN],
        (true, _) => [m, RUN, RUNS],
        (_, true) if a.is_row_major() => [RUNS, RUN, n],
        (_, true) => [RUN, RUNS, n],
        _ => [SIDE; 3],
    };
    let (out, along, depth) = (Disjoint::new(out), n.div_ceil(width), even_size(k, depth));
    parallel::for_ranges(m.div_ceil(height) * along, (height.div_ceil(THIN) * width).saturating_mul(k), &|tiles| {
        let mut room = Workspace::<T>::new(height * depth + depth * width + height * width)?;
        let (left, room) = room.split_at_mut(height * depth);
        let (right, sums) = room.split_at_mut(depth * width);
        for tile in tiles {
            let (row, column) = (tile / along * height, tile % along * width);
            let (rows, columns) = (row..m.min(row + height), column..n.min(column + width));
            for terms in blocks(0..k, depth) {
                let base = match base {
                    _ if terms.start > 0 => Base::Output,
                    Base::Row(row) => Base::Row(&row[column..]),
                    _ => Base::Zero,
                };
                gemm(a.widened([&rows, &terms], left), b.widened([&terms, &columns], right), base, sums, width)?;
            }
            for (row, sums) in rows.zip(sums.chunks(width)) {
                // SAFETY: each tile is in one range, and tiles do not overlap.
                let line = unsafe { out.part(row * n + columns.start..row * n + columns.end) };
                for (to, &sum) in line.iter_mut().zip(sums) {
                    *to = if let Base::Output = base { *to + sum } else { sum };
                }
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use crate::{
        DType::{BFloat16, Float16, Float32},
        Result, Tensor,
    };

    /// Small whole numbers, whose sums are exact in any order, in each kind of layout.
    fn operands(rows: usize, columns: usize) -> Result<[Tensor; 3]> {
        let pairs = Tensor::arange(rows * columns * 2)?.mul(7919)?.remainder(9973)?.remainder(5)?.sub(2)?;
        let spaced =
            pairs.view([rows, columns, 2])?.to_dtype(if rows > 1 { Float16 } else { BFloat16 })?.select(2, 1)?;
        Ok([spaced.contiguous()?, spaced.t()?.contiguous()?.t()?, spaced])
    }

    #[test]
    fn blocks_add_up_to_the_product() -> Result<()> {
        for [m, k, n] in [[1, 1030, 19], [3, 19, 1030], [1030, 19, 2], [19, 1030, 1], [9, 259, 258], [258, 70, 9]] {
            for (a, b) in operands(m, k)?.into_iter().zip(operands(k, n)?.into_iter().cycle().skip(m % 2)) {
                let b = b.to_dtype(a.dtype())?;
                for bias in [Tensor::arange(n)?, Tensor::arange(m)?.unsqueeze(1)?] {
                    let bias = bias.to_dtype(a.dtype())?;
                    let wide = bias.to_dtype(Float32)?.addmm(a.float()?, b.float()?)?.to_dtype(a.dtype())?;
                    assert_eq!(bias.addmm(&a, &b)?.to_vec_blocking::<f32>()?, wide.to_vec_blocking::<f32>()?);
                }
            }
        }
        Ok(())
    }
}
