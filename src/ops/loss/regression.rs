//! Losses that grow with the difference between input and target.

use super::reduction::{same_shape, weighted};
use crate::ops::prelude::*;

ops! {
    /// The squared difference. With `weight`, the mean is the weighted one.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn mse_loss(
        input: Tensor, target: Tensor;
        size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean", weight: Option<Tensor>
    ) -> Tensor
    compute {
        let reduction = reduction.or_flags(size_average, reduce);
        match weight {
            None => input.squared_error(target, reduction),
            Some(_) => by_weight(difference(input, target)?.square()?, input, target, weight, reduction),
        }
    }

    /// `mse_loss` without weights.
    pub(crate) fn squared_error(input: Tensor, other: Tensor, reduction: Reduction) -> Tensor
    compute {
        let dtype = common_float(&[input, other])?;
        let squares =
            map!(Common, |input, other| float: (input - other) * (input - other))?.evaluate_as(dtype.widened())?;
        reduction.apply(&squares, dtype)
    }
    backward MseLossBackward0 {
        input: |grad, input, other| squared_error_gradient(&grad, &input, &other, reduction),
        other: |grad, input, other| squared_error_gradient(&grad, &other, &input, reduction),
    }

    /// The absolute difference. With `weight`, the mean is the weighted one.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn l1_loss(
        input: Tensor, target: Tensor;
        size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean", weight: Option<Tensor>
    ) -> Tensor
    compute {
        let reduction = reduction.or_flags(size_average, reduce);
        by_weight(difference(input, target)?.abs()?, input, target, weight, reduction)
    }

    /// `huber_loss` divided by `beta`, so that its slope is that of `l1_loss` beyond `beta`.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn smooth_l1_loss(
        input: Tensor, target: Tensor;
        size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean", beta: f64 = 1
    ) -> Tensor
    compute {
        ensure!(beta >= 0.0, Value, "beta cannot be negative, but is {beta}");
        let gaps = difference(input, target)?;
        let losses = if beta == 0.0 { gaps.abs()? } else { (huber(&gaps, beta)? / beta)? };
        reduction.or_flags(size_average, reduce).apply(&losses, common_float(&[input, target])?)
    }

    /// Half the squared difference up to `delta`, and a straight line beyond.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn huber_loss(
        input: Tensor, target: Tensor; reduction: Reduction = "mean", delta: f64 = 1, weight: Option<Tensor>
    ) -> Tensor
    compute {
        ensure!(delta > 0.0, Value, "delta must be positive, not {delta}");
        weight.map_or(Ok(()), |weight| same_shape(input, weight, "weight"))?;
        let losses = weighted(huber(&difference(input, target)?, delta)?, weight)?;
        reduction.apply(&losses, common_float(&[input, target, weight.unwrap_or(input)])?)
    }
}

/// `input - target`, in `float32` for the 16-bit floats.
fn difference(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    if input.is_floating_point() { widened(input)? - target } else { input - target }
}

fn squared_error_gradient(grad: &Tensor, of: &Tensor, other: &Tensor, reduction: Reduction) -> Result<Tensor> {
    let gaps = difference(of, other)?;
    let count = if reduction == Reduction::Mean { gaps.numel().max(1) } else { 1 };
    widened(grad)? * (2.0 / count as f64) * gaps
}

fn huber(gaps: &Tensor, delta: f64) -> Result<Tensor> {
    let slopes = gaps.clamp(-delta, delta)?;
    gaps.sub_with(&slopes, SubOptions::new().alpha(0.5))? * slopes
}

/// Reduces the losses of `input` and `target`, where a mean divides by the sum of the weights.
fn by_weight(
    losses: Tensor,
    input: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    reduction: Reduction,
) -> Result<Tensor> {
    let dtype = common_dtype(&[input, target, weight.unwrap_or(input)]);
    let Some(weight) = weight else { return reduction.apply(&losses, dtype) };
    same_shape(input, weight, "weight")?;
    match reduction {
        Reduction::Mean => ((losses * weight)?.sum()? / widened(weight)?.sum())?.to_dtype(dtype.or_float()),
        _ => reduction.apply(&(losses * weight)?, dtype),
    }
}
