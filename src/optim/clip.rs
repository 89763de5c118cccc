//! Gradient clipping, and the fold over all gradients that a gradient scaler also needs.

use super::update::store;
use crate::{
    DType, Device, Result, Tensor,
    dispatch::Unpromoted,
    kernel::{Fold, on_behalf_of},
    mode::Modes,
    tensor::{Layout, Window},
};

/// The optional arguments of [`clip_grad_norm__with`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ClipGradNormOptions {
    norm_type: f64,
    error_if_nonfinite: bool,
}

impl Default for ClipGradNormOptions {
    fn default() -> Self {
        Self { norm_type: 2.0, error_if_nonfinite: false }
    }
}

impl ClipGradNormOptions {
    /// The 2-norm, whatever its value.
    pub fn new() -> Self {
        Self::default()
    }

    /// The order of the norm, which may be infinite.
    pub fn norm_type(self, norm_type: f64) -> Self {
        Self { norm_type, ..self }
    }

    /// Whether a norm that is not finite is an error. Finding out waits for the GPU, which a browser cannot.
    pub fn error_if_nonfinite(self, error_if_nonfinite: bool) -> Self {
        Self { error_if_nonfinite, ..self }
    }
}

/// Scales the gradients of `params` down together, so that their norm is at most `max_norm`. Gives the norm they had.
///
/// ```
/// use cresset::{Tensor, optim::clip_grad_norm_};
///
/// let weight = Tensor::from_slice(&[1.5f32, 2.0], [2])?.requires_grad_(true)?;
/// weight.square()?.sum()?.backward()?;
/// assert_eq!(clip_grad_norm_([&weight], 1.0)?.item_blocking::<f32>()?, 5.0);
/// # Ok::<(), cresset::Error>(())
/// ```
pub fn clip_grad_norm_<'a>(params: impl IntoIterator<Item = &'a Tensor>, max_norm: f64) -> Result<Tensor> {
    clip_grad_norm__with(params, max_norm, ClipGradNormOptions::new())
}

/// [`clip_grad_norm_`] with its optional arguments.
#[allow(non_snake_case, reason = "in-place ops are named so")]
pub fn clip_grad_norm__with<'a>(
    params: impl IntoIterator<Item = &'a Tensor>,
    max_norm: f64,
    options: ClipGradNormOptions,
) -> Result<Tensor> {
    let _mode = Modes::BARE.enter();
    let grads = gradients(params);
    on_behalf_of("clip_grad_norm_", || {
        ensure!(max_norm >= 0.0, Value, "the greatest norm must be at least 0, not {max_norm}");
        let norm = total_norm(&grads, options.norm_type)?;
        if options.error_if_nonfinite {
            let value = norm.values_now::<f64>()?[0];
            ensure!(value.is_finite(), Value, "the gradients cannot be clipped, since their norm is {value}");
        }
        // The 1e-6 is PyTorch's, and keeps a norm of 0 from dividing.
        let factor = map!(Float, |max_norm, norm| float: min(quotient(max_norm, norm + 1e-6), 1.0))?.evaluate()?;
        scale_each(&grads, &factor)?;
        norm.to_dtype(common_dtype(&grads))
    })
}

/// Clamps each element of the gradients of `params` to `±clip_value`.
pub fn clip_grad_value_<'a>(params: impl IntoIterator<Item = &'a Tensor>, clip_value: f64) -> Result<()> {
    let _mode = Modes::BARE.enter();
    let grads = gradients(params);
    on_behalf_of("clip_grad_value_", || {
        ensure!(clip_value >= 0.0, Value, "the greatest value must be at least 0, not {clip_value}");
        let clamp = |grad| store(grad, map!(Float, |grad, clip_value| float: min(max(grad, -clip_value), clip_value))?);
        grads.iter().try_for_each(clamp)
    })
}

/// The gradients that have any elements.
pub(crate) fn gradients<'a>(params: impl IntoIterator<Item = &'a Tensor>) -> Vec<Tensor> {
    params.into_iter().filter_map(Tensor::grad).filter(|grad| grad.numel() > 0).collect()
}

/// Multiplies each of `grads` by a 0-d tensor.
pub(crate) fn scale_each(grads: &[Tensor], factor: &Tensor) -> Result<()> {
    let factor = Unpromoted(factor);
    grads.iter().try_for_each(|grad| store(grad, map!(Float, |grad, factor| float: grad * factor)?))
}

fn total_norm(grads: &[Tensor], order: f64) -> Result<Tensor> {
    ensure!(order.abs() > 0.0, Value, "the order of the norm cannot be {order}");
    let wide = common_dtype(grads).widened();
    match order {
        2.0 => fold_all(grads, Fold::Sum, &|grad| map!(Float, |grad| float: grad * grad)?.evaluate_as(wide))?.sqrt(),
        f64::INFINITY => fold_all(grads, Fold::Max, &Tensor::abs),
        f64::NEG_INFINITY => fold_all(grads, Fold::Min, &Tensor::abs),
        _ if grads.is_empty() => fold_all(grads, Fold::Sum, &Tensor::abs),
        _ => fold_all(grads, Fold::Sum, &|grad| grad.to_dtype(wide)?.abs()?.pow(order))?.pow(order.recip()),
    }
}

fn common_dtype(grads: &[Tensor]) -> DType {
    grads.iter().map(Tensor::dtype).reduce(DType::promote).unwrap_or(DType::Float32)
}

/// Folds the `terms` of all of `grads` into a 0-d tensor of at least `float32`. With no gradients it is 0.
pub(crate) fn fold_all(grads: &[Tensor], fold: Fold, terms: &dyn Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let (dtype, device) = (common_dtype(grads).widened(), grads.first().map_or(Device::Cpu, Tensor::device));
    ensure!(grads.iter().all(|grad| grad.device() == device), Device, "the gradients must all be on one device");
    if grads.is_empty() {
        return Tensor::from_scalar(0.into(), dtype);
    }
    // Each gradient is folded straight into its place, so that nothing is copied.
    let parts = Window::empty(&[grads.len()], dtype, device)?;
    let backend = parts.backend()?;
    for (offset, grad) in grads.iter().enumerate() {
        let place = Layout { offset, ..Layout::contiguous(&vec![1; grad.dim()])? };
        backend.reduce(fold, &terms(grad)?.window(), 1.0, &parts.with_layout(place))?;
    }
    let total = Window::empty(&[1], dtype, device)?;
    backend.reduce(fold, &parts, 1.0, &total)?;
    Ok(Tensor::from_window(total.with_layout(Layout::contiguous(&[])?)))
}
