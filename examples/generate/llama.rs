//! The Llama family, for writing text one token after another.

use cresset::{
    Result, Tensor,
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
    num_attention_heads: usize,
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
    /// What the model needs that is not written here.
    pub fn unsupported(&self) -> Option<&str> {
        let rope = self.rope_parameters.as_ref().map(|rope| &*rope.rope_type);
        rope.filter(|&rope| rope != "default").or(Some(&*self.hidden_act).filter(|&act| act != "silu"))
    }
}

/// The weight `key` in few bits, if it is one that gains by that. The scores of tokens need 8.
pub fn quantized(key: &str, weight: &Tensor, scheme: Scheme) -> Option<Result<Tensor>> {
    (weight.dim() == 2).then(|| quantize(weight, if key.ends_with("_proj.weight") { scheme } else { Scheme::Int8 }))
}

struct Linear(Tensor, Option<Tensor>);

impl Linear {
    fn project(&self, x: &Tensor) -> Result<Tensor> {
        x.linear_with(&self.0, LinearOptions::new().bias(self.1.as_ref()))
    }
}

/// A weight and an epsilon.
struct Norm(Tensor, f64);

impl Norm {
    fn normalize(&self, x: &Tensor) -> Result<Tensor> {
        x.rms_norm_with(self.0.shape(), RmsNormOptions::new().weight(&self.0).eps(self.1))
    }
}

/// For each position, the angles by which it turns the pairs of features `i` and `i + width / 2`.
struct Rotation {
    cos: Tensor,
    /// Negated in the first half.
    sin: Tensor,
}

impl Rotation {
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
    seen: usize,
}

impl Llama {
    /// With room for a text of `capacity` tokens.
    pub fn new(config: &Config, weights: &Data, capacity: usize) -> Result<Self> {
        let tensor = |key: &str| weights.get(key)?.as_tensor().cloned();
        let norm = |name: &str| Ok(Norm(tensor(&format!("{name}.weight"))?, config.rms_norm_eps));
        let (tokens, last_norm) = (tensor("model.embed_tokens.weight")?, norm("model.norm")?);
        let heads = config.num_key_value_heads.unwrap_or(config.num_attention_heads);
        let width = config.head_dim.unwrap_or(config.hidden_size / config.num_attention_heads.max(1));
        let block = |at: usize| {
            let part = |name: &str, part: &str| tensor(&format!("model.layers.{at}.{name}_proj.{part}"));
            let linear = |name: &str| Ok(Linear(part(name, "weight")?, part(name, "bias").ok()));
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
                cache: last_norm.0.new_zeros([2, heads, capacity, width])?,
            })
        };
        let blocks = (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?;

        let theta = config.rope_parameters.as_ref().and_then(|rope| rope.rope_theta).or(config.rope_theta);
        let rates = (0..width / 2).map(|at| theta.unwrap_or(1e4).powf(-2.0 * at as f64 / width as f64) as f32);
        let rates = Tensor::from_slice(&rates.collect::<Vec<_>>(), [width / 2])?;
        let angles = Tensor::arange(capacity)?.outer(Tensor::cat([rates.neg()?, rates])?)?.to(tokens.device())?;
        let rotation = Rotation { cos: angles.cos()?, sin: angles.sin()? };
        let head = tensor("lm_head.weight").unwrap_or_else(|_| tokens.clone());
        Ok(Self { tokens, rotation, blocks, last_norm, head, seen: 0 })
    }

    /// Reads the prompt, or later one more token, and scores each token that could follow the last, or each of them.
    pub fn read(&mut self, ids: &Tensor, scores_all: bool) -> Result<Tensor> {
        let rotation = self.rotation.narrow(self.seen, ids.numel())?;
        let x = ids.to(self.tokens.device())?.embedding(&self.tokens)?;
        let x = self.blocks.iter().try_fold(x, |x, block| block.forward(&x, self.seen, &rotation))?;
        self.seen += ids.numel();
        self.last_norm.normalize(&if scores_all { x } else { x.get(-1)? })?.linear(&self.head)
    }
}
