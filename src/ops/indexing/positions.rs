//! Tensors of positions: how they are checked, made, and handed to the gather and scatter kernels.

use crate::{
    kernel::{Fold, Negatives},
    ops::prelude::*,
};

pub(super) fn check_index_dtype(index: &Tensor) -> Result<()> {
    let dtype = index.dtype();
    ensure!(matches!(dtype, DType::Int64 | DType::Int32), DType, "an index must be int64 or int32, not {dtype}");
    Ok(())
}

/// An index for `input` on its device. A CPU index goes with any tensor, but a GPU one cannot come back.
pub(super) fn beside(index: &Tensor, input: &Tensor) -> Result<Tensor> {
    if index.device() != Device::Cpu {
        same_device([input, index])?;
    }
    index.to(input.device())
}

/// 0, 1, …, `count - 1`.
pub(in crate::ops) fn counting(count: usize, device: Device) -> Result<Tensor> {
    let positions = Window::empty(&[count], DType::Int64, device)?;
    positions.backend()?.iota(&positions).map(|()| Tensor::from_window(positions))
}

/// `shape` with `dim` replaced by the dimensions `inner`.
pub(in crate::ops) fn spliced(shape: &[usize], dim: usize, inner: &[usize]) -> Dims {
    shape[..dim].iter().chain(inner).chain(&shape[dim + 1..]).copied().collect()
}

/// `positions` as a vector along `dim`, repeated along the other dimensions of `shape` without copying.
pub(super) fn along(positions: &Tensor, dim: usize, shape: &[usize]) -> Result<Tensor> {
    let mut lone = Dims::filled(1, shape.len());
    lone[dim] = positions.numel();
    positions.reshape(&lone)?.expand(spliced(shape, dim, &[lone[dim]]))
}

/// The slices of `input` along `dim` at `positions`, whose dimensions take the place of `dim`.
pub(in crate::ops) fn take_slices(
    input: &Tensor,
    dim: usize,
    positions: &Tensor,
    negatives: Negatives,
) -> Result<Window> {
    check_index_dtype(positions)?;
    let source = input.window();
    let index = along(&beside(positions, input)?, dim, source.shape())?.window();
    let out = Window::empty(index.shape(), source.dtype, source.device())?;
    out.backend()?.gather(&source, dim, &index, negatives, &out)?;
    Ok(out.with_layout(Layout::contiguous(&spliced(source.shape(), dim, &positions.shape()))?))
}

/// Runs the scatter kernel, and folds 16-bit floats in `float32` so that they are rounded once.
pub(super) fn scatter_into(
    fold: Option<Fold>,
    source: &Window,
    dim: usize,
    index: &Window,
    negatives: Negatives,
    target: &Window,
) -> Result<()> {
    let (backend, wide) = (target.backend()?, target.dtype.widened());
    if fold.is_none() || wide == target.dtype {
        return backend.scatter(fold, source, dim, index, negatives, target);
    }
    let totals = target.copied(wide)?;
    backend.scatter(fold, &source.copied(wide)?, dim, index, negatives, &totals)?;
    backend.copy(&totals, target)
}
