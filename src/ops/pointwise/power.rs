//! Powers and roots.

use super::formulas::{numeric, product, ratio, triple_product, unchanged};
use crate::ops::prelude::*;

ops! {
    /// `input` to the power of `exponent`.
    [autocast(Autocast::Float32)]
    pub fn pow, pow_(input: Tensor, exponent: Operand) -> Tensor
    pointwise {
        match exponent {
            TensorOrScalar::Scalar(number) => fixed_power(input, number),
            TensorOrScalar::Tensor(_) => power(TensorOrScalar::Tensor(input), exponent),
        }
    }
    backward PowBackward0 {
        input: |grad, input, exponent| base_gradient(grad, &input, &exponent),
        exponent: |grad, input, exponent, result| exponent_gradient(grad, &input, &exponent, &result),
    }

    /// The number `base` to the power of each element of `exponent`.
    [named("pow"), autocast(Autocast::Float32)]
    pub fn scalar_pow(base: Scalar, exponent: Tensor) -> Tensor
    pointwise { power(TensorOrScalar::Scalar(base), TensorOrScalar::Tensor(exponent)) }
    backward PowBackward2 {
        exponent: |grad, base, exponent, result| exponent_gradient(grad, &base, &exponent, &result),
    }

    /// `input * input`.
    [autocast(Autocast::Float32)]
    pub fn square, square_(input: Tensor) -> Tensor
    pointwise { fixed_power(input, Scalar::Int(2)) }
    backward PowBackward0 { input: |grad, input| grad * (input * 2) }

    /// The square root.
    pub fn sqrt, sqrt_(input: Tensor) -> Tensor
    pointwise { square_root(input) }
    backward SqrtBackward0 { input: |grad, result| grad / (result * 2) }

    /// `1 / sqrt(input)`.
    [autocast(Autocast::Float32)]
    pub fn rsqrt, rsqrt_(input: Tensor) -> Tensor
    pointwise { reciprocal_root(input) }
    backward RsqrtBackward0 { input: |grad, result| -0.5 * grad * result.pow(3)? }

    /// `sqrt(input² + other²)`, without overflow on the way.
    pub fn hypot, hypot_(input: Tensor, other: Tensor) -> Tensor
    pointwise { map!(Common, |input, other| float: hypot(input, other)) }
    backward HypotBackward0 {
        input: |grad, input, result| grad * (input / result),
        other: |grad, other, result| grad * (other / result),
    }
}

fn power(base: TensorOrScalar, exponent: TensorOrScalar) -> Result<Map> {
    numeric(map!(Common, |base, exponent| float: pow(base, exponent), int: pow(base, exponent)))
}

/// The exponents that models use take no logarithm.
fn fixed_power(base: &Tensor, exponent: Scalar) -> Result<Map> {
    match (base.is_floating_point(), exponent.to_f64()) {
        (true, 1.0) => unchanged(base),
        (true, 2.0) => product(base, base),
        (true, 3.0) => triple_product(base, base, base),
        (true, -1.0) => ratio(1.0, base),
        (_, 0.5) => square_root(base),
        (_, -0.5) => reciprocal_root(base),
        (false, ..0.0) if matches!(exponent, Scalar::Int(_)) => {
            bail!(Value, "{} cannot be raised to the negative integer power {exponent}", base.dtype())
        }
        _ => power(TensorOrScalar::Tensor(base), TensorOrScalar::Scalar(exponent)),
    }
}

fn square_root(x: &Tensor) -> Result<Map> {
    map!(Float, |x| float: sqrt(x))
}

fn reciprocal_root(x: &Tensor) -> Result<Map> {
    map!(Float, |x| float: quotient(1.0, sqrt(x)))
}

/// An exponent of 0 makes the power constant, even at a base of 0.
fn base_gradient(grad: Tensor, base: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    if exponent.dim() > 0 || exponent.device() != Device::Cpu || exponent.requires_grad() {
        let lowered = (exponent.to_dtype(grad.dtype())? - 1)?;
        return (grad * (exponent * base.pow(lowered)))?.masked_fill(exponent.eq(0)?, 0);
    }
    match exponent.window().scalar()?.to_f64() {
        0.0 => grad.zeros_like(),
        2.0 => grad * (base * 2),
        exponent => grad * (base.pow(exponent - 1.0)? * exponent),
    }
}

/// The powers of 0 do not change with a positive exponent, though its logarithm is infinite.
fn exponent_gradient(grad: Tensor, base: &Tensor, exponent: &Tensor, power: &Tensor) -> Result<Tensor> {
    let is_flat = base.eq(0)?.logical_and(exponent.ge(0)?)?;
    grad * (power * base.to_dtype(power.dtype())?.log())?.masked_fill(is_flat, 0)
}
