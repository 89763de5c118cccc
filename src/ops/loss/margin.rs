//! Losses that push scores or distances past a margin.

use crate::ops::prelude::*;

/// Keeps a cosine finite for a vector of zeros.
const LEAST_SQUARED_LENGTH: f64 = 1e-12;

ops! {
    /// `log(1 + exp(-target * input))`, for a `target` of 1 or -1.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn soft_margin_loss(
        input: Tensor, target: Tensor; size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let losses = (widened(input)? * target.expand(input.shape()))?.logsigmoid()?.neg()?;
        reduction.or_flags(size_average, reduce).apply(&losses, float_dtype(input)?)
    }

    /// The distance in `input` where `target` is 1, and how far it falls short of `margin` where `target` is -1.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn hinge_embedding_loss(
        input: Tensor, target: Tensor;
        margin: f64 = 1, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let distances = widened(input)?;
        let apart = (margin - &distances)?.clamp_min(0)?.masked_fill(target.eq(1)?, 0)?;
        let losses = (apart + distances.masked_fill(target.eq(-1)?, 0))?;
        reduction.or_flags(size_average, reduce).apply(&losses, input.dtype().or_float())
    }

    /// `max(margin - target * (input1 - input2), 0)`, for a `target` of 1 or -1.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn margin_ranking_loss(
        input1: Tensor, input2: Tensor, target: Tensor;
        margin: f64 = 0, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let (a, b, c) = (input1.shape(), input2.shape(), target.shape());
        ensure!(a.len() == b.len() && a.len() == c.len(), Shape, "the shapes {a}, {b} and {c} must have one rank");
        let losses = widened(&(-target * (input1 - input2)?)?)?.add(margin)?.clamp_min(0)?;
        reduction.or_flags(size_average, reduce).apply(&losses, common_dtype(&[input1, input2, target]).or_float())
    }

    /// 1 minus the cosine between two rows where `target` is 1, and the cosine's excess over `margin` where it is -1.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn cosine_embedding_loss(
        input1: Tensor, input2: Tensor, target: Tensor;
        margin: f64 = 0, size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        let (a, b, c) = (input1.shape(), input2.shape(), target.shape());
        let fits = c.len() <= 1 && a.len() == c.len() + 1 && b.len() == a.len();
        ensure!(
            fits,
            Shape,
            "it takes two vectors and a 0-d target, or two matrices and a vector, not {a}, {b} and {c}"
        );
        let dot = |a: &Tensor, b: &Tensor| (a * b)?.sum_with(SumOptions::new().dim(-1));
        let squared_length = |rows: &Tensor| dot(rows, rows)? + LEAST_SQUARED_LENGTH;
        let (x1, x2) = (widened(input1)?, widened(input2)?);
        let cosines = (dot(&x1, &x2)? / (squared_length(&x1)? * squared_length(&x2))?.sqrt())?;
        let apart = (&cosines - margin)?.clamp_min(0)?.masked_fill(target.ne(-1)?, 0)?;
        let losses = (apart + (1 - cosines)?.masked_fill(target.ne(1)?, 0))?;
        reduction.or_flags(size_average, reduce).apply(&losses, common_dtype(&[input1, input2]).or_float())
    }

    /// `max(d(anchor, positive) - d(anchor, negative) + margin, 0)`, where `d` is `pairwise_distance`. With `swap`,
    /// `d(positive, negative)` replaces the second distance where it is less.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn triplet_margin_loss(
        anchor: Tensor, positive: Tensor, negative: Tensor;
        margin: f64 = 1, p: f64 = 2, eps: f64 = 1e-6, swap: bool = false,
        size_average: Option<bool>, reduce: Option<bool>, reduction: Reduction = "mean"
    ) -> Tensor
    compute {
        ensure!(margin > 0.0, Value, "the margin must be positive, not {margin}");
        let (a, b, c) = (anchor.shape(), positive.shape(), negative.shape());
        ensure!(a.len() == b.len() && a.len() == c.len(), Shape, "the shapes {a}, {b} and {c} must have one rank");
        let distance =
            |from, to| Tensor::pairwise_distance_with(from, to, PairwiseDistanceOptions::new().p(p).eps(eps));
        let mut far = distance(anchor, negative)?;
        if swap {
            far = far.minimum(distance(positive, negative)?)?;
        }
        let losses = ((distance(anchor, positive)? + margin) - far)?.clamp_min(0)?;
        reduction.or_flags(size_average, reduce).apply(&losses, losses.dtype())
    }
}
