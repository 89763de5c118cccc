//! The layers and stacks of "Attention Is All You Need".

use super::{
    AttendOptions, Dropout, Forward, LayerNorm, LayerNormOptions, Linear, LinearOptions, Masks, Module,
    MultiheadAttention, MultiheadAttentionOptions, init::xavier_uniform_,
};
use crate::{Result, Tensor};

builder! {
    /// The optional arguments of a transformer's layers.
    pub struct TransformerOptions {
        /// The width of the feed-forward network.
        dim_feedforward: usize = 2048,
        /// The probability of every dropout.
        dropout: f64 = 0.1,
        /// The feed-forward network's nonlinearity, such as `Tensor::gelu`.
        activation: fn(&Tensor) -> Result<Tensor> = Tensor::relu,
        /// What the norms add to the variance.
        layer_norm_eps: f64 = 1e-5,
        /// Whether sequences are `[batch, length, features]` instead of `[length, batch, features]`.
        batch_first: bool = false,
        /// Whether each block normalises its input instead of its sum with that input.
        norm_first: bool = false,
        /// Whether the linear layers and norms add biases.
        bias: bool = true,
    }
}

impl TransformerOptions {
    fn attention(&self, d_model: usize, nhead: usize) -> Result<MultiheadAttention> {
        let options = MultiheadAttentionOptions::new().dropout(self.dropout).bias(self.bias);
        MultiheadAttention::new_with(d_model, nhead, options.batch_first(self.batch_first))
    }

    fn linear(&self, inputs: usize, outputs: usize) -> Result<Linear> {
        Linear::new_with(inputs, outputs, LinearOptions::new().bias(self.bias))
    }

    fn norm(&self, d_model: usize) -> Result<LayerNorm> {
        LayerNorm::new_with(d_model, LayerNormOptions::new().eps(self.layer_norm_eps).bias(self.bias))
    }
}

/// Declares a kind of layer: its attentions, then a feed-forward network, each block with a norm.
macro_rules! layers {
    ($(#[doc = $doc:literal] $name:ident { $($attention:ident),+; $($norm:ident),+ })+) => {$(
        #[doc = $doc]
        #[derive(Debug)]
        pub struct $name {
            $(
                /// The attention of a block.
                pub $attention: MultiheadAttention,
            )+
            /// Into the feed-forward network.
            pub linear1: Linear,
            /// Out of it.
            pub linear2: Linear,
            $(
                /// The norm of a block.
                pub $norm: LayerNorm,
            )+
            dropout: Dropout,
            options: TransformerOptions,
        }

        crate::module!($name { $($attention,)+ linear1, linear2, $($norm,)+ dropout });

        impl $name {
            /// For sequences of `d_model` features, which `nhead` heads share equally.
            pub fn new(d_model: usize, nhead: usize) -> Result<Self> {
                Self::new_with(d_model, nhead, TransformerOptions::new())
            }

            /// `new` with its optional arguments.
            pub fn new_with(d_model: usize, nhead: usize, options: TransformerOptions) -> Result<Self> {
                Ok(Self {
                    $($attention: options.attention(d_model, nhead)?,)+
                    linear1: options.linear(d_model, options.dim_feedforward)?,
                    linear2: options.linear(options.dim_feedforward, d_model)?,
                    $($norm: options.norm(d_model)?,)+
                    dropout: Dropout::new(options.dropout)?,
                    options,
                })
            }

            /// `body` with its residual connection, dropout and norm.
            fn block(
                &self,
                input: &Tensor,
                norm: &LayerNorm,
                body: impl FnOnce(&Tensor) -> Result<Tensor>,
            ) -> Result<Tensor> {
                if self.options.norm_first {
                    input + self.dropout.forward(&body(&norm.forward(input)?)?)
                } else {
                    norm.forward(&(input + self.dropout.forward(&body(input)?))?)
                }
            }

            fn feed_forward(&self, input: &Tensor) -> Result<Tensor> {
                let hidden = (self.options.activation)(&self.linear1.forward(input)?)?;
                self.linear2.forward(&self.dropout.forward(&hidden)?)
            }
        }
    )+};
}

layers! {
    /// Self-attention and a feed-forward network.
    TransformerEncoderLayer { self_attn; norm1, norm2 }
    /// Self-attention, attention to an encoder's output, and a feed-forward network.
    TransformerDecoderLayer { self_attn, multihead_attn; norm1, norm2, norm3 }
}

fn attend(attention: &MultiheadAttention, query: &Tensor, memory: &Tensor, masks: &Masks) -> Result<Tensor> {
    let options = AttendOptions::new().masks(masks.clone()).need_weights(false);
    attention.forward_with(query, memory, memory, options).map(|(output, _)| output)
}

impl TransformerEncoderLayer {
    /// [`Forward::forward`] with masks.
    pub fn forward_with(&self, src: &Tensor, masks: &Masks) -> Result<Tensor> {
        let attended = self.block(src, &self.norm1, |x| attend(&self.self_attn, x, x, masks))?;
        self.block(&attended, &self.norm2, |x| self.feed_forward(x))
    }
}

impl TransformerDecoderLayer {
    /// Runs the layer, with masks for its attention to `tgt` and to `memory`.
    pub fn forward(&self, tgt: &Tensor, memory: &Tensor, tgt_masks: &Masks, memory_masks: &Masks) -> Result<Tensor> {
        let attended = self.block(tgt, &self.norm1, |x| attend(&self.self_attn, x, x, tgt_masks))?;
        let informed = self.block(&attended, &self.norm2, |x| attend(&self.multihead_attn, x, memory, memory_masks))?;
        self.block(&informed, &self.norm3, |x| self.feed_forward(x))
    }
}

/// Layers in a row, then perhaps a norm.
#[derive(Debug)]
#[non_exhaustive]
pub struct TransformerStack<Layer> {
    /// The layers.
    pub layers: Vec<Layer>,
    /// What follows the last.
    pub norm: Option<LayerNorm>,
}

/// A stack of [`TransformerEncoderLayer`]s.
///
/// ```
/// use cresset::{Tensor, nn::{Forward, TransformerEncoder, TransformerEncoderLayer}};
///
/// let encoder = TransformerEncoder::new(|| TransformerEncoderLayer::new(16, 4), 2, None)?;
/// assert_eq!(encoder.forward(&Tensor::randn([5, 1, 16])?)?.shape(), [5, 1, 16]);
/// # Ok::<(), cresset::Error>(())
/// ```
pub type TransformerEncoder = TransformerStack<TransformerEncoderLayer>;
/// A stack of [`TransformerDecoderLayer`]s.
pub type TransformerDecoder = TransformerStack<TransformerDecoderLayer>;

crate::module!([Layer: Module] TransformerStack<Layer> { layers, norm });

impl<Layer> TransformerStack<Layer> {
    /// With `num_layers` layers that `layer` makes.
    pub fn new(layer: impl FnMut() -> Result<Layer>, num_layers: usize, norm: Option<LayerNorm>) -> Result<Self> {
        Ok(Self { layers: std::iter::repeat_with(layer).take(num_layers).collect::<Result<_>>()?, norm })
    }

    fn run(&self, input: &Tensor, step: impl Fn(&Layer, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let output = self.layers.iter().try_fold(input.clone(), |x, layer| step(layer, &x))?;
        self.norm.iter().try_fold(output, |x, norm| norm.forward(&x))
    }
}

impl TransformerEncoder {
    /// [`Forward::forward`] with masks.
    pub fn forward_with(&self, src: &Tensor, masks: &Masks) -> Result<Tensor> {
        self.run(src, |layer, x| layer.forward_with(x, masks))
    }
}

impl TransformerDecoder {
    /// Runs the stack, with masks for its attention to `tgt` and to `memory`.
    pub fn forward(&self, tgt: &Tensor, memory: &Tensor, tgt_masks: &Masks, memory_masks: &Masks) -> Result<Tensor> {
        self.run(tgt, |layer, x| layer.forward(x, memory, tgt_masks, memory_masks))
    }
}

impl Forward for TransformerEncoderLayer {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_with(input, &Masks::new())
    }
}

impl Forward for TransformerEncoder {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_with(input, &Masks::new())
    }
}

/// An encoder and a decoder.
#[derive(Debug)]
#[non_exhaustive]
pub struct Transformer {
    /// What reads the source.
    pub encoder: TransformerEncoder,
    /// What writes the target.
    pub decoder: TransformerDecoder,
}

crate::module!(Transformer { encoder, decoder });

impl Transformer {
    /// With Glorot's initialisation of every matrix, as in PyTorch.
    pub fn new(
        d_model: usize,
        nhead: usize,
        num_encoder_layers: usize,
        num_decoder_layers: usize,
        options: TransformerOptions,
    ) -> Result<Self> {
        let encoder_layer = || TransformerEncoderLayer::new_with(d_model, nhead, options.clone());
        let decoder_layer = || TransformerDecoderLayer::new_with(d_model, nhead, options.clone());
        let transformer = Self {
            encoder: TransformerStack::new(encoder_layer, num_encoder_layers, Some(options.norm(d_model)?))?,
            decoder: TransformerStack::new(decoder_layer, num_decoder_layers, Some(options.norm(d_model)?))?,
        };
        transformer.parameters().iter().filter(|weight| weight.dim() > 1).try_for_each(|w| xavier_uniform_(w, 1.0))?;
        Ok(transformer)
    }

    /// Runs both stacks, with masks for the attention within `src`, within `tgt`, and from `tgt` to the encoded `src`.
    pub fn forward(&self, src: &Tensor, tgt: &Tensor, [in_src, in_tgt, across]: [&Masks; 3]) -> Result<Tensor> {
        self.decoder.forward(tgt, &self.encoder.forward_with(src, in_src)?, in_tgt, across)
    }
}
