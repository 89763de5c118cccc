//! The statistics and the derivative that all normalisations share. Both are kept in `float32` at least.

use crate::{is_grad_enabled, ops::prelude::*};

ops! {
    /// `(input - mean) * scale` and `scale`, which is `1 / sqrt(variance + eps)`, over `dims`.
    /// Unless `centered`, the mean is taken to be 0.
    pub(crate) fn standardize(input: Tensor, dims: Ints, centered: bool, eps: f64) -> (normal, scale)
    compute {
        let (mean, variance) = moments(input, dims, centered)?;
        let scale = inverse_deviation(&variance, eps)?;
        Ok((standardized(input, &mean, &scale)?, scale))
    }
    backward StandardizeBackward0 {
        input: |grads: Vec<Tensor>, normal, scale| {
            let count = normal.numel() as f64 / scale.numel() as f64;
            let through_scale = (&grads[1] * &scale * &scale)?.div(count)?.mul(&normal)?;
            input_gradient(&grads[0], &normal, &scale, dims, centered)? - through_scale
        },
    }
}

pub(super) fn average(values: &Tensor, dims: &[i64]) -> Result<Tensor> {
    let sum = values.sum_with(SumOptions::new().dim(dims).keepdim(true).dtype(values.dtype().widened()))?;
    &sum / (values.numel() as f64 / sum.numel() as f64)
}

/// The mean and the biased variance, with `dims` kept. No gradient may be recorded through them.
pub(super) fn moments(input: &Tensor, dims: &[i64], centered: bool) -> Result<(Tensor, Tensor)> {
    let wide = input.dtype().widened();
    let mean = if centered { average(input, dims)? } else { Tensor::from_scalar(Scalar::Int(0), wide)? };
    let squares = map!(Common, |input, mean| float: (input - mean) * (input - mean))?.evaluate_as(wide)?;
    Ok((mean, average(&squares, dims)?))
}

pub(super) fn inverse_deviation(variance: &Tensor, eps: f64) -> Result<Tensor> {
    map!(Common, |variance, eps| float: quotient(1.0, sqrt(variance + eps)))?.evaluate_as(variance.dtype().widened())
}

pub(super) fn standardized(input: &Tensor, mean: &Tensor, scale: &Tensor) -> Result<Tensor> {
    match is_grad_enabled() {
        true => input.to_dtype(scale.dtype())?.sub(mean)? * scale,
        false => map!(Common, |input, mean, scale| float: (input - mean) * scale)?.evaluate(),
    }
}

/// The gradient of `standardize` for its input, where `grad` is that of `normal`.
pub(super) fn input_gradient(
    grad: &Tensor,
    normal: &Tensor,
    scale: &Tensor,
    dims: &[i64],
    centered: bool,
) -> Result<Tensor> {
    let level = if centered { average(grad, dims)? } else { Tensor::from_scalar(Scalar::Int(0), scale.dtype())? };
    without_trend(grad, normal, &level, &average(&grad.mul(normal)?, dims)?, scale)
}

/// `(grad - level - slope * normal) * scale`: normalising hides from the output any shift or stretch of its input.
pub(super) fn without_trend(
    grad: &Tensor,
    normal: &Tensor,
    level: &Tensor,
    slope: &Tensor,
    scale: &Tensor,
) -> Result<Tensor> {
    if is_grad_enabled() {
        return grad.sub(level)?.sub(normal.mul(slope)?)? * scale;
    }
    map!(Common, |grad, normal, level, slope, scale| float: (grad - level - slope * normal) * scale)?.evaluate()
}

/// Refuses a parameter that is not of `shape`, or not of the input's dtype. 16-bit floats also take `float32`.
pub(super) fn check_parameters(input: &Tensor, shape: &[usize], parameters: &[(&str, Option<&Tensor>)]) -> Result<()> {
    let dtype = input.dtype();
    check_float(dtype)?;
    for &(name, parameter) in parameters {
        let Some(parameter) = parameter else { continue };
        same_device([input, parameter])?;
        let (its_shape, its_dtype) = (parameter.shape(), parameter.dtype());
        ensure!(*its_shape == *shape, Shape, "the {name} must have shape {shape:?}, not {its_shape}");
        ensure!([dtype, dtype.widened()].contains(&its_dtype), DType, "a {its_dtype} {name} does not go with {dtype}");
    }
    Ok(())
}
