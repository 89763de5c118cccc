//! The greatest and least values, and their places. NaN counts as both.

use super::reduced::Reduced;
use crate::{
    kernel::{Extreme, Fold},
    ops::prelude::*,
};

ops! {
    /// The greatest value along `dim`, or of all elements. Ties share the gradient.
    pub fn amax(input: Tensor; dim: Option<Ints>, keepdim: bool = false) -> Tensor
    compute { extreme(Fold::Max, input, dim, keepdim) }
    backward AmaxBackward0 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, dim) }

    /// The least value along `dim`, or of all elements. Ties share the gradient.
    pub fn amin(input: Tensor; dim: Option<Ints>, keepdim: bool = false) -> Tensor
    compute { extreme(Fold::Min, input, dim, keepdim) }
    backward AminBackward0 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, dim) }

    /// The least and the greatest value along `dim`, or of all elements.
    pub fn aminmax(input: Tensor;; dim: Option<i64>, keepdim: bool = false) -> (min, max)
    compute {
        let least = input.amin_with(AminOptions::new().dim(dim.as_slice()).keepdim(keepdim))?;
        Ok((least, input.amax_with(AmaxOptions::new().dim(dim.as_slice()).keepdim(keepdim))?))
    }

    /// The greatest of all elements.
    pub fn max(input: Tensor) -> Tensor
    compute { extreme(Fold::Max, input, None, false) }
    backward MaxBackward1 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, None) }

    /// The greatest value along `dim`, and its first index.
    [named("max")]
    pub fn max_dim(input: Tensor, dim: i64; keepdim: bool = false) -> (values, indices)
    compute { pick(input, dim, keepdim, |reduced| place(Extreme::Max, input, reduced)) }
    backward MaxBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// Another name for `maximum`.
    [named("max"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn max_with_other(input: Tensor, other: Tensor) -> Tensor
    compute { input.maximum(other) }

    /// The least of all elements.
    pub fn min(input: Tensor) -> Tensor
    compute { extreme(Fold::Min, input, None, false) }
    backward MinBackward1 { input: |grad, input, result| shared_among_ties(&grad, &input, &result, None) }

    /// The least value along `dim`, and its first index.
    [named("min")]
    pub fn min_dim(input: Tensor, dim: i64; keepdim: bool = false) -> (values, indices)
    compute { pick(input, dim, keepdim, |reduced| place(Extreme::Min, input, reduced)) }
    backward MinBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// Another name for `minimum`.
    [named("min"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn min_with_other(input: Tensor, other: Tensor) -> Tensor
    compute { input.minimum(other) }

    /// The first index of the greatest value along `dim`, or among all elements in row-major order.
    pub fn argmax(input: Tensor; dim: Option<i64>, keepdim: bool = false) -> Tensor
    compute { arg_extreme(Extreme::Max, input, dim, keepdim) }

    /// The first index of the least value along `dim`, or among all elements in row-major order.
    pub fn argmin(input: Tensor; dim: Option<i64>, keepdim: bool = false) -> Tensor
    compute { arg_extreme(Extreme::Min, input, dim, keepdim) }
}

fn extreme(fold: Fold, input: &Tensor, dim: Option<&[i64]>, keepdim: bool) -> Result<Tensor> {
    Reduced::new(&input.shape(), dim, keepdim)?.nonempty()?.fold(fold, input, input.dtype(), 1.0)
}

fn place(extreme: Extreme, input: &Tensor, reduced: &Reduced) -> Result<Tensor> {
    let indices = Window::empty(&reduced.kept_shape(), DType::Int64, input.device())?;
    indices.backend()?.arg_reduce(extreme, &input.window(), reduced.dim(), &indices)?;
    Ok(Tensor::from_window(indices))
}

fn arg_extreme(extreme: Extreme, input: &Tensor, dim: Option<i64>, keepdim: bool) -> Result<Tensor> {
    check_not_bool(input.dtype())?;
    let reduced = Reduced::new(&input.shape(), Some(dim.as_slice()), keepdim)?.nonempty()?;
    let indices = match dim {
        Some(_) => place(extreme, input, &reduced)?,
        None => {
            let flat = input.detach()?.flatten()?;
            place(extreme, &flat, &Reduced::along(&flat.shape(), 0, true)?)?
        }
    };
    Ok(Tensor::from_window(indices.window().with_layout(Layout::contiguous(&reduced.result_shape())?)))
}

/// One value of each line along `dim`, and its index. `choose` gives the indices, with size 1 along `dim`.
pub(in crate::ops) fn pick(
    input: &Tensor,
    dim: i64,
    keepdim: bool,
    choose: impl FnOnce(&Reduced) -> Result<Tensor>,
) -> Result<(Tensor, Tensor)> {
    let reduced = Reduced::along(&input.shape(), dim, keepdim)?.nonempty()?;
    let indices = choose(&reduced)?.contiguous()?;
    Ok((reduced.finish(&input.gather(dim, &indices)?)?, reduced.finish(&indices)?))
}

/// The gradient of values that were taken from `indices` along `dim`, a dimension that both may have lost.
pub(in crate::ops) fn picked_gradient(grad: &Tensor, input: &Meta, dim: i64, indices: &Tensor) -> Result<Tensor> {
    let restored =
        |picked: &Tensor| if picked.dim() < input.dim() { picked.unsqueeze(dim) } else { Ok(picked.clone()) };
    input.zeros()?.scatter_add_(dim, restored(indices)?, restored(grad)?)
}

/// The gradient of a `result` that is one of the values along `dim`, in equal shares for all that equal it.
pub(in crate::ops) fn shared_among_ties(
    grad: &Tensor,
    input: &Tensor,
    result: &Tensor,
    dim: Option<&[i64]>,
) -> Result<Tensor> {
    let reduced = Reduced::new(&input.shape(), dim, true)?;
    let result = reduced.kept(result)?;
    let ties = map!(Predicate, |input, result| float: truth(eq(input, result) || (is_nan(input) && is_nan(result))))?
        .evaluate()?;
    reduced.kept(grad)? / reduced.kept_sum(&ties)? * ties
}
