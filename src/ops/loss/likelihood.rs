//! Losses that are the negative logarithm of a likelihood, or a divergence between two.

use std::f64::consts::TAU;

use super::reduction::{same_shape, weighted};
use crate::ops::prelude::*;

/// Keeps the slope of `binary_cross_entropy` finite at 0 and 1.
const LEAST_VARIANCE: f64 = 1e-12;

choice! {
    /// What `kl_div` does with the divergences of its elements.
    pub enum KlDivReduction {
        /// It gives them all.
        None = "none",
        /// It gives their mean.
        Mean = "mean",
        /// It gives their sum.
        Sum = "sum",
        /// It divides their sum by the size of the first dimension, which gives the mean divergence of a batch.
        BatchMean = "batchmean",
    }
}

ops! {
    /// The cross entropy of probabilities with those in `target`. Logarithms stop at -100.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn binary_cross_entropy(
        input: Tensor, target: Tensor;
        weight: Option<Tensor>, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        same_shape(input, target, "target")?;
        let dtype = same_dtype([input, target]).and(float_dtype(input))?;
        let losses = widened(input)?.binary_cross_entropy_each(widened(target)?)?;
        require(&losses.eq(&losses)?.all()?, || error!(Value, "the input and the target must be in [0, 1]"))?;
        reduction.or_flags(size_average, reduce).apply(&weighted_within(losses, weight)?, dtype)
    }

    /// `binary_cross_entropy` of each element, or NaN if the input or the label is outside [0, 1].
    pub(crate) fn binary_cross_entropy_each(input: Tensor, label: Tensor) -> Tensor
    pointwise {
        map!(Common, |input, label| float: {
            let loss = (label - 1.0) * max(log1p(-input), -100.0) - label * max(log(input), -100.0);
            choose(ge(min(input, label), 0.0) && le(max(input, label), 1.0), loss, nan())
        })
    }
    backward BinaryCrossEntropyBackward0 {
        input: |grad, input, label| (grad * (&input - label))? / (1 - &input)?.mul(&input)?.clamp_min(LEAST_VARIANCE),
        label: |grad, input| -grad * input.logit()?,
    }

    /// `binary_cross_entropy` of `sigmoid(input)`, accurate for large logits. `pos_weight` scales the positive term.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn binary_cross_entropy_with_logits(
        input: Tensor, target: Tensor;
        weight: Option<Tensor>, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean",
        pos_weight: Option<Tensor>
    ) -> Tensor
    compute {
        same_shape(input, target, "target")?;
        let losses = weighted_within(logit_losses(input, target, pos_weight)?, weight)?;
        reduction.or_flags(size_average, reduce).apply(&losses, float_dtype(target)?)
    }

    /// The mean of `binary_cross_entropy_with_logits` over the classes in the last dimension.
    [at(Op::FUNCTIONAL)]
    pub fn multilabel_soft_margin_loss(
        input: Tensor, target: Tensor;
        weight: Option<Tensor>, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let losses = weighted(logit_losses(input, target, None)?, weight)?;
        let means = losses.mean_with(MeanOptions::new().dim(existing_dim(-1, input.dim())?))?;
        reduction.or_flags(size_average, reduce).apply(&means, common_dtype(&[input, target, weight.unwrap_or(input)]))
    }

    /// `target * (log(target) - input)`, where `input` holds log-probabilities, and with `log_target` so does `target`.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn kl_div(
        input: Tensor, target: Tensor;
        size_average: Option<bool>, reduce: Option<bool>, reduction: KlDivReduction = "mean", log_target: bool = false
    ) -> Tensor
    compute {
        float_dtype(input)?;
        float_dtype(target)?;
        let dtype = common_dtype(&[input, target]);
        let (target, batch) = (widened(target)?, input.shape().first().copied().unwrap_or(1));
        let losses = match log_target {
            true => (target.exp()? * (&target - input))?,
            false => (target.xlogy(&target)? - &target * input)?,
        };
        let (losses, reduction) = match reduction {
            KlDivReduction::None => (losses, Reduction::None),
            KlDivReduction::Mean => (losses, Reduction::Mean),
            KlDivReduction::Sum => (losses, Reduction::Sum),
            KlDivReduction::BatchMean => ((losses / batch)?, Reduction::Sum),
        };
        reduction.or_flags(size_average, reduce).apply(&losses, dtype)
    }

    /// The negative log-likelihood of counts under the Poisson rates in `input`, or with `log_input`, their logarithms.
    /// `full` adds Stirling's estimate of `log(target!)`.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn poisson_nll_loss(
        input: Tensor, target: Tensor;
        log_input: bool = true, full: bool = false, size_average: Option<bool>, eps: f64 = 1e-8, reduce: Option<bool>,
        reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let (rates, counts) = (widened(input)?, widened(target)?);
        let mut losses = match log_input {
            true => (rates.exp()? - &counts * &rates)?,
            false => (&rates - &counts * (&rates + eps)?.log())?,
        };
        if full {
            let (is_small, large) = (counts.le(1)?, counts.clamp_min(1)?);
            let stirling = ((&large + 0.5)? * large.log() - &large)?.add(0.5 * TAU.ln())?;
            losses = (losses + stirling.masked_fill(is_small, 0))?;
        }
        reduction.or_flags(size_average, reduce).apply(&losses, common_dtype(&[input, target]).or_float())
    }

    /// The negative log-likelihood of `target` under normal distributions with the means in `input` and the variances
    /// in `var`, which count as at least `eps`. `full` adds the constant term.
    [at(Op::FUNCTIONAL)]
    pub fn gaussian_nll_loss(
        input: Tensor, target: Tensor, var: Operand; full: bool = false, eps: f64 = 1e-6, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let var = checked_variances(var, input)?;
        let (dtype, floored) = (common_float(&[input, target, &var])?, widened(&var)?.at_least(eps)?);
        let doubled = (floored.log()? + (widened(input)? - target)?.square()? / floored)?;
        reduction.apply(&((if full { (doubled + TAU.ln())? } else { doubled }) * 0.5)?, dtype)
    }
}

/// [`weighted`], by weights that leave the shape as it is.
fn weighted_within(losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
    let weight = weight.map(|weight| weight.expand(losses.shape())).transpose()?;
    weighted(losses, weight.as_ref())
}

fn logit_losses(logits: &Tensor, target: &Tensor, positive_weight: Option<&Tensor>) -> Result<Tensor> {
    float_dtype(logits)?;
    let (logits, target) = (widened(logits)?, widened(target)?);
    let (negative, log_positive) = ((1 - &target)?, logits.logsigmoid()?);
    match positive_weight {
        None => negative * logits - log_positive,
        Some(_) => &negative * logits - (log_positive * (negative.clone() + weighted_within(target, positive_weight)))?,
    }
}

/// `var` in a shape that broadcasts to the input's. It may lack the last dimension, or have size 1 in one dimension.
fn checked_variances(var: TensorOrScalar, input: &Tensor) -> Result<Tensor> {
    let var = match var {
        TensorOrScalar::Tensor(var) => var.clone(),
        TensorOrScalar::Scalar(number) => Tensor::from_scalar(number, input.dtype().or_float())?,
    };
    require(&var.lt(0)?.any()?.logical_not()?, || error!(Value, "a variance cannot be negative"))?;
    let (given, shape) = (var.shape(), input.shape());
    if given.is_empty() {
        return Ok(var);
    }
    if shape.split_last().is_some_and(|(_, leading)| *given == *leading) {
        return var.unsqueeze(-1);
    }
    let differing: Dims = given.iter().zip(shape.iter()).filter(|(a, b)| a != b).map(|(&size, _)| size).collect();
    let fits = given.len() == shape.len() && matches!(*differing, [] | [1]);
    ensure!(fits, Shape, "variances of shape {given} do not fit an input of shape {shape}");
    Ok(var)
}
