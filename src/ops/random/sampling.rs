//! Draws whose probabilities are given.

use super::draw::Draw;
use crate::{
    kernel::{Distribution, Fold},
    ops::{prelude::*, reduction::scan},
};

ops! {
    /// 1 with the probability that each element gives, and otherwise 0.
    [named("bernoulli")]
    pub fn bernoulli_each(input: Tensor;; generator: Option<Generator>) -> Tensor
    compute { successes(&Draw::like(input, generator), TensorOrScalar::Tensor(input))?.type_as(input) }

    /// Overwrites each element with 1, with probability `p`, and otherwise with 0.
    [at(Op::METHOD)]
    pub fn bernoulli_(input: Tensor; p: Operand = 0.5; generator: Option<Generator>) -> Tensor
    write { input.copy_(successes(&Draw::like(input, generator), p)?).map(drop) }

    /// For each row of weights, `num_samples` indices, each drawn in proportion to its weight.
    pub fn multinomial(
        input: Tensor, num_samples: i64; replacement: bool = false; generator: Option<Generator>
    ) -> Tensor
    compute {
        let weights = checked_weights(input)?;
        let (count, choices) = (to_size(num_samples, "num_samples")?, weights.size(-1)?);
        ensure!(count > 0, Value, "num_samples cannot be 0");
        ensure!(replacement || count <= choices, Value, "cannot draw {count} of {choices} without replacement");
        let draw = Draw::like(&weights, generator);
        if replacement && count > 1 { with_replacement(&weights, count, draw) } else { race(&weights, count, &draw) }
    }
}

/// A `bool` tensor that is true with probability `p`.
pub(super) fn successes(draw: &Draw, p: TensorOrScalar) -> Result<Tensor> {
    match p {
        TensorOrScalar::Scalar(p) => check_probability(p.to_f64())?,
        TensorOrScalar::Tensor(p) => {
            float_dtype(p)?;
            require(&p.detach()?.clamp(0, 1)?.eq(p)?.all()?, || error!(Value, "probabilities must be from 0 to 1"))?;
        }
    }
    draw.raw(Distribution::Uniform)?.lt(p)
}

pub(super) fn check_probability(p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), Value, "p must be from 0 to 1, not {p}");
    Ok(())
}

/// The weights without history, in a dtype that is wide enough to sum them.
fn checked_weights(input: &Tensor) -> Result<Tensor> {
    float_dtype(input)?;
    let shape = input.shape();
    ensure!(
        matches!(*shape, [choices] | [_, choices] if choices > 0),
        Shape,
        "the weights must be a row or a matrix of rows, not {shape}"
    );
    let weights = widened(&input.detach()?)?;
    let totals = weights.masked_fill(weights.lt(0)?, f64::NAN)?.sum_with(SumOptions::new().dim(-1))?;
    require(&totals.gt(0)?.logical_and(totals.isfinite()?)?.all()?, || {
        error!(Value, "each row of weights must have a finite, positive sum, and no negative element")
    })?;
    Ok(weights)
}

/// Each choice arrives after an exponential time whose rate is its weight, and the first `count` to arrive are drawn.
fn race(weights: &Tensor, count: usize, draw: &Draw) -> Result<Tensor> {
    let speeds = (weights / draw.raw_exponential())?;
    match count {
        1 => speeds.argmax_with(ArgmaxOptions::new().dim(-1).keepdim(true)),
        _ => Ok(speeds.topk(count)?.1),
    }
}

/// Finds where uniform points fall among the running shares of the weights, of which the last is exactly 1.
fn with_replacement(weights: &Tensor, count: usize, mut draw: Draw) -> Result<Tensor> {
    // A parallel sum may round differently on either side of a weight of 0, which would give that a chance.
    let totals = scan(Fold::Max, &weights.cumsum(-1)?.masked_fill(weights.eq(0)?, 0)?, -1)?;
    let shares = (&totals / totals.narrow(-1, -1, 1))?;
    draw.shape[weights.dim() - 1] = count;
    Tensor::searchsorted_with(shares, draw.raw(Distribution::Uniform)?, SearchsortedOptions::new().right(true))
}
