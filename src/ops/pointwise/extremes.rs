//! The greater or the lesser of two elements, and bounds.

use super::formulas::clamped;
use crate::{dispatch::Term, ops::prelude::*};

ops! {
    /// The greater of each pair of elements. NaN wins.
    pub fn maximum(input: Tensor, other: Tensor) -> Tensor
    pointwise { greater_of(input, other) }
    backward MaximumBackward0 {
        input: |grad, input, other| share_unless_less(grad, &input, &other),
        other: |grad, input, other| share_unless_less(grad, &other, &input),
    }

    /// The lesser of each pair of elements. NaN wins.
    pub fn minimum(input: Tensor, other: Tensor) -> Tensor
    pointwise { lesser_of(input, other) }
    backward MinimumBackward0 {
        input: |grad, input, other| share_unless_less(grad, &other, &input),
        other: |grad, input, other| share_unless_less(grad, &input, &other),
    }

    /// The greater of each pair of elements. NaN loses.
    pub fn fmax(input: Tensor, other: Tensor) -> Tensor
    compute { Tensor::r#where(input.ge(other)?.logical_or(other.isnan()?)?, input, other) }

    /// The lesser of each pair of elements. NaN loses.
    pub fn fmin(input: Tensor, other: Tensor) -> Tensor
    compute { Tensor::r#where(input.le(other)?.logical_or(other.isnan()?)?, input, other) }

    /// The elements, raised to at least `min` and then lowered to at most `max`.
    pub fn clamp, clamp_(input: Tensor, min: Operand, max: Operand) -> Tensor
    pointwise { within_range(&[min, max], clamped(input, min, max)) }
    backward ClampBackward1 {
        input: |grad, input, min, max| Tensor::r#where(input.ge(min)?.logical_and(input.le(max)?)?, grad, 0),
        min: |grad, input, min, max| Tensor::r#where(input.lt(&min)?.logical_and(min.lt(max)?)?, grad, 0),
        max: |grad, input, min, max| Tensor::r#where(input.gt(&max)?.logical_or(max.lt(min)?)?, grad, 0),
    }

    /// The elements, raised to at least `min` or lowered to at most `max`.
    [named("clamp"), in_place_named("clamp_"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn clamp_either, clamp_either_(input: Tensor; min: Option<Operand>, max: Option<Operand>) -> Tensor
    compute { bounded(input, min, max) }

    /// Another name for `clamp`.
    [at(Op::TORCH | Op::METHOD)]
    pub(crate) fn clip, clip_(input: Tensor; min: Option<Operand>, max: Option<Operand>) -> Tensor
    compute { bounded(input, min, max) }

    /// The elements, raised to at least `min`.
    pub fn clamp_min, clamp_min_(input: Tensor, min: Operand) -> Tensor
    pointwise { within_range(&[min], greater_of(input, min)) }
    backward ClampMinBackward0 {
        input: |grad, input, min| Tensor::r#where(input.ge(min)?, grad, 0),
        min: |grad, input, min| Tensor::r#where(input.lt(min)?, grad, 0),
    }

    /// The elements, lowered to at most `max`.
    pub fn clamp_max, clamp_max_(input: Tensor, max: Operand) -> Tensor
    pointwise { within_range(&[max], lesser_of(input, max)) }
    backward ClampMaxBackward0 {
        input: |grad, input, max| Tensor::r#where(input.le(max)?, grad, 0),
        max: |grad, input, max| Tensor::r#where(input.gt(max)?, grad, 0),
    }
}

fn greater_of(a: &Tensor, b: impl Term) -> Result<Map> {
    map!(Common, |a, b| float: max(a, b), int: max(a, b))
}

fn lesser_of(a: &Tensor, b: impl Term) -> Result<Map> {
    map!(Common, |a, b| float: min(a, b), int: min(a, b))
}

/// `grad` where `a` is not less than `b`, and half of it where they tie.
fn share_unless_less(grad: Tensor, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Tensor::r#where(a.eq(b)?, (&grad * 0.5)?, grad)?.masked_fill(a.lt(b)?, 0)
}

fn bounded(input: &Tensor, min: Option<TensorOrScalar>, max: Option<TensorOrScalar>) -> Result<Tensor> {
    match (min, max) {
        (Some(min), Some(max)) => input.clamp(min, max),
        (Some(min), None) => input.clamp_min(min),
        (None, Some(max)) => input.clamp_max(max),
        (None, None) => bail!(Value, "it needs min or max, but neither was given"),
    }
}

/// The map, unless a bound is a number that its dtype cannot hold.
fn within_range(bounds: &[TensorOrScalar], map: Result<Map>) -> Result<Map> {
    let map = map?;
    for bound in bounds {
        if let TensorOrScalar::Scalar(number) = bound {
            number.check_fits(map.common_dtype())?;
        }
    }
    Ok(map)
}
