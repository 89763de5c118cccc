//! Running sums, products and extremes.

use super::{extreme::picked_gradient, reduced::total_dtype};
use crate::{kernel::Fold, ops::prelude::*};

ops! {
    /// The running sum along `dim`. Integers add up in `int64`.
    [autocast(Autocast::Float32)]
    pub fn cumsum, cumsum_(input: Tensor, dim: i64;; dtype: Option<DType>) -> Tensor
    compute { scan(Fold::Sum, &input.to_dtype(total_dtype(input, dtype))?, dim) }
    backward CumsumBackward0 { input: |grad| grad.flip(dim)?.cumsum(dim)?.flip(dim) }

    /// The running product along `dim`. Integers multiply in `int64`.
    [autocast(Autocast::Float32)]
    pub fn cumprod, cumprod_(input: Tensor, dim: i64;; dtype: Option<DType>) -> Tensor
    compute { scan(Fold::Product, &input.to_dtype(total_dtype(input, dtype))?, dim) }
    backward CumprodBackward0 {
        input: |grad, input, result| {
            let Some(dim) = long_dim(&input, dim)? else { return IntoGradients::into_gradients(grad) };
            products_before(&result, dim)? * carried_back(&grad, &input.slice(dim, 1, None, 1)?, dim)
        },
    }

    /// The greatest value so far along `dim`, and its last index.
    pub fn cummax(input: Tensor, dim: i64) -> (values, indices)
    compute { running_extreme(Fold::Max, input, dim) }
    backward CummaxBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// The least value so far along `dim`, and its last index.
    pub fn cummin(input: Tensor, dim: i64) -> (values, indices)
    compute { running_extreme(Fold::Min, input, dim) }
    backward CumminBackward0 { input: |grad, indices| picked_gradient(&grad, input, dim, &indices) }

    /// `log(cumsum(exp(input)))` along `dim`, without overflow.
    pub fn logcumsumexp(input: Tensor, dim: i64) -> Tensor
    compute {
        let dtype = float_dtype(input)?;
        let Some(dim) = long_dim(input, dim)? else { return Ok(input.clone()) };
        let totals = Tensor::from_window(input.window().copied(dtype.widened())?);
        for reach in doublings(input.shape()[dim]) {
            let later = totals.slice(dim, reach, None, 1)?;
            later.copy_(later.logaddexp(totals.slice(dim, 0, -reach, 1)?)?)?;
        }
        totals.to_dtype(dtype)
    }
    backward LogcumsumexpBackward0 {
        input: |grad, input, result| {
            let Some(dim) = long_dim(&input, dim)? else { return IntoGradients::into_gradients(grad) };
            let result = widened(&result)?;
            let decays = (result.slice(dim, 0, -1, 1)? - result.slice(dim, 1, None, 1))?.exp()?;
            (input - result)?.exp()? * carried_back(&grad, &decays, dim)
        },
    }
}

/// The inclusive running fold, which is not differentiable.
pub(in crate::ops) fn scan(fold: Fold, input: &Tensor, dim: i64) -> Result<Tensor> {
    let dim = wrap_dim(dim, input.dim())?;
    let out = Window::empty(&input.shape(), input.dtype(), input.device())?;
    out.backend()?.scan(fold, &input.window(), dim, &out)?;
    Ok(Tensor::from_window(out))
}

/// 0, 1, 2, … along `dim`, in a shape that broadcasts to that of `like`.
pub(in crate::ops) fn positions(like: &Tensor, dim: i64) -> Result<Tensor> {
    let dim = wrap_dim(dim, like.dim())?;
    let shape: Dims = like.shape().iter().enumerate().map(|(at, &size)| if at == dim { size } else { 1 }).collect();
    let positions = Window::empty(&shape, DType::Int64, like.device())?;
    positions.backend()?.iota(&positions)?;
    Ok(Tensor::from_window(positions))
}

fn running_extreme(fold: Fold, input: &Tensor, dim: i64) -> Result<(Tensor, Tensor)> {
    let values = scan(fold, input, dim)?;
    let leads = input.eq(&values)?.logical_or(input.isnan()?)?;
    Ok((values, scan(Fold::Max, &(leads * positions(input, dim))?, dim)?))
}

/// `dim`, unless there is at most one element along it, so that a scan changes nothing.
fn long_dim(input: &Tensor, dim: i64) -> Result<Option<usize>> {
    let dim = wrap_dim(dim, input.dim())?;
    Ok(input.shape().get(dim).is_some_and(|&size| size > 1).then_some(dim))
}

/// 1, 2, 4, … below `size`.
fn doublings(size: usize) -> impl Iterator<Item = i64> {
    (0..size.next_power_of_two().ilog2()).map(|bit| 1 << bit)
}

/// Turns running products into those that stop just short of each element.
pub(super) fn products_before(products: &Tensor, dim: usize) -> Result<Tensor> {
    let (first, rest) = (products.slice(dim, 0, 1, 1)?.ones_like()?, products.slice(dim, 0, -1, 1)?);
    Tensor::cat_with([first, rest], CatOptions::new().dim(dim))
}

/// Solves `out[i] = terms[i] + factors[i] * out[i + 1]` along `dim`, in a logarithmic number of steps and without
/// dividing. There is one factor fewer than there are terms.
fn carried_back(terms: &Tensor, factors: &Tensor, dim: usize) -> Result<Tensor> {
    let (mut sums, mut factors) = (widened(terms)?, widened(factors)?);
    // Each sum holds the next `reach` terms, and each factor leads that far.
    for reach in doublings(terms.shape()[dim]) {
        let (early, late) = (|of: &Tensor| of.slice(dim, 0, -reach, 1), |of: &Tensor| of.slice(dim, reach, None, 1));
        let extended = early(&sums)?.addcmul(&factors, late(&sums)?)?;
        sums = Tensor::cat_with([extended, sums.slice(dim, -reach, None, 1)?], CatOptions::new().dim(dim))?;
        factors = (early(&factors)? * late(&factors))?;
    }
    Ok(sums)
}
