//! Attention with its projections.

use super::{
    Linear, LinearOptions, Parameter, Training,
    init::{constant_, optional_parameter, xavier_normal_, xavier_uniform_},
};
use crate::{Result, Tensor, options::MultiHeadAttentionForwardOptions};

builder! {
    /// The optional arguments of [`MultiheadAttention::new`].
    pub struct MultiheadAttentionOptions {
        /// The probability that an attention weight is dropped in training.
        dropout: f64 = 0.0,
        /// Whether the projections add biases.
        bias: bool = true,
        /// Whether it learns one more key and value.
        add_bias_kv: bool = false,
        /// Whether it appends a key and a value of zeros.
        add_zero_attn: bool = false,
        /// The keys' features, if not the queries'.
        kdim[into]: Option<usize> = None,
        /// The values' features, if not the queries'.
        vdim[into]: Option<usize> = None,
        /// Whether sequences are `[batch, length, features]` instead of `[length, batch, features]`.
        batch_first: bool = false,
    }
}

builder! {
    /// Where queries may not look: a `bool` mask is true there, and a floating-point one is added to the scores.
    pub struct Masks {
        /// `[targets, sources]`, or `[batch * heads, targets, sources]`.
        attn_mask[into]: Option<Tensor> = None,
        /// `[batch, sources]`.
        key_padding_mask[into]: Option<Tensor> = None,
        /// A promise that `attn_mask` is the causal mask, which may then go unread.
        is_causal: bool = false,
    }
}

builder! {
    /// The optional arguments of [`MultiheadAttention::forward`].
    pub struct AttendOptions {
        /// Where queries may not look.
        masks: Masks = Masks::new(),
        /// Whether it returns the attention weights, which costs time and memory.
        need_weights: bool = true,
        /// Whether those are averaged over the heads.
        average_attn_weights: bool = true,
    }
}

/// Attention in several heads, between projections of its inputs and of its output.
///
/// ```
/// use cresset::{Tensor, nn::{MultiheadAttention, MultiheadAttentionOptions}};
///
/// let attention = MultiheadAttention::new_with(16, 4, MultiheadAttentionOptions::new().batch_first(true))?;
/// let (queries, memory) = (Tensor::randn([2, 5, 16])?, Tensor::randn([2, 9, 16])?);
/// let (output, weights) = attention.forward(&queries, &memory, &memory)?;
/// assert_eq!(output.shape(), [2, 5, 16]);
/// assert!(weights.is_some_and(|weights| weights.shape() == [2, 5, 9]));
/// # Ok::<(), cresset::Error>(())
/// ```
#[derive(Debug)]
pub struct MultiheadAttention {
    /// The three input projections in one, if they take the same features.
    pub in_proj_weight: Option<Parameter>,
    /// The queries' projection otherwise.
    pub q_proj_weight: Option<Parameter>,
    /// The keys' projection otherwise.
    pub k_proj_weight: Option<Parameter>,
    /// The values' projection otherwise.
    pub v_proj_weight: Option<Parameter>,
    /// The three input projections' biases.
    pub in_proj_bias: Option<Parameter>,
    /// The learnt key.
    pub bias_k: Option<Parameter>,
    /// The learnt value.
    pub bias_v: Option<Parameter>,
    /// The output's projection.
    pub out_proj: Linear,
    training: Training,
    heads: usize,
    options: MultiheadAttentionOptions,
}

crate::module!(MultiheadAttention {
    in_proj_weight,
    q_proj_weight,
    k_proj_weight,
    v_proj_weight,
    in_proj_bias,
    bias_k,
    bias_v,
    out_proj,
    training
});

impl MultiheadAttention {
    /// For queries of `embed_dim` features, which `num_heads` heads share equally.
    pub fn new(embed_dim: usize, num_heads: usize) -> Result<Self> {
        Self::new_with(embed_dim, num_heads, MultiheadAttentionOptions::new())
    }

    /// [`MultiheadAttention::new`] with its optional arguments.
    pub fn new_with(embed_dim: usize, num_heads: usize, options: MultiheadAttentionOptions) -> Result<Self> {
        ensure!(
            embed_dim > 0 && embed_dim.is_multiple_of(num_heads),
            Value,
            "MultiheadAttention: {embed_dim} features cannot be shared among {num_heads} heads"
        );
        let out_proj = Linear::new_with(embed_dim, embed_dim, LinearOptions::new().bias(options.bias))?;
        out_proj.bias.iter().try_for_each(|bias| constant_(bias, 0.0))?;
        let [kdim, vdim] = [options.kdim, options.vdim].map(|features| features.unwrap_or(embed_dim));
        let is_packed = [kdim, vdim] == [embed_dim; 2];
        let drawn = |is_wanted, shape: &[usize], draw: fn(&Tensor, f64) -> Result<()>| {
            let parameter = optional_parameter(is_wanted, shape, 0.0)?;
            parameter.iter().try_for_each(|parameter| draw(parameter, 1.0)).map(|()| parameter)
        };
        Ok(Self {
            in_proj_weight: drawn(is_packed, &[3 * embed_dim, embed_dim], xavier_uniform_)?,
            q_proj_weight: drawn(!is_packed, &[embed_dim, embed_dim], xavier_uniform_)?,
            k_proj_weight: drawn(!is_packed, &[embed_dim, kdim], xavier_uniform_)?,
            v_proj_weight: drawn(!is_packed, &[embed_dim, vdim], xavier_uniform_)?,
            in_proj_bias: optional_parameter(options.bias, &[3 * embed_dim], 0.0)?,
            bias_k: drawn(options.add_bias_kv, &[1, 1, embed_dim], xavier_normal_)?,
            bias_v: drawn(options.add_bias_kv, &[1, 1, embed_dim], xavier_normal_)?,
            out_proj,
            training: Training::default(),
            heads: num_heads,
            options,
        })
    }

    /// The output, and the attention weights averaged over the heads.
    pub fn forward(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<(Tensor, Option<Tensor>)> {
        self.forward_with(query, key, value, AttendOptions::new())
    }

    /// [`MultiheadAttention::forward`] with its optional arguments.
    pub fn forward_with(
        &self,
        query: &Tensor,
        key: &Tensor,
        value: &Tensor,
        options: AttendOptions,
    ) -> Result<(Tensor, Option<Tensor>)> {
        // The op takes and gives `[length, batch, features]`.
        let is_batch_first = self.options.batch_first && query.dim() == 3;
        let swapped = |sequence: &Tensor| if is_batch_first { sequence.transpose(0, 1) } else { Ok(sequence.clone()) };
        // Inputs that are one tensor stay so, and are then projected in one product.
        let q = swapped(query)?;
        let k = if key.is(query) { q.clone() } else { swapped(key)? };
        let v = if value.is(key) { k.clone() } else { swapped(value)? };
        let Masks { attn_mask, key_padding_mask, is_causal } = &options.masks;
        let rest = MultiHeadAttentionForwardOptions::new()
            .training(self.training.is_on())
            .attn_mask(attn_mask.as_ref())
            .key_padding_mask(key_padding_mask.as_ref())
            .is_causal(*is_causal)
            .need_weights(options.need_weights)
            .average_attn_weights(options.average_attn_weights)
            .use_separate_proj_weight(self.in_proj_weight.is_none())
            .q_proj_weight(self.q_proj_weight.as_deref())
            .k_proj_weight(self.k_proj_weight.as_deref())
            .v_proj_weight(self.v_proj_weight.as_deref());
        let (output, weights) = Tensor::multi_head_attention_forward_with(
            q,
            k,
            v,
            self.out_proj.weight.size(0)?,
            self.heads,
            self.in_proj_weight.as_deref(),
            self.in_proj_bias.as_deref(),
            self.bias_k.as_deref(),
            self.bias_v.as_deref(),
            self.options.add_zero_attn,
            self.options.dropout,
            &self.out_proj.weight,
            self.out_proj.bias.as_deref(),
            rest,
        )?;
        Ok((swapped(&output)?, weights))
    }
}
