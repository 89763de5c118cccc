//! Layers that multiply by a weight.

use super::{Forward, Members, Module, Parameter, Uses, init::default_parameter};
use crate::{Result, Tensor, options};

builder! {
    /// The optional arguments of [`Linear`] and [`Bilinear`].
    pub struct LinearOptions {
        /// Whether it adds a bias.
        bias: bool = true,
    }
}

/// `input · weightᵀ + bias`.
///
/// ```
/// use cresset::{Tensor, nn::{Forward, Linear, LinearOptions}};
///
/// let layer = Linear::new_with(4, 2, LinearOptions::new().bias(false))?;
/// assert_eq!(layer.forward(&Tensor::randn([7, 5, 4])?)?.shape(), [7, 5, 2]);
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Linear {
    /// `[out_features, in_features]`.
    pub weight: Parameter,
    /// `[out_features]`.
    pub bias: Option<Parameter>,
}

impl Module for Linear {
    fn members(&self, members: &mut Members) {
        members.add("weight", &self.weight);
        members.used_as(Uses::LINEAR);
        members.add("bias", &self.bias);
    }
}

impl Linear {
    /// With PyTorch's initialisation.
    pub fn new(in_features: usize, out_features: usize) -> Result<Self> {
        Self::new_with(in_features, out_features, LinearOptions::new())
    }

    /// [`Linear::new`] with its optional arguments.
    pub fn new_with(in_features: usize, out_features: usize, options: LinearOptions) -> Result<Self> {
        let weight = default_parameter(&[out_features, in_features], in_features)?;
        Ok(Self { weight, bias: options.bias.then(|| default_parameter(&[out_features], in_features)).transpose()? })
    }
}

impl Forward for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.linear_with(&self.weight, options::LinearOptions::new().bias(self.bias.as_deref()))
    }
}

/// `input1ᵀ · weight · input2 + bias`, for each output.
#[derive(Debug)]
#[non_exhaustive]
pub struct Bilinear {
    /// `[out_features, in1_features, in2_features]`.
    pub weight: Parameter,
    /// `[out_features]`.
    pub bias: Option<Parameter>,
}

crate::module!(Bilinear { weight, bias });

impl Bilinear {
    /// With PyTorch's initialisation.
    pub fn new(in1_features: usize, in2_features: usize, out_features: usize) -> Result<Self> {
        Self::new_with(in1_features, in2_features, out_features, LinearOptions::new())
    }

    /// [`Bilinear::new`] with its optional arguments.
    pub fn new_with(
        in1_features: usize,
        in2_features: usize,
        out_features: usize,
        options: LinearOptions,
    ) -> Result<Self> {
        let weight = default_parameter(&[out_features, in1_features, in2_features], in1_features)?;
        Ok(Self { weight, bias: options.bias.then(|| default_parameter(&[out_features], in1_features)).transpose()? })
    }

    /// Runs the module.
    pub fn forward(&self, input1: &Tensor, input2: &Tensor) -> Result<Tensor> {
        Tensor::bilinear_with(input1, input2, &self.weight, options::BilinearOptions::new().bias(self.bias.as_deref()))
    }
}
