//! Batched matrix products of strided windows.

use super::{
    access::with_slices,
    axes::{Axes, Axis},
    copy::copy,
    gemm::{Base, Element, Lines, Matrix, gemm},
    number::{converted, fill_as},
    parallel,
};
use crate::{Result, tensor::Window};

/// Whether `bias` is one dense row, repeated.
fn is_one_row(bias: &Window) -> bool {
    let mut dims = bias.layout.dims().rev();
    dims.next().is_some_and(|(size, stride)| size == 1 || stride == 1)
        && dims.all(|(size, stride)| size == 1 || stride == 0)
}

pub(super) fn matmul<T: Element>(a: &Window, b: &Window, bias: Option<&Window>, out: &Window) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    let (a, b) = (converted(a, T::DTYPE)?, converted(b, T::DTYPE)?);
    let batch_rank = out.layout.rank() - 2;
    let line =
        |window: &Window, dim: usize| (window.shape()[batch_rank + dim], window.layout.strides[batch_rank + dim]);
    let ((mut m, mut row_stride), n) = (line(&a, 0), line(&b, 1).0);
    let mut batches =
        Axes::new((0..batch_rank).map(|dim| Axis {
            size: out.shape()[dim],
            strides: [out, &a, &b].map(|window| window.layout.strides[dim]),
        }));
    // Batches that share `b`, and whose rows step evenly, are one taller product.
    if let Axis { size, strides: [_, step, 0] } = batches.fastest()
        && (m == 1 || step == m * row_stride)
        && size > 1
    {
        batches.take(0);
        (m, row_stride) = (m * size, step / m);
    }
    let lines = |(count, stride)| Lines::Even { count, stride };
    let (k, shapes) = (line(&a, 1).0, [[(m, row_stride), line(&a, 1)], [line(&b, 0), line(&b, 1)]]);

    fill_as(T::DTYPE, out, &|out| {
        let row = bias.filter(|bias| is_one_row(bias)).map(|row| converted(row, T::DTYPE)).transpose()?;
        if let (Some(bias), None) = (bias, &row) {
            copy(bias, out)?;
        }
        with_slices::<T, T, 3>([Some(&a), Some(&b), row.as_deref()], out, |[a, b, row], out| {
            let base = match bias {
                None => Base::Zero,
                Some(_) if row.is_empty() => Base::Output,
                Some(_) => Base::Row(row),
            };
            parallel::for_rows(out, m * n, (m * n).saturating_mul(k / 8 + 1), &|batch, out| {
                let [_, at_a, at_b] = if k == 0 { [0; 3] } else { batches.offsets(batch) };
                let matrix = |data, [rows, columns]: [_; 2]| Matrix::new(data, lines(rows), lines(columns));
                gemm(matrix(&a[at_a..], shapes[0]), matrix(&b[at_b..], shapes[1]), base, out, n)
            })
        })
    })
}
