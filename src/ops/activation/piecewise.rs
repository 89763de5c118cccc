//! Activations that are made of straight or parabolic pieces.

use crate::ops::{
    pointwise::formulas::{clamped, numeric},
    prelude::*,
};

ops! {
    /// `max(input, 0)`.
    [also(Op::FUNCTIONAL)]
    pub fn relu, relu_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { numeric(map!(Common, |input| float: max(input, 0.0), int: max(input, int(0)))) }
    backward ReluBackward0 { input: |grad, result| grad.where_above(result, 0, 0) }

    /// `input` where it is above `threshold`, and `value` elsewhere.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn threshold, threshold_(input: Tensor, threshold: Scalar, value: Scalar; inplace: bool = false) -> Tensor
    pointwise {
        [threshold, value].into_iter().try_for_each(|number| number.check_fits(input.dtype()))?;
        numeric(thresholded(input, input, threshold, value))
    }
    backward ThresholdBackward0 { input: |grad, input| grad.where_above(input, threshold, 0) }

    /// `input` where `gate` is above `threshold` or is NaN, and `value` elsewhere.
    pub(crate) fn where_above(input: Tensor, gate: Tensor, threshold: Scalar, value: Scalar) -> Tensor
    pointwise { thresholded(input, gate, threshold, value) }
    backward ThresholdBackwardBackward0 {
        input: |grad, gate| grad.where_above(gate, threshold, 0),
        gate: |grad| grad.zeros_like(),
    }

    /// `input` where it is positive, and `negative_slope * input` elsewhere.
    [at(Op::FUNCTIONAL)]
    pub fn leaky_relu, leaky_relu_(input: Tensor; negative_slope: f64 = 0.01, inplace: bool = false) -> Tensor
    pointwise { leaked(input, input, TensorOrScalar::Scalar(negative_slope.into())) }
    backward LeakyReluBackward0 { input: |grad, input| grad.leak(input, negative_slope) }

    /// `leaky_relu` with a learnt slope: one in all, or one for each channel, which is dimension 1.
    [also(Op::FUNCTIONAL), autocast(Autocast::Lower)]
    pub fn prelu(input: Tensor, weight: Tensor) -> Tensor
    compute { input.leak(input.detach()?, slopes_by_channel(input, weight)?) }

    /// `input` where `gate` is positive, and `slope * input` elsewhere.
    pub(crate) fn leak(input: Tensor, gate: Tensor, slope: Operand) -> Tensor
    pointwise { leaked(input, gate, slope) }
    backward PreluKernelBackward0 {
        input: |grad, gate, slope| grad.leak(gate, slope),
        gate: |grad| grad.zeros_like(),
        slope: |grad, input, gate| (grad * input)?.masked_fill(gate.gt(0)?, 0),
    }

    /// The elements, brought between `min_val` and `max_val`.
    [at(Op::FUNCTIONAL)]
    pub fn hardtanh, hardtanh_(input: Tensor; min_val: f64 = -1.0, max_val: f64 = 1.0, inplace: bool = false) -> Tensor
    pointwise {
        ensure!(min_val <= max_val, Value, "min_val {min_val} cannot be greater than max_val {max_val}");
        ensure!(input.dtype() != DType::UInt8 || min_val > -1.0, Value, "min_val cannot be {min_val} for uint8");
        [min_val, max_val].into_iter().try_for_each(|bound| Scalar::Float(bound.trunc()).check_fits(input.dtype()))?;
        numeric(clamped(input, min_val, max_val))
    }
    backward HardtanhBackward0 { input: |grad, input| grad.where_between(input, min_val, max_val) }

    /// The elements, brought between 0 and 6.
    [at(Op::FUNCTIONAL)]
    pub fn relu6, relu6_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { numeric(clamped(input, 0, 6)) }
    backward HardtanhBackward0 { input: |grad, input| grad.where_between(input, 0, 6) }

    /// `input` where `gate` lies strictly between `low` and `high`, and 0 elsewhere.
    pub(crate) fn where_between(input: Tensor, gate: Tensor, low: f64, high: f64) -> Tensor
    pointwise { map!(Common, |input, gate, low, high| float: choose(gt(gate, low) && lt(gate, high), input, 0.0)) }
    backward HardtanhBackwardBackward0 {
        input: |grad, gate| grad.where_between(gate, low, high),
        gate: |grad| grad.zeros_like(),
    }

    /// `relu6(input + 3) / 6`.
    [at(Op::FUNCTIONAL)]
    pub fn hardsigmoid, hardsigmoid_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { map!(Common, |input| float: quotient(min(max(input + 3.0, 0.0), 6.0), 6.0)) }
    backward HardsigmoidBackward0 { input: |grad, input| grad.where_between(input, -3, 3)? / 6 }

    /// `input * hardsigmoid(input)`.
    [at(Op::FUNCTIONAL)]
    pub fn hardswish, hardswish_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { map!(Common, |input| float: input * min(max(input + 3.0, 0.0), 6.0) / 6.0) }
    backward HardswishBackward0 {
        input: |grad, input| {
            let slope = ((&input / 3)? + 0.5)?.masked_fill(input.ge(3)?, 1)?;
            (grad * slope)?.where_above(input, -3, 0)
        },
    }

    /// 0 where the magnitude is at most `lambd`, and `input` elsewhere.
    [also(Op::FUNCTIONAL)]
    pub fn hardshrink(input: Tensor; lambd: f64 = 0.5) -> Tensor
    compute { input.masked_fill(near_zero(input, lambd)?, 0) }

    /// The elements, moved towards 0 by `lambd` but not past it.
    [at(Op::FUNCTIONAL)]
    pub fn softshrink(input: Tensor; lambd: f64 = 0.5) -> Tensor
    compute {
        let largest = input.dtype().largest_float();
        ensure!((0.0..=largest).contains(&lambd), Value, "lambd must be from 0 to {largest:e}, not {lambd}");
        let vanishes = near_zero(input, lambd)?;
        input.sub_with(input.detach()?.sign()?, SubOptions::new().alpha(lambd))?.masked_fill(vanishes, 0)
    }
}

fn thresholded(x: &Tensor, gate: &Tensor, threshold: Scalar, value: Scalar) -> Result<Map> {
    map!(Common, |x, gate, threshold, value|
        float: choose(le(gate, threshold), value, x),
        int: choose(le(gate, threshold), value, x)
    )
}

fn leaked(x: &Tensor, gate: &Tensor, slope: TensorOrScalar) -> Result<Map> {
    float_dtype(x)?;
    map!(Common, |x, gate, slope| float: choose(gt(gate, 0.0), x, x * slope))
}

/// `weight` in a shape that broadcasts along dimension 1 of `input`.
fn slopes_by_channel(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    same_dtype([input, weight])?;
    let (shape, count) = (input.shape(), weight.numel());
    ensure!(
        weight.dim() <= 1 && (count == 1 || shape.get(1) == Some(&count)),
        Shape,
        "the weight must hold one slope, or one for each channel of {shape}, but its shape is {}",
        weight.shape()
    );
    weight.reshape((0..shape.len()).map(|dim| if dim == 1 { count } else { 1 }).collect::<Dims>())
}

fn near_zero(input: &Tensor, radius: f64) -> Result<Tensor> {
    float_dtype(input)?;
    input.detach()?.abs()?.le(radius)
}
