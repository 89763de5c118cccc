//! Views of a part of a tensor.

use crate::ops::prelude::*;

ops! {
    /// The slice at `index` along `dim`, without that dimension.
    pub fn select(input: Tensor, dim: i64, index: i64) -> Tensor
    view {
        let layout = input.layout();
        let dim = existing_dim(dim, layout.rank())?;
        let index = wrap_index(index, layout.shape[dim], dim)?;
        Ok(layout.selected(dim, index))
    }
    backward SelectBackward0 { input: |grad| placed(&grad, input, |zeros| zeros.select(dim, index)) }

    /// Python's `start:end:step` along `dim`.
    pub(crate) fn slice(input: Tensor, dim: i64, start: Option<i64>, end: Option<i64>, step: i64) -> Tensor
    view {
        let layout = input.layout();
        let dim = existing_dim(dim, layout.rank())?;
        ensure!(step > 0, Value, "a slice's step must be positive, not {step}");
        let size = layout.shape[dim] as i64;
        let clamp = |bound: i64| (if bound < 0 { bound + size } else { bound }).clamp(0, size) as usize;
        let (start, end) = (start.map_or(0, clamp), clamp(end.unwrap_or(size)));
        // A step past the end takes one element however long it is, so it is cut to fit a 32-bit `usize`.
        let step = step.min(i32::MAX.into()).max(step.min(size)) as usize;
        let mut layout = layout.narrowed(dim, start, end.saturating_sub(start).div_ceil(step));
        // It can overflow only where there is one element at most, and then any stride will do.
        layout.strides[dim] = layout.strides[dim].checked_mul(step).unwrap_or(1);
        Ok(layout)
    }
    backward SliceBackward0 { input: |grad| placed(&grad, input, |zeros| zeros.slice(dim, start, end, step)) }

    /// `length` slices along `dim`, from `start`.
    pub fn narrow(input: Tensor, dim: i64, start: i64, length: i64) -> Tensor
    compute {
        let size = input.shape()[existing_dim(dim, input.dim())?] as i64;
        ensure!((-size..=size).contains(&start), Index, "the start {start} is out of range for a size of {size}");
        let start = if start < 0 { start + size } else { start };
        let fits = (0..=size - start).contains(&length);
        ensure!(fits, Index, "a length of {length} from {start} does not fit in {size}");
        input.slice(dim, start, start + length, 1)
    }

    /// `narrow` from a position that a 0-d tensor holds.
    [named("narrow")]
    pub fn narrow_at(input: Tensor, dim: i64, start: Tensor, length: i64) -> Tensor
    compute {
        let is_position = start.dim() == 0 && !start.is_floating_point() && start.dtype() != DType::Bool;
        ensure!(is_position, Value, "the start must be one integer, not {} of shape {}", start.dtype(), start.shape());
        input.narrow(dim, start.values_now::<i64>()?[0], length)
    }

    /// The diagonal of `dim1` and `dim2`, as the last dimension. A positive `offset` is above the main diagonal.
    pub fn diagonal(input: Tensor; offset: i64 = 0, dim1: i64 = 0, dim2: i64 = 1) -> Tensor
    view {
        let mut layout = input.layout();
        let dims = wrap_dims(&[dim1, dim2], layout.rank())?;
        let (rows, columns) = (dims[0], dims[1]);
        let (shifted, other) = if offset >= 0 { (columns, rows) } else { (rows, columns) };
        let shift = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
        let length = layout.shape[shifted].saturating_sub(shift).min(layout.shape[other]);
        let stride = layout.strides[rows].saturating_add(layout.strides[columns]);
        if length > 0 {
            layout = layout.narrowed(shifted, shift, length);
        }
        layout = layout.selected(rows.max(columns), 0).selected(rows.min(columns), 0);
        layout.shape.push(length);
        layout.strides.push(stride);
        Ok(layout)
    }
    backward DiagonalBackward0 {
        input: |grad| {
            let options = DiagonalOptions::new().offset(offset).dim1(dim1).dim2(dim2);
            placed(&grad, input, |zeros| zeros.diagonal_with(options))
        },
    }
}

/// Zeros like `input`, with `grad` in the part that `view` picks.
fn placed(grad: &Tensor, input: &Meta, view: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let zeros = input.zeros()?;
    view(&zeros)?.copy_(grad).map(|_| zeros)
}
