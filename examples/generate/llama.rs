//! The Llama family, for writing text one token after another.

use std::num::NonZero;

use cresset::{
    Device, Result, Tensor,
    io::Data,
    options::{LinearOptions, RmsNormOptions, ScaledDotProductAttentionOptions},
    quantization::{Scheme, quantize},
};
use serde::Deserialize;

/// The part of `config.json` that the weights' shapes do not tell.
#[derive(Clone, Deserialize)]
pub struct Config {
    num_hidden_layers: usize,
    hidden_size: usize,
    num_attention_heads: NonZero<usize>,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    rms_norm_eps: f64,
    hidden_act: String,
    rope_theta: Option<f64>,
    /// Older files have it only if they scale the angles.
    #[serde(alias = "rope_scaling")]
    rope_parameters: Option<Rope>,
    pub max_position_embeddings: usize,
}

#[derive(Clone, Deserialize)]
struct Rope {
    #[serde(alias = "type")]
    rope_type: String,
    rope_theta: Option<f64>,
}

impl Config {
    /// What the model needs and this example lacks, if anything.
    pub fn unsupported(&self) -> Option<&str> {
        let rope = self.rope_parameters.as_ref().map(|rope| &*rope.rope_type);
        rope.filter(|&rope| rope != "default").or(Some(&*self.hidden_act).filter(|&act| act != "silu"))
    }

    /// The base of the rates at which the pairs of features turn.
    fn theta(&self) -> f64 {
        self.rope_parameters.as_ref().and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(1e4)
    }
}

/// The weight `key` quantised, if it gains by that. The matrix that scores the tokens always gets 8 bits.
pub fn quantized(key: &str, weight: &Tensor, scheme: Scheme) -> Option<Result<Tensor>> {
    (weight.dim() == 2).then(|| quantize(weight, if key.ends_with("_proj.weight") { scheme } else { Scheme::Int8 }))
}

struct Linear {
    weight: Tensor,
    bias: Option<Tensor>,
}

impl Linear {
    fn project(&self, x: &Tensor) -> Result<Tensor> {
        x.linear_with(&self.weight, LinearOptions::new().bias(self.bias.as_ref()))
    }
}

struct Norm {
    weight: Tensor,
    eps: f64,
}

impl Norm {
    fn normalize(&self, x: &Tensor) -> Result<Tensor> {
        x.rms_norm_with(self.weight.shape(), RmsNormOptions::new().weight(&self.weight).eps(self.eps))
    }
}

/// For each position, the angles by which it turns the pairs of features `i` and `i + width / 2`.
struct Rotation {
    cos: Tensor,
    /// Negated in the first half.
    sin: Tensor,
}

impl Rotation {
    fn new(theta: f64, width: usize, positions: usize, device: Device) -> Result<Self> {
        let rates: Vec<_> = (0..width / 2).map(|at| theta.powf(-2.0 * at as f64 / width as f64) as f32).collect();
        let rates = Tensor::from_slice(&rates, [width / 2])?;
        let angles = Tensor::arange(positions)?.outer(Tensor::cat([rates.neg()?, rates])?)?.to(device)?;
        Ok(Self { cos: angles.cos()?, sin: angles.sin()? })
    }

    fn narrow(&self, start: usize, length: usize) -> Result<Self> {
        Ok(Self { cos: self.cos.narrow(0, start, length)?, sin: self.sin.narrow(0, start, length)? })
    }

    fn turn(&self, heads: &Tensor) -> Result<Tensor> {
        let partners = heads.unflatten(-1, [2, -1])?.flip(-2)?.reshape(heads.shape())?;
        heads.mul(&self.cos)?.addcmul(partners, &self.sin)
    }
}

struct Block {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_out: Linear,
    mlp_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
    /// The keys and values of the tokens so far, with room for the rest: `[2, heads, capacity, width]`.
    cache: Tensor,
}

impl Block {
    /// `x` is `[tokens, features]`, and follows `seen` earlier tokens.
    fn forward(&self, x: &Tensor, seen: usize, rotation: &Rotation) -> Result<Tensor> {
        let attended = self.attend(&self.attention_norm.normalize(x)?, seen, rotation)?;
        let x = (x + self.attention_out.project(&attended))?;
        let normalized = self.mlp_norm.normalize(&x)?;
        x + self.down.project(&self.gate.project(&normalized)?.silu()?.mul(self.up.project(&normalized)?)?)
    }

    fn attend(&self, x: &Tensor, seen: usize, rotation: &Rotation) -> Result<Tensor> {
        let (tokens, width) = (x.size(0)?, self.cache.size(3)?);
        let heads = |layer: &Linear| layer.project(x)?.unflatten(1, [-1, width as i64])?.transpose(0, 1);
        let (fresh, known) = (self.cache.narrow(2, seen, tokens)?, self.cache.narrow(2, 0, seen + tokens)?);
        fresh.get(0)?.copy_(rotation.turn(&heads(&self.key)?)?)?;
        fresh.get(1)?.copy_(heads(&self.value)?)?;
        let query = rotation.turn(&heads(&self.query)?)?;
        // Only the prompt comes as several tokens. A later one may look at everything.
        let options = ScaledDotProductAttentionOptions::new().is_causal(seen == 0).enable_gqa(true);
        let attended = Tensor::scaled_dot_product_attention_with(query, known.get(0)?, known.get(1)?, options)?;
        attended.transpose(0, 1)?.reshape([tokens as i64, -1])
    }
}

/// A model, with the text that it has read.
pub struct Llama {
    tokens: Tensor,
    rotation: Rotation,
    blocks: Vec<Block>,
    last_norm: Norm,
    head: Tensor,
    /// How many tokens it has read.
    seen: usize,
}

impl Llama {
    /// With room for a text of `capacity` tokens.
    pub fn new(config: &Config, weights: &Data, capacity: usize) -> Result<Self> {
        let tensor = |key: &str| weights.get(key)?.as_tensor().cloned();
        let norm = |name: &str| Ok(Norm { weight: tensor(&format!("{name}.weight"))?, eps: config.rms_norm_eps });
        let (tokens, last_norm) = (tensor("model.embed_tokens.weight")?, norm("model.norm")?);
        let heads = config.num_key_value_heads.unwrap_or(config.num_attention_heads.get());
        let width = config.head_dim.unwrap_or(config.hidden_size / config.num_attention_heads);
        let block = |at: usize| {
            let part = |name: &str, part: &str| tensor(&format!("model.layers.{at}.{name}_proj.{part}"));
            let linear = |name: &str| Ok(Linear { weight: part(name, "weight")?, bias: part(name, "bias").ok() });
            Ok(Block {
                attention_norm: norm(&format!("model.layers.{at}.input_layernorm"))?,
                query: linear("self_attn.q")?,
                key: linear("self_attn.k")?,
                value: linear("self_attn.v")?,
                attention_out: linear("self_attn.o")?,
                mlp_norm: norm(&format!("model.layers.{at}.post_attention_layernorm"))?,
                gate: linear("mlp.gate")?,
                up: linear("mlp.up")?,
                down: linear("mlp.down")?,
                cache: last_norm.weight.new_zeros([2, heads, capacity, width])?,
            })
        };
        let blocks = (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?;
        let rotation = Rotation::new(config.theta(), width, capacity, tokens.device())?;
        let head = tensor("lm_head.weight").unwrap_or_else(|_| tokens.clone());
        Ok(Self { tokens, rotation, blocks, last_norm, head, seen: 0 })
    }

    /// Reads the prompt, or later one more token, and scores every token that could come next.
    /// With `scores_all`, there is a row of scores after each of `ids`, and not only after the last.
    pub fn read(&mut self, ids: &Tensor, scores_all: bool) -> Result<Tensor> {
        let rotation = self.rotation.narrow(self.seen, ids.numel())?;
        let x = ids.to(self.tokens.device())?.embedding(&self.tokens)?;
        let x = self.blocks.iter().try_fold(x, |x, block| block.forward(&x, self.seen, &rotation))?;
        self.seen += ids.numel();
        let scored = if scores_all { x } else { x.get(-1)? };
        self.last_norm.normalize(&scored)?.linear(&self.head)
    }
}
