//! Reads and writes of whole slices, at positions along one dimension.

use super::positions::{along, beside, check_index_dtype, scatter_into, spliced, take_slices};
use crate::{
    kernel::{Fold, Negatives},
    ops::prelude::*,
};

ops! {
    /// The slices along `dim` at the positions in the vector `index`.
    pub fn index_select(input: Tensor, dim: i64, index: Tensor) -> Tensor
    compute {
        let dim = check_vector(input, dim, index)?;
        match input.dim() {
            0 => take_slices(&input.view(1)?, 0, &index.view(input.shape())?, Negatives::Refuse),
            _ => take_slices(input, dim, &index.view(-1)?, Negatives::Refuse),
        }
    }
    backward IndexSelectBackward0 { input: |grad, index| input.zeros()?.index_add_(dim, index, grad) }

    /// Adds `alpha` times the slices of `source` to those along `dim` at `index`. Positions may repeat.
    pub fn index_add, index_add_(input: Tensor, dim: i64, index: Tensor, source: Tensor;; alpha: Scalar = 1) -> Tensor
    write {
        let index = index_for_each(input, dim, index, source)?;
        let alpha = Tensor::from_scalar(alpha, source.dtype().widened())?;
        let scaled = if alpha.window().scalar()?.to_f64() == 1.0 { source.clone() } else { source.mul(alpha)? };
        input.scatter_add_(dim, index, scaled.to_dtype(source.dtype())?).map(drop)
    }

    /// Replaces the slices along `dim` at `index` with those of `source`.
    pub fn index_copy, index_copy_(input: Tensor, dim: i64, index: Tensor, source: Tensor) -> Tensor
    write {
        let source = if source.dim() == 0 && input.dim() == 1 { &source.view(1)? } else { source };
        input.scatter_(dim, index_for_each(input, dim, index, source)?, source).map(drop)
    }

    /// Fills the slices along `dim` at `index` with `value`, a number or a 0-d tensor.
    pub fn index_fill, index_fill_(input: Tensor, dim: i64, index: Tensor, value: Operand) -> Tensor
    write {
        let dim = check_vector(input, dim, index)?;
        let value = input.new_empty(Dims::default())?.fill_(value)?;
        let target = if input.dim() == 0 { &input.view(1)? } else { input };
        if !value.requires_grad() {
            return target.put_slices_(dim, index, value, false).map(drop);
        }
        // A position that repeats must count once in the value's gradient.
        let filled = value.new_zeros(target.shape()[dim])?.index_fill_(0, index, 1)?.bool()?;
        target.masked_fill_(along(&filled, dim, &target.shape())?, value).map(drop)
    }

    /// The elements at the positions `index` of the flattened tensor, in the shape of `index`.
    pub fn take(input: Tensor, index: Tensor) -> Tensor
    compute { input.reshape(-1)?.pick_slices(0, index) }

    /// Writes, or with `accumulate` adds, `source` at the positions `index` of the flattened tensor.
    pub fn put, put_(input: Tensor, index: Tensor, source: Tensor; accumulate: bool = false) -> Tensor
    write {
        let (wanted, offered) = (index.numel(), source.numel());
        ensure!(wanted == offered, Shape, "the index has {wanted} elements, but the source has {offered}");
        let source = source.reshape(index.shape())?;
        write_reshaped(input, &[input.numel()], &|flat| flat.put_slices_(0, index, &source, accumulate))
    }

    /// The slices along `dim` at `positions`, which may count from the end, and whose dimensions replace `dim`.
    pub(crate) fn pick_slices(input: Tensor, dim: i64, positions: Tensor) -> Tensor
    compute { take_slices(input, dim as usize, positions, Negatives::Wrap) }
    backward IndexBackward0 { input: |grad, positions| input.zeros()?.put_slices_(dim, positions, grad, true) }

    /// Writes or adds `values`, which broadcast to it, to what `pick_slices` would read.
    pub(crate) fn put_slices_(input: Tensor, dim: i64, positions: Tensor, values: Tensor, accumulate: bool) -> Tensor
    write {
        check_index_dtype(positions)?;
        same_device([input, values])?;
        same_dtype([input, values])?;
        let (target, dim) = (input.window(), dim as usize);
        let index = along(&beside(positions, input)?, dim, target.shape())?.window();
        let source = values.expand(spliced(target.shape(), dim, &positions.shape()))?.reshape(index.shape())?;
        scatter_into(accumulate.then_some(Fold::Sum), &source.window(), dim, &index, Negatives::Wrap, &target)
    }
    backward IndexPutBackward0 {
        input: |grad, positions| match accumulate {
            true => Ok(grad),
            false => grad.deep_clone()?.put_slices_(dim, positions, grad.new_zeros(Dims::default())?, false),
        },
        values: |grad, positions| grad.pick_slices(dim, positions),
    }
}

/// Checks that `index` is a list of positions, and gives the dimension that they are along.
fn check_vector(input: &Tensor, dim: i64, index: &Tensor) -> Result<usize> {
    ensure!(index.dim() <= 1, Shape, "the index must be a vector, not of shape {}", index.shape());
    check_index_dtype(index)?;
    wrap_dim(dim, input.dim())
}

/// The vector `index`, which has a position for each slice of `source`, as an index with one for each element.
pub(super) fn index_for_each(input: &Tensor, dim: i64, index: &Tensor, source: &Tensor) -> Result<Tensor> {
    let (dim, shape, offered) = (check_vector(input, dim, index)?, input.shape(), source.shape());
    let wanted = if shape.is_empty() { Dims::filled(index.numel(), 1) } else { spliced(&shape, dim, &[index.numel()]) };
    ensure!(
        offered == wanted || (shape.is_empty() && offered.is_empty() && wanted == [1]),
        Shape,
        "{} positions along dimension {dim} of {shape} take a source of shape {wanted}, not {offered}",
        index.numel()
    );
    along(&beside(index, input)?, dim, &wanted)
}

/// Lets `write` see `target` under another shape: as a view if it can be, else as a copy that is then written back.
pub(super) fn write_reshaped(
    target: &Tensor,
    shape: &[usize],
    write: &dyn Fn(&Tensor) -> Result<Tensor>,
) -> Result<()> {
    if *target.shape() == *shape {
        return write(target).map(drop);
    }
    let written = write(&target.reshape(shape)?)?;
    if written.shares_storage(target) { Ok(()) } else { target.copy_(written.view(target.shape())?).map(drop) }
}
