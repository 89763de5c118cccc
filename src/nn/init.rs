//! Ways to draw a weight's first values, as in `torch.nn.init`. None of them records gradients.

use super::Parameter;
use crate::{
    Result, Tensor, no_grad,
    options::{NormalOptions, UniformOptions},
};

/// Uniform in [-`bound`, `bound`).
fn symmetric_(tensor: &Tensor, bound: f64) -> Result<()> {
    uniform_(tensor, -bound, bound)
}

/// Uniform in [`low`, `high`).
pub fn uniform_(tensor: &Tensor, low: f64, high: f64) -> Result<()> {
    no_grad(|| tensor.uniform__with(UniformOptions::new().from(low).to(high))).map(drop)
}

/// Normal, with the given mean and standard deviation.
pub fn normal_(tensor: &Tensor, mean: f64, std: f64) -> Result<()> {
    no_grad(|| tensor.normal__with(NormalOptions::new().mean(mean).std(std))).map(drop)
}

/// `value` everywhere.
pub fn constant_(tensor: &Tensor, value: f64) -> Result<()> {
    no_grad(|| tensor.fill_(value)).map(drop)
}

/// Glorot's uniform distribution, which balances the variances of activations and gradients.
pub fn xavier_uniform_(tensor: &Tensor, gain: f64) -> Result<()> {
    symmetric_(tensor, 3f64.sqrt() * xavier_deviation(tensor, gain)?)
}

/// Glorot's normal distribution.
pub fn xavier_normal_(tensor: &Tensor, gain: f64) -> Result<()> {
    normal_(tensor, 0.0, xavier_deviation(tensor, gain)?)
}

/// He's uniform distribution, for a layer before a leaky ReLU of `negative_slope`.
pub fn kaiming_uniform_(tensor: &Tensor, negative_slope: f64) -> Result<()> {
    symmetric_(tensor, 3f64.sqrt() * kaiming_deviation(tensor, negative_slope)?)
}

/// He's normal distribution, for a layer before a leaky ReLU of `negative_slope`.
pub fn kaiming_normal_(tensor: &Tensor, negative_slope: f64) -> Result<()> {
    normal_(tensor, 0.0, kaiming_deviation(tensor, negative_slope)?)
}

fn xavier_deviation(tensor: &Tensor, gain: f64) -> Result<f64> {
    fans(tensor).map(|(inputs, outputs)| gain * (2.0 / (inputs + outputs)).sqrt())
}

fn kaiming_deviation(tensor: &Tensor, negative_slope: f64) -> Result<f64> {
    fans(tensor).map(|(inputs, _)| (2.0 / (1.0 + negative_slope * negative_slope) / inputs).sqrt())
}

/// How many inputs each output of a weight has, and how many outputs each input. An empty weight counts 1.
fn fans(weight: &Tensor) -> Result<(f64, f64)> {
    let [outputs, inputs, ref kernel @ ..] = *weight.shape() else {
        bail!(Shape, "init: a weight needs at least 2 dimensions, and this one has shape {}", weight.shape());
    };
    let fan = |channels: usize| (channels * kernel.iter().product::<usize>()).max(1) as f64;
    Ok((fan(inputs), fan(outputs)))
}

/// PyTorch's default for the weights and biases of a layer whose outputs each have `fan_in` inputs.
pub(super) fn default_parameter(shape: &[usize], fan_in: usize) -> Result<Parameter> {
    let values = Tensor::empty(shape)?;
    symmetric_(&values, if fan_in == 0 { 0.0 } else { (fan_in as f64).sqrt().recip() })?;
    Parameter::new(&values)
}

pub(super) fn constant_parameter(shape: &[usize], value: f64) -> Result<Parameter> {
    Parameter::new(&Tensor::full(shape, value)?)
}

/// A [`constant_parameter`], if it `is_wanted`.
pub(super) fn optional_parameter(is_wanted: bool, shape: &[usize], value: f64) -> Result<Option<Parameter>> {
    is_wanted.then(|| constant_parameter(shape, value)).transpose()
}
