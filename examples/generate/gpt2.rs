//! GPT-2, for writing text one token after another.

use std::num::NonZero;

use cresset::{
    Result, Tensor,
    io::Data,
    options::{Approximate, GeluOptions, LayerNormOptions, LinearOptions, ScaledDotProductAttentionOptions},
    quantization::{Scheme, quantize},
};
use serde::Deserialize;

/// The matrix that scores the tokens, in a model that does not use its embeddings for that.
const HEAD: &str = "lm_head.weight";

/// The part of `config.json` that the weights' shapes do not tell.
#[derive(Clone, Copy, Deserialize)]
pub struct Config {
    n_layer: usize,
    n_head: NonZero<usize>,
    layer_norm_epsilon: f64,
    #[serde(default)]
    activation_function: Activation,
    scale_attn_weights: Option<bool>,
    #[serde(default)]
    scale_attn_by_inverse_layer_idx: bool,
    pub n_positions: usize,
}

impl Config {
    /// The factor of attention's scores, in the block `at`, for heads of `width` features.
    fn attention_scale(&self, at: usize, width: usize) -> f64 {
        let by_width = if self.scale_attn_weights == Some(false) { 1.0 } else { (width as f64).sqrt().recip() };
        if self.scale_attn_by_inverse_layer_idx { by_width / (at + 1) as f64 } else { by_width }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Activation {
    #[default]
    #[serde(alias = "gelu_fast", alias = "gelu_pytorch_tanh")]
    GeluNew,
    Gelu,
    Relu,
    #[serde(alias = "swish")]
    Silu,
}

impl Activation {
    fn apply(self, x: &Tensor) -> Result<Tensor> {
        match self {
            Self::GeluNew => x.gelu_with(GeluOptions::new().approximate(Approximate::Tanh)),
            Self::Gelu => x.gelu(),
            Self::Relu => x.relu(),
            Self::Silu => x.silu(),
        }
    }
}

/// The weight `key` quantised, if it gains by that. The matrix that scores the tokens always gets 8 bits.
pub fn quantized(key: &str, weight: &Tensor, scheme: Scheme) -> Option<Result<Tensor>> {
    match weight.dim() {
        2 if key.ends_with("wte.weight") || key == HEAD => Some(quantize(weight, Scheme::Int8)),
        2 if key.contains(".c_") => Some(weight.t().and_then(|weight| quantize(&weight, scheme))),
        _ => None,
    }
}

/// A weight and a bias: of a layer norm, or of a linear layer, whose floats GPT-2 keeps as `[inputs, outputs]`.
struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    fn project(&self, x: &Tensor) -> Result<Tensor> {
        if self.weight.is_floating_point() {
            self.bias.addmm(x, &self.weight)
        } else {
            x.linear_with(&self.weight, LinearOptions::new().bias(&self.bias))
        }
    }

    fn normalize(&self, x: &Tensor, config: Config) -> Result<Tensor> {
        let options = LayerNormOptions::new().weight(&self.weight).bias(&self.bias).eps(config.layer_norm_epsilon);
        x.layer_norm_with(self.weight.shape(), options)
    }
}

struct Block {
    attention_norm: Affine,
    attention_in: Affine,
    attention_scale: f64,
    attention_out: Affine,
    mlp_norm: Affine,
    mlp_in: Affine,
    mlp_out: Affine,
    /// The keys and values of the tokens so far, with room for the rest: `[2, heads, capacity, width]`.
    cache: Tensor,
}

impl Block {
    /// `x` is `[tokens, features]`, and follows `seen` earlier tokens.
    fn forward(&self, x: &Tensor, seen: usize, config: Config) -> Result<Tensor> {
        let attended = self.attend(&self.attention_norm.normalize(x, config)?, seen)?;
        let x = (x + self.attention_out.project(&attended))?;
        let hidden = self.mlp_in.project(&self.mlp_norm.normalize(&x, config)?)?;
        x + self.mlp_out.project(&config.activation_function.apply(&hidden)?)
    }

    fn attend(&self, x: &Tensor, seen: usize) -> Result<Tensor> {
        let (tokens, heads, width) = (x.size(0)?, self.cache.size(1)?, self.cache.size(3)?);
        let qkv = self.attention_in.project(x)?.view([tokens, 3, heads, width])?.permute([1, 2, 0, 3])?;
        self.cache.narrow(2, seen, tokens)?.copy_(qkv.get(1..)?)?;
        let known = self.cache.narrow(2, 0, seen + tokens)?;
        // Only the prompt comes as several tokens. A later one may look at everything.
        let options = ScaledDotProductAttentionOptions::new().is_causal(seen == 0).scale(self.attention_scale);
        let heads = Tensor::scaled_dot_product_attention_with(qkv.get(0)?, known.get(0)?, known.get(1)?, options)?;
        heads.transpose(0, 1)?.reshape(x.shape())
    }
}

/// A model, with the text that it has read.
pub struct Gpt2 {
    config: Config,
    tokens: Tensor,
    positions: Tensor,
    blocks: Vec<Block>,
    last_norm: Affine,
    head: Tensor,
    /// How many tokens it has read.
    seen: usize,
}

impl Gpt2 {
    /// With room for a text of `capacity` tokens.
    pub fn new(config: Config, weights: &Data, capacity: usize) -> Result<Self> {
        let tensor = |key: &str| {
            let found = weights.get(&format!("transformer.{key}")).or_else(|_| weights.get(key))?;
            found.as_tensor().cloned()
        };
        let affine = |name: &str| {
            Ok(Affine { weight: tensor(&format!("{name}.weight"))?, bias: tensor(&format!("{name}.bias"))? })
        };
        let (tokens, positions) = (tensor("wte.weight")?, tensor("wpe.weight")?);
        let width = positions.size(1)? / config.n_head;
        let block = |at: usize| {
            Ok(Block {
                attention_norm: affine(&format!("h.{at}.ln_1"))?,
                attention_in: affine(&format!("h.{at}.attn.c_attn"))?,
                attention_scale: config.attention_scale(at, width),
                attention_out: affine(&format!("h.{at}.attn.c_proj"))?,
                mlp_norm: affine(&format!("h.{at}.ln_2"))?,
                mlp_in: affine(&format!("h.{at}.mlp.c_fc"))?,
                mlp_out: affine(&format!("h.{at}.mlp.c_proj"))?,
                cache: positions.new_zeros([2, config.n_head.get(), capacity, width])?,
            })
        };
        let blocks = (0..config.n_layer).map(block).collect::<Result<_>>()?;
        let head = tensor(HEAD).unwrap_or_else(|_| tokens.clone());
        Ok(Self { config, positions, tokens, blocks, last_norm: affine("ln_f")?, head, seen: 0 })
    }

    /// Reads the prompt, or later one more token, and scores every token that could come next.
    /// With `scores_all`, there is a row of scores after each of `ids`, and not only after the last.
    pub fn read(&mut self, ids: &Tensor, scores_all: bool) -> Result<Tensor> {
        let embedded = ids.to(self.tokens.device())?.embedding(&self.tokens)?;
        let x = (embedded + self.positions.narrow(0, self.seen, ids.numel()))?;
        let x = self.blocks.iter().try_fold(x, |x, block| block.forward(&x, self.seen, self.config))?;
        self.seen += ids.numel();
        let scored = if scores_all { x } else { x.get(-1)? };
        self.last_norm.normalize(&scored, self.config)?.linear(&self.head)
    }
}
