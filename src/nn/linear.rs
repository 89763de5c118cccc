//! Layers that multiply by a weight, or look one up.

use super::{
    Forward, Members, Module, Parameter, Uses,
    init::{constant_parameter, default_parameter},
};
use crate::{Result, Tensor, options};

settings! {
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

settings! {
    /// The optional arguments of [`Embedding`].
    pub struct EmbeddingOptions {
        /// A row that starts as zeros and gets no gradient.
        padding_idx[into]: Option<i64> = None,
        /// Rows that are looked up are first scaled down, in place, to at most this norm.
        max_norm[into]: Option<f64> = None,
        /// The `p` of that norm.
        norm_type: f64 = 2.0,
        /// Whether a row's gradient is divided by how often the batch has it.
        scale_grad_by_freq: bool = false,
    }
}

/// A table with a row for each token.
///
/// ```
/// use cresset::{Tensor, nn::{Embedding, Forward}};
///
/// let tokens = Tensor::from_slice(&[3i64, 1, 4], [1, 3])?;
/// assert_eq!(Embedding::new(100, 16)?.forward(&tokens)?.shape(), [1, 3, 16]);
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Debug)]
pub struct Embedding {
    /// `[num_embeddings, embedding_dim]`.
    pub weight: Parameter,
    options: EmbeddingOptions,
}

impl Module for Embedding {
    fn members(&self, members: &mut Members) {
        members.add("weight", &self.weight);
        members.used_as(if self.options.max_norm.is_none() { Uses::LOOKUP } else { Uses::OTHER });
    }
}

impl Embedding {
    /// With standard normal rows.
    pub fn new(num_embeddings: usize, embedding_dim: usize) -> Result<Self> {
        Self::new_with(num_embeddings, embedding_dim, EmbeddingOptions::new())
    }

    /// [`Embedding::new`] with its optional arguments.
    pub fn new_with(num_embeddings: usize, embedding_dim: usize, options: EmbeddingOptions) -> Result<Self> {
        let rows = Tensor::randn([num_embeddings, embedding_dim])?;
        if let Some(row) = options.padding_idx {
            rows.select(0, row).map_err(|error| error.in_op("Embedding"))?.zero_()?;
        }
        Ok(Self { weight: Parameter::new(&rows)?, options })
    }
}

impl Forward for Embedding {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let EmbeddingOptions { padding_idx, max_norm, norm_type, scale_grad_by_freq } = self.options;
        let options = options::EmbeddingOptions::new().padding_idx(padding_idx).max_norm(max_norm).norm_type(norm_type);
        input.embedding_with(&self.weight, options.scale_grad_by_freq(scale_grad_by_freq))
    }
}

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
