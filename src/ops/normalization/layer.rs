//! Normalisation of the last dimensions, which is one kernel.

use super::standardize::{check_parameters, input_gradient};
use crate::{kernel::Normalization, ops::prelude::*};

ops! {
    /// `(input - mean) / sqrt(variance + eps) * weight + bias` over the last dimensions, those of `normalized_shape`.
    [at(Op::TORCH | Op::FUNCTIONAL), autocast(Autocast::Float32)]
    pub fn layer_norm(
        input: Tensor, normalized_shape: Ints; weight: Option<Tensor>, bias: Option<Tensor>, eps: f64 = 1e-5
    ) -> Tensor
    compute { input.normalize_rows(normalized_shape, weight, bias, true, eps) }

    /// `input / sqrt(mean(input²) + eps) * weight` over the last dimensions. `eps` is by default the machine epsilon.
    [at(Op::TORCH | Op::FUNCTIONAL)]
    pub fn rms_norm(input: Tensor, normalized_shape: Ints; weight: Option<Tensor>, eps: Option<f64>) -> Tensor
    compute {
        let epsilon = if input.dtype() == DType::Float64 { f64::EPSILON } else { f32::EPSILON.into() };
        input.normalize_rows(normalized_shape, weight, None, false, eps.unwrap_or(epsilon))
    }

    /// `layer_norm`, or unless `centered`, `rms_norm`. It saves only its input, and finds the statistics again.
    pub(crate) fn normalize_rows(
        input: Tensor, shape: Ints, weight: Option<Tensor>, bias: Option<Tensor>, centered: bool, eps: f64
    ) -> Tensor
    compute { normalize(input, &to_shape(shape)?, [weight, bias], centered, eps) }
    backward NativeLayerNormBackward0 {
        input: |grad, input, weight: Option<Tensor>, memo: Memo| {
            let [normal, scale] = statistics(&memo, &input, shape, centered, eps)?;
            let grad = grad.to_dtype(normal.dtype())?;
            let grad = if let Some(weight) = weight { grad.mul(weight)? } else { grad };
            input_gradient(&grad, normal, scale, &last_dims(shape), centered)
        },
        weight: |grad, input, memo: Memo| grad * statistics(&memo, &input, shape, centered, eps)?[0],
        bias: |grad| grad,
    }
}

fn normalize(
    input: &Tensor,
    shape: &[usize],
    affine: [Option<&Tensor>; 2],
    centered: bool,
    eps: f64,
) -> Result<Tensor> {
    let whole = input.shape();
    ensure!(
        !shape.is_empty() && whole.ends_with(shape),
        Shape,
        "the normalized shape, {shape:?}, must be one or more of the last sizes of {whole}"
    );
    check_parameters(input, shape, &[("weight", affine[0]), ("bias", affine[1])])?;
    let dtype = affine.iter().flatten().map(|parameter| parameter.dtype()).fold(input.dtype(), DType::promote);
    let (width, rows) = (shape.iter().product(), whole[..whole.len() - shape.len()].iter().product());
    let packed = |tensor: &Tensor, shape: &[usize]| -> Result<Window> {
        let window = tensor.window().packed(dtype)?;
        Ok(window.with_layout(Layout { offset: window.layout.offset, ..Layout::contiguous(shape)? }))
    };
    let [weight, bias] = affine.map(|parameter| parameter.map(|parameter| packed(parameter, &[width])).transpose());
    let (weight, bias, out) = (weight?, bias?, Tensor::from_window(Window::empty(&whole, dtype, input.device())?));
    let how = Normalization { centered, eps, weight: weight.as_ref(), bias: bias.as_ref() };
    let (values, results) = (packed(input, &[rows, width])?, packed(&out, &[rows, width])?);
    results.backend()?.normalize(&how, &values, &results)?;
    out.to_dtype(input.dtype())
}

fn last_dims(shape: &[i64]) -> Vec<i64> {
    (-(shape.len() as i64)..0).collect()
}

/// The results of `standardize`, found once for all the gradients.
fn statistics<'a>(memo: &Memo<'a>, input: &Tensor, shape: &[i64], centered: bool, eps: f64) -> Result<[&'a Tensor; 2]> {
    let both =
        memo.get(|| input.standardize(last_dims(shape), centered, eps).map(|(normal, scale)| vec![normal, scale]))?;
    Ok([&both[0], &both[1]])
}
