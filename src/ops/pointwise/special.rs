//! The logistic, error and gamma functions, and their kin.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use crate::ops::prelude::*;

ops! {
    /// The logistic function, `1 / (1 + exp(-input))`.
    [also(Op::FUNCTIONAL)]
    pub fn sigmoid, sigmoid_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: sigmoid(input)) }
    backward SigmoidBackward0 { input: |grad, result| grad.sigmoid_backward(result) }

    /// `input` times the slope of `sigmoid` where its value is `output`.
    pub(crate) fn sigmoid_backward(input: Tensor, output: Tensor) -> Tensor
    pointwise { map!(Common, |input, output| float: input * (1.0 - output) * output) }
    backward SigmoidBackwardBackward0 {
        input: |grad, output| grad.sigmoid_backward(output),
        output: |grad, input, output| grad * input * output.rsub_with(1, RsubOptions::new().alpha(2))?,
    }

    /// The inverse of `sigmoid`. With `eps`, the elements are first brought between `eps` and `1 - eps`.
    pub fn logit, logit_(input: Tensor; eps: Option<f64>) -> Tensor
    pointwise {
        let low = eps.filter(|&eps| eps >= 0.0).unwrap_or(f64::NEG_INFINITY);
        map!(Float, |input, low| float: {
            let p = choose(lt(input, low), low, min(input, 1.0 - low));
            log(quotient(p, 1.0 - p))
        })
    }
    backward LogitBackward0 {
        input: |grad, input| {
            let (low, outside) = eps.filter(|&eps| eps >= 0.0).map_or((0.0, f64::NAN), |eps| (eps, 0.0));
            let inside = input.ge(low)?.logical_and(input.le(1.0 - low)?)?;
            Tensor::r#where(inside, (grad / (&input * (1.0 - &input)))?, outside)
        },
    }

    /// `sin(π input) / (π input)`, and 1 at 0.
    pub fn sinc, sinc_(input: Tensor) -> Tensor
    pointwise {
        map!(Float, |input| float: {
            let angle = input * 3.141592653589793;
            choose(nonzero(input), quotient(sin(angle), angle), 1.0)
        })
    }
    backward SincBackward0 {
        input: |grad, input, result| (grad * ((&input * PI)?.cos() - result) / &input)?.masked_fill(input.eq(0)?, 0),
    }

    /// The error function.
    pub fn erf, erf_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: erf(input)) }
    backward ErfBackward0 { input: |grad, input| FRAC_2_SQRT_PI * input.square()?.neg()?.exp()? * grad }

    /// `1 - erf(input)`, accurate for large elements.
    pub fn erfc, erfc_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: erfc(input)) }
    backward ErfcBackward0 { input: |grad, input| -FRAC_2_SQRT_PI * input.square()?.neg()?.exp()? * grad }

    /// The inverse of `erf`.
    [autocast(Autocast::Float32)]
    pub fn erfinv, erfinv_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: erfinv(input)) }
    backward ErfinvBackward0 { input: |grad, result| result.square()?.exp()? / FRAC_2_SQRT_PI * grad }

    /// The logarithm of the gamma function's magnitude.
    pub fn lgamma, lgamma_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: lgamma(input)) }
    backward LgammaBackward0 { input: |grad, input| grad * input.digamma() }

    /// The derivative of `lgamma`.
    pub fn digamma, digamma_(input: Tensor) -> Tensor
    pointwise { map!(Float, |input| float: digamma(input)) }
    backward DigammaBackward0 { input: |grad, input| grad * input.digamma_derivative(1) }

    /// The first or second derivative of `digamma`.
    pub(crate) fn digamma_derivative(input: Tensor, order: i64) -> Tensor
    pointwise {
        match order {
            1 => map!(Float, |input| float: trigamma(input)),
            2 => map!(Float, |input| float: tetragamma(input)),
            _ => bail!(Unsupported, "digamma can be differentiated twice, not {order} times"),
        }
    }
    backward PolygammaBackward0 { input: |grad, input| grad * input.digamma_derivative(order + 1) }
}
