//! Exponentials and logarithms.

use std::f64::consts::{LN_2, LN_10};

use crate::ops::prelude::*;

ops! {
    /// `e` to the power of the element.
    [autocast(Autocast::Float32)]
    pub fn exp, exp_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: exp(input)) }
    backward ExpBackward0 { input: |grad, result| grad * result }

    /// 2 to the power of the element.
    pub fn exp2, exp2_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: exp2(input)) }
    backward Exp2Backward0 { input: |grad, result| grad * (result * LN_2) }

    /// `exp(input) - 1`, accurate near 0.
    [autocast(Autocast::Float32)]
    pub fn expm1, expm1_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: expm1(input)) }
    backward Expm1Backward0 { input: |grad, result| grad * (result + 1) }

    /// `input * 2^other`.
    pub fn ldexp, ldexp_(input: Tensor, other: Tensor) -> Tensor
    pointwise { scaled_by_power(input, other) }
    backward LdexpBackward0 { input: |grad, other| grad.ldexp(other), other: |grad, result| grad * (result * LN_2) }

    /// The natural logarithm.
    [autocast(Autocast::Float32)]
    pub fn log, log_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: log(input)) }
    backward LogBackward0 { input: |grad, input| grad / input }

    /// The logarithm to base 2.
    [autocast(Autocast::Float32)]
    pub fn log2, log2_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: log2(input)) }
    backward Log2Backward0 { input: |grad, input| grad / (input * LN_2) }

    /// The logarithm to base 10.
    [autocast(Autocast::Float32)]
    pub fn log10, log10_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: log10(input)) }
    backward Log10Backward0 { input: |grad, input| grad / (input * LN_10) }

    /// `log(1 + input)`, accurate near 0.
    [autocast(Autocast::Float32)]
    pub fn log1p, log1p_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: log1p(input)) }
    backward Log1PBackward0 { input: |grad, input| grad / (input + 1) }

    /// `input * log(other)`, but 0 where `input` is 0 and `other` is not NaN.
    pub fn xlogy, xlogy_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Float, |input, other| float: choose(nonzero(input) || is_nan(other), input * log(other), 0.0)) }
    backward XlogyBackward0 {
        input: |grad, input, other| grad.xlogy(&other)?.masked_fill(input.eq(0)?.logical_and(other.le(0)?)?, 0),
        other: |grad, input, other| grad * input / other,
    }

    /// `log(exp(input) + exp(other))`, without overflow on the way.
    pub fn logaddexp(input: Tensor, other: Tensor) -> Tensor
    pointwise { log_of_sum(input, other, 1.0) }
    backward LogaddexpBackward0 {
        input: |grad, input, other| grad * (input - other)?.sigmoid(),
        other: |grad, input, other| grad * (other - input)?.sigmoid(),
    }

    /// `log2(2^input + 2^other)`, without overflow on the way.
    pub fn logaddexp2(input: Tensor, other: Tensor) -> Tensor
    pointwise { log_of_sum(input, other, LN_2) }
    backward Logaddexp2Backward0 {
        input: |grad, input, other| grad * (input - other)?.mul(LN_2)?.sigmoid(),
        other: |grad, input, other| grad * (other - input)?.mul(LN_2)?.sigmoid(),
    }
}

/// The power comes as two factors, since it may be out of range where the product is not.
fn scaled_by_power(x: &Tensor, exponent: &Tensor) -> Result<Map> {
    map!(Float, |x, exponent| float: {
        let first = min(max(trunc(exponent), -126.0), 127.0);
        x * exp2(first) * exp2(exponent - first)
    })
}

/// `unit` is the natural logarithm of the base.
fn log_of_sum(a: &Tensor, b: &Tensor, unit: f64) -> Result<Map> {
    map!(Common, |a, b, unit| float: {
        let larger = max(a, b);
        choose(is_finite(larger), larger + log1p(exp(-abs(a - b) * unit)) / unit, larger)
    })
}
