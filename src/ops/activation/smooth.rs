//! Activations that are made of exponentials.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::ops::prelude::*;

/// The constants with which `selu` keeps a mean of 0 and a variance of 1.
const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;
const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

choice! {
    /// How `gelu` computes the normal distribution function.
    pub enum Approximate {
        /// Exactly.
        None = "none",
        /// By a hyperbolic tangent, as GPT-2 does.
        Tanh = "tanh",
    }
}

ops! {
    /// `input * Φ(input)`, where `Φ` is the standard normal distribution function.
    [at(Op::FUNCTIONAL)]
    pub fn gelu(input: Tensor; approximate: Approximate = "none") -> Tensor
    pointwise {
        match approximate {
            Approximate::None => map!(Common, |input| float: 0.5 * input * (1.0 + erf(input * 0.7071067811865476))),
            Approximate::Tanh => {
                let (linear, cubic) = GELU_CUBIC;
                map!(Common, |input, linear, cubic| float: input * sigmoid(input * (linear + cubic * input * input)))
            }
        }
    }
    backward GeluBackward0 { input: |grad, input| grad.gelu_backward(input, approximate) }

    /// `input` times the slope of `gelu` at `x`.
    pub(crate) fn gelu_backward(input: Tensor, x: Tensor, approximate: Approximate) -> Tensor
    pointwise { times_gelu_slope(input, x, approximate) }
    backward GeluBackwardBackward0 {
        input: |grad, x| grad.gelu_backward(x, approximate),
        x: |grad, input, x| grad * input * gelu_curvature(&x, approximate)?,
    }

    /// `input * sigmoid(input)`, also known as swish.
    [at(Op::FUNCTIONAL)]
    pub fn silu, silu_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { map!(Common, |input| float: input * sigmoid(input)) }
    backward SiluBackward0 { input: |grad, input| grad.silu_backward(input) }

    /// `input` times the slope of `silu` at `x`.
    pub(crate) fn silu_backward(input: Tensor, x: Tensor) -> Tensor
    pointwise {
        map!(Common, |input, x| float: {
            let gate = sigmoid(x);
            input * gate * (1.0 + x * (1.0 - gate))
        })
    }
    backward SiluBackwardBackward0 {
        input: |grad, x| grad.silu_backward(x),
        x: |grad, input, x| grad * input * gated_curvature(&x, 1.0, 0.0)?,
    }

    /// `input * tanh(softplus(input))`.
    [at(Op::FUNCTIONAL)]
    pub fn mish, mish_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { map!(Common, |input| float: input * tanh(log1p(exp(input)))) }
    backward MishBackward0 {
        input: |grad, input| {
            let gate = input.softplus()?.tanh()?;
            grad * ((&input * input.sigmoid())?.tanh_backward(&gate)? + gate)
        },
    }

    /// `log(1 + exp(beta * input)) / beta`, and `input` itself where `beta * input` is above `threshold`.
    [at(Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn softplus(input: Tensor; beta: f64 = 1.0, threshold: f64 = 20.0) -> Tensor
    pointwise { softened(input, beta, threshold) }
    backward SoftplusBackward0 {
        input: |grad, input| {
            let scaled = (input * beta)?;
            grad * scaled.sigmoid()?.masked_fill(scaled.gt(threshold)?, 1)
        },
    }

    /// `log(sigmoid(input))`, accurate far from 0.
    [at(Op::FUNCTIONAL)]
    pub fn logsigmoid(input: Tensor) -> Tensor
    pointwise {
        // Below -40 it is `input` to the last bit of a `float64`.
        softened(input, -1.0, 40.0)
    }
    backward LogSigmoidBackward0 { input: |grad, input| grad * input.neg()?.sigmoid() }

    /// `input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere.
    [at(Op::FUNCTIONAL)]
    pub fn elu, elu_(input: Tensor; alpha: f64 = 1.0, inplace: bool = false) -> Tensor
    pointwise { Elu::plain(alpha).of(input) }
    backward EluBackward0 { input: |grad, input| grad * Elu::plain(alpha).slope(&input) }

    /// `input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn celu, celu_(input: Tensor; alpha: f64 = 1.0, inplace: bool = false) -> Tensor
    pointwise {
        ensure!(alpha != 0.0, Value, "alpha cannot be 0");
        Elu::continuous(alpha).of(input)
    }
    backward CeluBackward0 { input: |grad, input| grad * Elu::continuous(alpha).slope(&input) }

    /// `elu`, scaled so that it keeps a mean of 0 and a variance of 1.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn selu, selu_(input: Tensor; inplace: bool = false) -> Tensor
    pointwise { Elu::SCALED.of(input) }
    backward EluBackward0 { input: |grad, input| grad * Elu::SCALED.slope(&input) }

    /// `input / (1 + |input|)`.
    [at(Op::FUNCTIONAL)]
    pub fn softsign(input: Tensor) -> Tensor
    compute { input / (input.abs()? + 1) }

    /// `input - tanh(input)`.
    [at(Op::FUNCTIONAL)]
    pub fn tanhshrink(input: Tensor) -> Tensor
    compute { input - input.tanh() }

    /// The first half along `dim`, times the `sigmoid` of the second.
    [at(Op::FUNCTIONAL)]
    pub fn glu(input: Tensor; dim: i64 = -1) -> Tensor
    compute {
        float_dtype(input)?;
        let size = input.shape()[existing_dim(dim, input.dim())?];
        ensure!(size % 2 == 0, Shape, "dimension {dim} of {} cannot be halved", input.shape());
        let half = size / 2;
        input.narrow(dim, 0, half)? * input.narrow(dim, half, half)?.sigmoid()
    }
}

/// `(a, b)` such that the approximate `gelu` is `x * sigmoid(ax + bx³)`, since `1 + tanh(u)` is `2 * sigmoid(2u)`.
const GELU_CUBIC: (f64, f64) = (4.0 * NORMAL_PEAK, 4.0 * NORMAL_PEAK * 0.044715);

/// The standard normal density at 0.
const NORMAL_PEAK: f64 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// `grad` times the slope of `gelu` at `x`.
fn times_gelu_slope(grad: &Tensor, x: &Tensor, approximate: Approximate) -> Result<Map> {
    let (peak, (linear, cubic)) = (NORMAL_PEAK, GELU_CUBIC);
    match approximate {
        Approximate::None => map!(Common, |grad, x, peak| float: {
            grad * (0.5 + 0.5 * erf(x * 0.7071067811865476) + x * peak * exp(-0.5 * x * x))
        }),
        Approximate::Tanh => map!(Common, |grad, x, linear, cubic| float: {
            let bend = cubic * x * x;
            let gate = sigmoid(x * (linear + bend));
            grad * gate * (1.0 + x * (1.0 - gate) * (linear + 3.0 * bend))
        }),
    }
}

/// The second derivative of `gelu`.
fn gelu_curvature(x: &Tensor, approximate: Approximate) -> Result<Tensor> {
    if approximate == Approximate::Tanh {
        return gated_curvature(x, GELU_CUBIC.0, GELU_CUBIC.1);
    }
    let square = x.square()?;
    NORMAL_PEAK * (&square * -0.5)?.exp()? * (2.0 - square)?
}

/// The second derivative of `x * sigmoid(u)`, where `u` is `linear * x + cubic * x³`.
fn gated_curvature(x: &Tensor, linear: f64, cubic: f64) -> Result<Tensor> {
    let bend = (x.square()? * cubic)?;
    let (gate, rate) = ((x * (&bend + linear))?.sigmoid()?, ((&bend * 3)? + linear)?);
    let turn = (x * rate.square() * gate.rsub_with(1, RsubOptions::new().alpha(2))?)?;
    (turn + rate * 2 + (bend * 6)?)?.sigmoid_backward(gate)
}

/// The formula of `softplus`.
fn softened(x: &Tensor, beta: f64, threshold: f64) -> Result<Map> {
    map!(Common, |x, beta, threshold| float: choose(gt(x * beta, threshold), x, quotient(log1p(exp(x * beta)), beta)))
}

/// `scale * x` for a positive `x`, and otherwise `depth * (exp(rate * x) - 1)`.
struct Elu {
    scale: f64,
    depth: f64,
    rate: f64,
}

impl Elu {
    const SCALED: Self = Self { scale: SELU_SCALE, depth: SELU_SCALE * SELU_ALPHA, rate: 1.0 };

    fn plain(alpha: f64) -> Self {
        Self { scale: 1.0, depth: alpha, rate: 1.0 }
    }

    fn continuous(alpha: f64) -> Self {
        Self { scale: 1.0, depth: alpha, rate: 1.0 / alpha }
    }

    fn of(self, x: &Tensor) -> Result<Map> {
        let Self { scale, depth, rate } = self;
        map!(Common, |x, scale, depth, rate| float: choose(gt(x, 0.0), scale * x, depth * expm1(rate * x)))
    }

    /// The exponential is kept finite where it is not used, so that it puts no NaN in a second gradient.
    fn slope(self, x: &Tensor) -> Result<Tensor> {
        let decay = (x.clamp_max(0)? * self.rate)?.exp()?;
        (decay * (self.depth * self.rate))?.masked_fill(x.gt(0)?, self.scale)
    }
}
