//! The circular and hyperbolic functions, and their inverses.

use std::f64::consts::PI;

use crate::ops::prelude::*;

ops! {
    /// The sine.
    pub fn sin, sin_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: sin(input)) }
    backward SinBackward0 { input: |grad, input| grad * input.cos() }

    /// The cosine.
    pub fn cos, cos_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: cos(input)) }
    backward CosBackward0 { input: |grad, input| -grad * input.sin()? }

    /// The tangent.
    [autocast(Autocast::Float32)]
    pub fn tan, tan_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: tan(input)) }
    backward TanBackward0 { input: |grad, result| grad * (result.square()? + 1) }

    /// The inverse sine.
    [autocast(Autocast::Float32)]
    pub fn asin, asin_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: asin(input)) }
    backward AsinBackward0 { input: |grad, input| grad * (1.0 - input.square()?)?.rsqrt() }

    /// The inverse cosine.
    [autocast(Autocast::Float32)]
    pub fn acos, acos_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: acos(input)) }
    backward AcosBackward0 { input: |grad, input| -grad * (1.0 - input.square()?)?.rsqrt()? }

    /// The inverse tangent.
    pub fn atan, atan_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: atan(input)) }
    backward AtanBackward0 { input: |grad, input| grad / (input.square()? + 1) }

    /// The angle of the point whose y is `input` and whose x is `other`, from -π to π.
    pub fn atan2, atan2_(input: Tensor, other: Tensor) -> Tensor
    pointwise { map!(Float, |input, other| float: atan2(input, other)) }
    backward Atan2Backward0 {
        input: |grad, input, other| grad * over_squared_radius(&other, &input),
        other: |grad, input, other| -grad * over_squared_radius(&input, &other)?,
    }

    /// The hyperbolic sine.
    [autocast(Autocast::Float32)]
    pub fn sinh, sinh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: sinh(input)) }
    backward SinhBackward0 { input: |grad, input| grad * input.cosh() }

    /// The hyperbolic cosine.
    [autocast(Autocast::Float32)]
    pub fn cosh, cosh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: cosh(input)) }
    backward CoshBackward0 { input: |grad, input| grad * input.sinh() }

    /// The hyperbolic tangent.
    [also(Op::FUNCTIONAL)]
    pub fn tanh, tanh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: tanh(input)) }
    backward TanhBackward0 { input: |grad, result| grad.tanh_backward(result) }

    /// `input` times the slope of `tanh` where its value is `output`.
    pub(crate) fn tanh_backward(input: Tensor, output: Tensor) -> Tensor
    pointwise { map!(Common, |input, output| float: input * (1.0 - output * output)) }
    backward TanhBackwardBackward0 {
        input: |grad, output| grad.tanh_backward(output),
        output: |grad, input, output| -2.0 * grad * input * output,
    }

    /// The inverse hyperbolic sine.
    pub fn asinh, asinh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: asinh(input)) }
    backward AsinhBackward0 { input: |grad, input| grad * (input.square()? + 1)?.rsqrt() }

    /// The inverse hyperbolic cosine.
    pub fn acosh, acosh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: acosh(input)) }
    backward AcoshBackward0 { input: |grad, input| grad * (input.square()? - 1)?.rsqrt() }

    /// The inverse hyperbolic tangent.
    pub fn atanh, atanh_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: atanh(input)) }
    backward AtanhBackward0 { input: |grad, input| grad / (1.0 - input.square()?) }

    /// Degrees as radians.
    pub fn deg2rad, deg2rad_(input: Tensor) -> Tensor
    compute { input * (PI / 180.0) }

    /// Radians as degrees.
    pub fn rad2deg, rad2deg_(input: Tensor) -> Tensor
    compute { input * (180.0 / PI) }
}

/// `a / (a² + b²)`, and 0 at the origin.
fn over_squared_radius(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let squared = (a.square()? + b.square())?;
    a / squared.masked_fill(squared.eq(0)?, f64::INFINITY)
}
