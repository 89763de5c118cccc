//! The layer that looks rows up.

use super::{Forward, Members, Module, Parameter, Uses};
use crate::{Result, Tensor, options};

builder! {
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
