//! Normalisations of the last dimensions.

use super::{Forward, Parameter, PerAxis, init::optional_parameter};
use crate::{Dims, Result, Tensor, options};

builder! {
    /// The optional arguments of [`LayerNorm`].
    pub struct LayerNormOptions {
        /// What is added to the variance.
        eps: f64 = 1e-5,
        /// Whether it learns a weight and a bias.
        elementwise_affine: bool = true,
        /// Whether it learns a bias, if it learns a weight.
        bias: bool = true,
    }
}

/// Gives the last dimensions a mean of 0 and a variance of 1, then scales and shifts them.
#[derive(Debug)]
pub struct LayerNorm {
    /// Of the normalized shape.
    pub weight: Option<Parameter>,
    /// Of the normalized shape.
    pub bias: Option<Parameter>,
    shape: Dims,
    eps: f64,
}

crate::module!(LayerNorm { weight, bias });

impl LayerNorm {
    /// For inputs whose shape ends in `normalized_shape`.
    pub fn new(normalized_shape: impl Into<PerAxis>) -> Result<Self> {
        Self::new_with(normalized_shape, LayerNormOptions::new())
    }

    /// [`LayerNorm::new`] with its optional arguments.
    pub fn new_with(normalized_shape: impl Into<PerAxis>, options: LayerNormOptions) -> Result<Self> {
        let PerAxis(shape) = normalized_shape.into();
        let LayerNormOptions { eps, elementwise_affine, bias } = options;
        let weight = optional_parameter(elementwise_affine, &shape, 1.0)?;
        Ok(Self { weight, bias: optional_parameter(elementwise_affine && bias, &shape, 0.0)?, shape, eps })
    }
}

impl Forward for LayerNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let options = options::LayerNormOptions::new().weight(self.weight.as_deref()).bias(self.bias.as_deref());
        input.layer_norm_with(&self.shape, options.eps(self.eps))
    }
}

builder! {
    /// The optional arguments of [`RmsNorm`].
    pub struct RmsNormOptions {
        /// What is added to the mean square: by default, the machine epsilon.
        eps[into]: Option<f64> = None,
        /// Whether it learns a weight.
        elementwise_affine: bool = true,
    }
}

/// Divides the last dimensions by their root mean square, then scales them.
#[derive(Debug)]
pub struct RmsNorm {
    /// Of the normalized shape.
    pub weight: Option<Parameter>,
    shape: Dims,
    eps: Option<f64>,
}

crate::module!(RmsNorm { weight });

impl RmsNorm {
    /// For inputs whose shape ends in `normalized_shape`.
    pub fn new(normalized_shape: impl Into<PerAxis>) -> Result<Self> {
        Self::new_with(normalized_shape, RmsNormOptions::new())
    }

    /// [`RmsNorm::new`] with its optional arguments.
    pub fn new_with(normalized_shape: impl Into<PerAxis>, options: RmsNormOptions) -> Result<Self> {
        let PerAxis(shape) = normalized_shape.into();
        Ok(Self { weight: optional_parameter(options.elementwise_affine, &shape, 1.0)?, shape, eps: options.eps })
    }
}

impl Forward for RmsNorm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.rms_norm_with(&self.shape, options::RmsNormOptions::new().weight(self.weight.as_deref()).eps(self.eps))
    }
}
