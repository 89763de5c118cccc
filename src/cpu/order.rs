//! Kernels that go along one dimension in order: the place of an extreme, running folds, and sorting.

use super::{
    access::with_slices,
    allocator::try_with_capacity,
    fold::{fold_block, identity},
    number::Number,
    parallel,
};
use crate::{
    DType, Result,
    kernel::{Extreme, Fold},
    tensor::Window,
};

/// The size of `dim`, and the number of elements in each of its steps. A 0-d window has one dimension of size 1.
fn around(window: &Window, dim: usize) -> (usize, usize) {
    (window.shape().get(dim).copied().unwrap_or(1), window.shape().iter().skip(dim + 1).product())
}

/// Whether `value` takes the lead from an earlier `best`.
fn beats<T: Number>(extreme: Extreme, value: T, best: T) -> bool {
    let further = if extreme == Extreme::Max { value > best } else { value < best };
    further || (value.is_nan() && !best.is_nan())
}

/// Finds the best block at vector speed, and searches only that one.
fn first_extreme<T: Number>(extreme: Extreme, values: &[T]) -> usize {
    const BLOCK: usize = 256;
    let fold = if extreme == Extreme::Max { Fold::Max } else { Fold::Min };
    let (mut start, mut best) = (0, values[0]);
    for (index, block) in values.chunks(BLOCK).enumerate() {
        let value = fold_block(fold, block);
        if beats(extreme, value, best) {
            (start, best) = (index * BLOCK, value);
        }
    }
    start + values[start..].iter().take_while(|&&value| beats(extreme, best, value)).count()
}

pub(super) fn arg_reduce<T: Number>(extreme: Extreme, input: &Window, dim: usize, indices: &Window) -> Result<()> {
    /// The extremes that are sought side by side, where `dim` is not the last.
    const COLUMNS: usize = 64;
    let (size, inner) = around(input, dim);
    with_slices::<T, i64, 1>([Some(&input.packed(T::DTYPE)?)], indices, |[values], indices| {
        parallel::for_rows(indices, inner, size * inner, &|outer, indices| {
            let values = &values[outer * size * inner..][..size * inner];
            if inner == 1 {
                indices[0] = first_extreme(extreme, values) as i64;
                return Ok(());
            }
            parallel::for_rows(indices, COLUMNS, size * COLUMNS, &|group, indices| {
                let mut bests = [if extreme == Extreme::Max { T::LEAST } else { T::GREATEST }; COLUMNS];
                indices.fill(0);
                for (step, row) in values.chunks(inner).enumerate() {
                    for ((index, best), &value) in indices.iter_mut().zip(&mut bests).zip(&row[group * COLUMNS..]) {
                        if beats(extreme, value, *best) {
                            (*index, *best) = (step as i64, value);
                        }
                    }
                }
                Ok(())
            })
        })
    })
}

/// Floats run in `f64`, as in PyTorch, since a running sum cannot be pairwise.
pub(super) fn scan(fold: Fold, input: &Window, dim: usize, out: &Window) -> Result<()> {
    let (size, inner) = around(input, dim);
    let wide = input.copied(if input.dtype.is_floating_point() { DType::Float64 } else { DType::Int64 })?;
    match wide.dtype {
        DType::Float64 => scan_in_place::<f64>(fold, size, inner, &wide)?,
        _ => scan_in_place::<i64>(fold, size, inner, &wide)?,
    }
    super::copy::copy(&wide, out)
}

fn scan_in_place<T: Number>(fold: Fold, size: usize, inner: usize, window: &Window) -> Result<()> {
    with_slices::<T, T, 0>([], window, |[], values| {
        parallel::for_rows(values, size * inner, size * inner, &|_, values| {
            with_fold!(fold, combine => match inner {
                1 => _ = values.iter_mut().fold(identity(fold), |total, value| {
                    *value = combine(total, *value);
                    *value
                }),
                _ => (inner..values.len()).for_each(|at| values[at] = combine(values[at - inner], values[at])),
            });
            Ok(())
        })
    })
}

/// An integer that orders as the float does, with -0 at 0 and every NaN on top.
fn float_key(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    match value {
        _ if value.is_nan() => i64::MAX,
        ..0.0 => -magnitude,
        _ => magnitude,
    }
}

pub(super) fn argsort(input: &Window, descending: bool, indices: &Window) -> Result<()> {
    let float = input.dtype.is_floating_point();
    let size = input.shape().last().copied().unwrap_or(1);
    let wide = input.packed(if float { DType::Float64 } else { DType::Int64 })?;
    with_slices::<i64, i64, 1>([Some(&wide)], indices, |[values], indices| {
        parallel::for_rows(indices, size, size.saturating_mul(32), &|row, indices| {
            // Each key has its index below it, so no two are equal and any sort is stable.
            let mut keys: Vec<i128> = try_with_capacity(size)?;
            keys.extend(values[row * size..][..size].iter().zip(0..).map(|(&bits, index)| {
                let key = if float { float_key(f64::from_bits(bits as u64)) } else { bits };
                i128::from(if descending { !key } else { key }) << 64 | index
            }));
            keys.sort_unstable();
            indices.iter_mut().zip(keys).for_each(|(index, key)| *index = key as i64);
            Ok(())
        })
    })
}
