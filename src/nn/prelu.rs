//! The one activation that has a parameter.

use super::{Forward, Parameter, init::constant_parameter};
use crate::{Result, Tensor};

/// A leaky ReLU that learns its slope.
#[derive(Debug)]
#[non_exhaustive]
pub struct PRelu {
    /// One slope, or one for each channel.
    pub weight: Parameter,
}

crate::module!(PRelu { weight });

impl PRelu {
    /// With `num_parameters` slopes of 0.25.
    pub fn new(num_parameters: usize) -> Result<Self> {
        Ok(Self { weight: constant_parameter(&[num_parameters], 0.25)? })
    }
}

impl Forward for PRelu {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.prelu(&self.weight)
    }
}
