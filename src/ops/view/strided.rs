//! Views whose elements may share memory.

use crate::{autograd::as_strided_backward, ops::prelude::*};

ops! {
    /// A view of the tensor's storage with any size and strides. The offset counts elements from the storage's start.
    pub fn as_strided, as_strided_(input: Tensor, size: Ints, stride: Ints; storage_offset: Option<i64>) -> Tensor
    view {
        let window = input.window();
        let layout = layout_of(size, stride, storage_offset, &window.layout)?;
        let available = window.storage.bytes / window.dtype.itemsize();
        ensure!(
            layout.fits_in(available),
            Index,
            "size {size:?}, strides {stride:?} and offset {} reach past a storage of {available} elements",
            layout.offset
        );
        Ok(layout)
    }
    backward AsStridedBackward0 {
        input: |grad| {
            as_strided_backward(&grad, input.layout(), &layout_of(size, stride, storage_offset, input.layout())?)
        },
    }

    /// Every run of `size` along `dimension`, `step` apart. The runs lie along a new last dimension.
    [at(Op::METHOD)]
    pub fn unfold(input: Tensor, dimension: i64, size: i64, step: i64) -> Tensor
    view { unfolded(input.layout(), dimension, size, step) }
    backward UnfoldBackward0 {
        input: |grad| {
            let plain = Layout::contiguous(input.shape())?;
            as_strided_backward(&grad, &plain, &unfolded(plain.clone(), dimension, size, step)?)
        },
    }

    /// The same window, as a view.
    pub(crate) fn whole_view(input: Tensor) -> Tensor
    view { Ok(input.layout()) }
    backward AliasBackward0 { input: |grad| grad }
}

fn layout_of(size: &[i64], stride: &[i64], offset: Option<i64>, input: &Layout) -> Result<Layout> {
    ensure!(size.len() == stride.len(), Shape, "the size {size:?} and the strides {stride:?} differ in length");
    let shape = to_shape(size)?;
    Layout::check_shape(&shape)?;
    let strides = stride.iter().map(|&stride| to_size(stride, "a stride")).collect::<Result<_>>()?;
    Ok(Layout { shape, strides, offset: offset.map_or(Ok(input.offset), |offset| to_size(offset, "the offset"))? })
}

fn unfolded(mut layout: Layout, dim: i64, size: i64, step: i64) -> Result<Layout> {
    let (dim, size) = (wrap_dim(dim, layout.rank())?, to_size(size, "the size of a run")?);
    let (length, stride) = layout.dims().nth(dim).unwrap_or((1, 1));
    ensure!(size <= length, Shape, "a run of {size} is longer than dimension {dim} of {}", layout.shape);
    ensure!(step > 0, Value, "the step must be positive, not {step}");
    if layout.rank() > 0 {
        let step = to_size(step, "the step")?;
        (layout.shape[dim], layout.strides[dim]) = ((length - size) / step + 1, stride.checked_mul(step).unwrap_or(1));
    }
    layout.shape.push(size);
    layout.strides.push(stride);
    Layout::check_shape(&layout.shape).map(|()| layout)
}
