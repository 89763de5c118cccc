//! Reads and writes at the positions that a tensor of the same rank holds.

use super::positions::{beside, check_index_dtype, counting, scatter_into, spliced};
use crate::{
    kernel::{Fold, Negatives},
    ops::prelude::*,
};

ops! {
    /// `out[i, j, k] = input[i, index[i, j, k], k]`, here for `dim` 1. Gradients are dense whatever `sparse_grad` is.
    pub fn gather(input: Tensor, dim: i64, index: Tensor;; sparse_grad: bool = false) -> Tensor
    compute {
        let _ = sparse_grad;
        let (source, dim, positions) = indexed(input, dim, index)?;
        let out = Window::empty(&index.shape(), source.dtype, source.device())?;
        if index.numel() > 0 {
            out.backend()?.gather(&source, dim, &positions, Negatives::Refuse, &at_least_1d(out.clone()))?;
        }
        Ok(out)
    }
    backward GatherBackward0 { input: |grad, index| input.zeros()?.scatter_add_(dim, index, grad) }

    /// `gather`, with `input` and `indices` broadcast together along the other dimensions, or without `dim`, flattened.
    pub fn take_along_dim(input: Tensor, indices: Tensor; dim: Option<i64>) -> Tensor
    compute {
        let Some(dim) = dim else { return input.reshape(-1)?.gather(0, indices.reshape(-1)?) };
        let (shape, wanted) = (input.shape(), indices.shape());
        ensure!(shape.len() == wanted.len(), Shape, "indices of shape {wanted} must have the rank of {shape}");
        let dim = existing_dim(dim, shape.len())?;
        let common = Dims::broadcast(&spliced(&shape, dim, &[1]), &spliced(&wanted, dim, &[1]))?;
        let from_start = counting(shape[dim], input.device())?.pick_slices(0, indices)?;
        let index = from_start.expand(spliced(&common, dim, &[wanted[dim]]))?;
        input.expand(spliced(&common, dim, &[shape[dim]]))?.gather(dim, index)
    }

    /// `input[i, index[i, j, k], k] = src[i, j, k]`, here for `dim` 1.
    pub fn scatter, scatter_(input: Tensor, dim: i64, index: Tensor, src: Tensor) -> Tensor
    write { scatter(None, input, dim, index, src) }
    backward ScatterBackward0 {
        input: |grad, index| grad.scatter_value(dim, index, 0),
        src: |grad, index| padded_to(src, &grad.gather(dim, index)?),
    }

    /// `input[i, index[i, j, k], k] = value`, here for `dim` 1.
    [named("scatter"), in_place_named("scatter_")]
    pub fn scatter_value, scatter_value_(input: Tensor, dim: i64, index: Tensor, value: Scalar) -> Tensor
    write { input.scatter_(dim, index, repeated(value, input, index)?).map(drop) }

    /// `input[i, index[i, j, k], k] += src[i, j, k]`, here for `dim` 1.
    [autocast(Autocast::Widest)]
    pub fn scatter_add, scatter_add_(input: Tensor, dim: i64, index: Tensor, src: Tensor) -> Tensor
    write { scatter(Some(Fold::Sum), input, dim, index, src) }
    backward ScatterAddBackward0 { input: |grad| grad, src: |grad, index| padded_to(src, &grad.gather(dim, index)?) }
}

fn at_least_1d(mut window: Window) -> Window {
    if window.layout.rank() == 0 {
        window.layout = window.layout.unsqueezed(0);
    }
    window
}

/// A source like `input` that has `value` for each element of `index`.
pub(super) fn repeated(value: Scalar, input: &Tensor, index: &Tensor) -> Result<Tensor> {
    input.new_full(Dims::default(), value)?.expand(index.shape())
}

/// The corner of `src` that `index` has a position for, in the shape of `index`.
pub(super) fn covered(src: &Tensor, index: &Tensor) -> Result<Tensor> {
    let shape = index.shape();
    if shape.contains(&0) {
        return src.new_empty(shape);
    }
    let corner: Vec<Index> = at_least_1d(index.window()).shape().iter().map(|&size| (..size).into()).collect();
    src.atleast_1d()?.get(corner)?.view(shape)
}

/// The gradient of a source, given that of what is [`covered`].
pub(super) fn padded_to(src: &Meta, corner: &Tensor) -> Result<Tensor> {
    if corner.numel() == src.layout().numel() {
        return corner.reshape(src.shape());
    }
    let zeros = src.zeros()?;
    covered(&zeros, corner)?.copy_(corner).map(|_| zeros)
}

/// Checks `index` against `input`, and gives both as the kernels take them, with `dim` between.
fn indexed(input: &Tensor, dim: i64, index: &Tensor) -> Result<(Window, usize, Window)> {
    let dim = wrap_dim(dim, input.dim())?;
    let (values, positions) = (at_least_1d(input.window()), at_least_1d(beside(index, input)?.window()));
    if index.numel() > 0 {
        check_index_dtype(index)?;
        let (shape, wanted) = (values.shape(), positions.shape());
        ensure!(
            shape.len() == wanted.len() && (0..shape.len()).all(|at| at == dim || wanted[at] <= shape[at]),
            Shape,
            "an index of shape {wanted} must have the rank of {shape}, and be no larger but along dimension {dim}"
        );
    }
    Ok((values, dim, positions))
}

pub(super) fn scatter(fold: Option<Fold>, input: &Tensor, dim: i64, index: &Tensor, src: &Tensor) -> Result<()> {
    same_device([input, src])?;
    same_dtype([input, src])?;
    let (target, dim, positions) = indexed(input, dim, index)?;
    if index.numel() == 0 {
        return Ok(());
    }
    let mut source = at_least_1d(src.window());
    let (offered, wanted) = (source.shape(), positions.shape());
    ensure!(
        offered.len() == wanted.len() && offered.iter().zip(wanted.iter()).all(|(offered, wanted)| wanted <= offered),
        Shape,
        "an index of shape {wanted} must have the rank of the source, {offered}, and be no larger"
    );
    source.layout.shape = wanted.clone();
    scatter_into(fold, &source, dim, &positions, Negatives::Refuse, &target)
}
