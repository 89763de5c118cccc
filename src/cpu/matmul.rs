//! Batched matrix products of strided windows.

use std::borrow::Cow;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    access::with_bytes,
    adapt::{converted, fill_as},
    axes::{Axes, Axis},
    convert::conversion,
    copy::copy,
    gemm::{Base, Element, Lines, Matrix, gemm},
    parallel,
    widening::{Narrow, widening_gemm},
};
use crate::{DType, Result, tensor::Window};

/// Matrices of 16-bit floats with up to this many elements stay in the cache when they are widened whole.
const SMALL: usize = 1 << 14;

fn is_large(matrices: &Window) -> bool {
    matrices.shape().iter().rev().take(2).product::<usize>() > SMALL
}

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
    let stays_narrow = a.dtype != T::DTYPE && (is_large(a) || is_large(b));
    let operand = |window| if stays_narrow { Ok(Cow::Borrowed(window)) } else { converted(window, T::DTYPE) };
    let (a, b) = (operand(a)?, operand(b)?);
    let dtype = a.dtype;
    let batch_rank = out.layout.rank() - 2;
    // The size and stride of a matrix's rows, for `dim` 0, or of its columns.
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
        // The product adds a bias of one row itself. Any other is first copied to the output.
        let row = bias.filter(|bias| is_one_row(bias)).map(|row| converted(row, T::DTYPE)).transpose()?;
        if let (Some(bias), None) = (bias, &row) {
            copy(bias, out)?;
        }
        with_bytes(&[Some(&a), Some(&b), row.as_deref()], &[out], &|[a, b, row], [out, _]| {
            let base = match bias {
                None => Base::Zero,
                Some(_) if row.is_empty() => Base::Output,
                Some(_) => Base::Row(cast_slice(row)),
            };
            parallel::for_rows(cast_slice_mut::<_, T>(out), m * n, (m * n).saturating_mul(k / 8 + 1), &|batch, out| {
                let [_, at_a, at_b] = if k == 0 { [0; 3] } else { batches.offsets(batch) };
                let (a, b) = (&a[at_a * dtype.itemsize()..], &b[at_b * dtype.itemsize()..]);
                if T::DTYPE == DType::Float32 && stays_narrow {
                    let matrix = |bytes, dims| Narrow { bytes, dims, widen: conversion(dtype, T::DTYPE) };
                    return widening_gemm(matrix(a, shapes[0]), matrix(b, shapes[1]), base, out);
                }
                let matrix =
                    |bytes, [rows, columns]: [_; 2]| Matrix::new(cast_slice(bytes), lines(rows), lines(columns));
                gemm(matrix(a, shapes[0]), matrix(b, shapes[1]), base, out, n)
            })
        })
    })
}
