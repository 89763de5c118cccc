//! Quotients, remainders and common divisors.

use super::formulas::{numeric, ratio};
use crate::ops::prelude::*;

choice! {
    /// How a quotient is made whole.
    pub enum RoundingMode {
        /// Towards zero, as in C.
        Trunc = "trunc",
        /// Downwards, as in Python.
        Floor = "floor",
    }
}

ops! {
    /// `input / other`. Integers give `float32`, unless the quotient is rounded.
    pub fn div, div_(input: Operand, other: Operand;; rounding_mode: Option<RoundingMode>) -> Tensor
    pointwise {
        match rounding_mode {
            None => ratio(input, other),
            Some(RoundingMode::Trunc) => dividing(other, truncated_quotient(input, other)),
            Some(RoundingMode::Floor) => dividing(other, floored_quotient(input, other)),
        }
    }
    backward DivBackward0 {
        input: |grad, other| if rounding_mode.is_some() { grad.zeros_like() } else { grad / other },
        other: |grad, input, other| match rounding_mode {
            Some(_) => grad.zeros_like(),
            None => -grad * (input / &other / &other)?,
        },
    }

    /// `input / other`, rounded down.
    pub fn floor_divide, floor_divide_(input: Operand, other: Operand) -> Tensor
    pointwise { dividing(other, floored_quotient(input, other)) }
    backward FloorDivideBackward0 { input: |grad| grad.zeros_like(), other: |grad| grad.zeros_like() }

    /// `1 / input`.
    [autocast(Autocast::Float32)]
    pub fn reciprocal, reciprocal_(input: Tensor) -> Tensor
    pointwise { ratio(1.0, input) }
    backward ReciprocalBackward0 { input: |grad, result| -grad * result.square()? }

    /// What is left of `input` after dividing by `other`, with the sign of `input`, as in C.
    pub fn fmod, fmod_(input: Tensor, other: Operand) -> Tensor
    pointwise { dividing(other, map!(Common, |input, other| float: fmod(input, other), int: rem(input, other))) }
    backward FmodBackward0 {
        input: |grad| grad,
        other: |grad, input, other| {
            -grad * input.div_with(other, DivOptions::new().rounding_mode(RoundingMode::Trunc))?
        },
    }

    /// What is left of `input` after dividing by `other`, with the sign of `other`, as in Python.
    pub fn remainder, remainder_(input: Operand, other: Operand) -> Tensor
    pointwise { dividing(other, floored_remainder(input, other)) }
    backward RemainderBackward0 { input: |grad| grad, other: |grad, input, other| -grad * input.floor_divide(other)? }

    /// The greatest common divisor of integers.
    pub fn gcd, gcd_(input: Tensor, other: Tensor) -> Tensor
    pointwise { numeric(map!(Common, |input, other| int: gcd(input, other))) }

    /// The least common multiple of integers.
    pub fn lcm, lcm_(input: Tensor, other: Tensor) -> Tensor
    pointwise { numeric(map!(Common, |input, other| int: abs(mul(div(input, gcd(input, other)), other)))) }
}

/// The map, unless it divides integers by 0. As with CUDA, a divisor on the GPU is not looked at.
fn dividing(divisor: TensorOrScalar, map: Result<Map>) -> Result<Map> {
    let map = numeric(map)?;
    let dtype = map.common_dtype();
    if dtype.is_floating_point() {
        return Ok(map);
    }
    let divisor = match divisor {
        TensorOrScalar::Tensor(tensor) if tensor.device() != Device::Cpu => return Ok(map),
        TensorOrScalar::Tensor(tensor) => tensor.window().packed(dtype)?,
        TensorOrScalar::Scalar(number) => Tensor::from_scalar(number, dtype)?.window(),
    };
    let has_zero = divisor.with_packed_bytes(DType::Bool, |is_nonzero| is_nonzero.contains(&0))?;
    ensure!(!has_zero, Value, "{dtype} cannot be divided by zero");
    Ok(map)
}

fn truncated_quotient(a: TensorOrScalar, b: TensorOrScalar) -> Result<Map> {
    let truncated =
        |a: TensorOrScalar, b: TensorOrScalar| map!(Common, |a, b| float: trunc(quotient(a, b)), int: div(a, b));
    let map = truncated(a, b)?;
    let dtype = map.common_dtype();
    if dtype == dtype.widened() || b.tensor().is_none_or(|divisor| divisor.numel() == 1) {
        return Ok(map);
    }
    // PyTorch rounds a quotient of 16-bit tensors to their dtype first, which may make it whole.
    truncated(TensorOrScalar::Tensor(&ratio(a, b)?.evaluate()?), TensorOrScalar::Scalar(1.into()))
}

/// Floats go by way of the exact remainder, since `floor(a / b)` is 1 too large when the quotient rounds up to a whole.
fn floored_quotient(a: TensorOrScalar, b: TensorOrScalar) -> Result<Map> {
    map!(Common, |a, b|
        float: {
            let rest = fmod(a, b);
            let whole = round(quotient(a - rest, b)) - truth(nonzero(rest) && lt(rest, 0.0) != lt(b, 0.0));
            let rough = quotient(a, b);
            choose(nonzero(b), copysign(whole, rough), rough)
        },
        int: sub(div(a, b), truth(nonzero(rem(a, b)) && lt(xor(a, b), int(0))))
    )
}

fn floored_remainder(a: TensorOrScalar, b: TensorOrScalar) -> Result<Map> {
    map!(Common, |a, b|
        float: {
            let rest = fmod(a, b);
            choose(nonzero(rest) && lt(rest, 0.0) != lt(b, 0.0), rest + b, rest)
        },
        int: {
            let rest = rem(a, b);
            choose(nonzero(rest) && lt(xor(a, b), int(0)), add(rest, b), rest)
        }
    )
}
