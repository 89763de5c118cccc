//! Attention with its projections and heads, which is all of `nn.MultiheadAttention` but the state.

use super::dot_product::Steps;
use crate::ops::prelude::*;

ops! {
    /// What `nn.MultiheadAttention` computes, for `[length, batch, features]` or `[length, features]`. A `bool` mask is
    /// true where a query may *not* look. There are weights only if `need_weights`.
    [at(Op::FUNCTIONAL)]
    pub fn multi_head_attention_forward(
        query: Tensor, key: Tensor, value: Tensor, embed_dim_to_check: i64, num_heads: i64,
        in_proj_weight: Option<Tensor>, in_proj_bias: Option<Tensor>, bias_k: Option<Tensor>, bias_v: Option<Tensor>,
        add_zero_attn: bool, dropout_p: f64, out_proj_weight: Tensor, out_proj_bias: Option<Tensor>;
        training: bool = true, key_padding_mask: Option<Tensor>, need_weights: bool = true, attn_mask: Option<Tensor>,
        use_separate_proj_weight: bool = false,
        q_proj_weight: Option<Tensor>, k_proj_weight: Option<Tensor>, v_proj_weight: Option<Tensor>,
        static_k: Option<Tensor>, static_v: Option<Tensor>, average_attn_weights: bool = true, is_causal: bool = false
    ) -> (attn_output, attn_output_weights?)
    compute {
        let heads = Heads::new([query, key, value], embed_dim_to_check, num_heads)?;
        ensure!(!is_causal || attn_mask.is_some(), Value, "is_causal only describes the mask, which must be given too");
        ensure!(bias_k.is_some() == bias_v.is_some(), Value, "the key and the value must both have a bias, or neither");
        let separate = [q_proj_weight, k_proj_weight, v_proj_weight];
        let [q, k, v] = match (use_separate_proj_weight, in_proj_weight, separate) {
            (false, Some(weight), _) => heads.project_packed([query, key, value], weight, in_proj_bias)?,
            (true, _, [Some(q), Some(k), Some(v)]) => heads.project([query, key, value], [q, k, v], in_proj_bias)?,
            _ => bail!(Value, "a weight of the input projection is missing"),
        };
        let sources = static_k.unwrap_or(&k).size(-2)?;
        let k = heads.extended(k, static_k, bias_k, add_zero_attn)?;
        let v = heads.extended(v, static_v, bias_v, add_zero_attn)?;
        let (keys, values) = (k.size(-2)?, v.size(-2)?);
        ensure!(keys == values, Shape, "there are {keys} keys, but {values} values");
        let is_causal = is_causal && key_padding_mask.is_none() && !need_weights;
        let mask = heads.mask(attn_mask.filter(|_| !is_causal), key_padding_mask, &q, sources, keys)?;

        let steps = Steps::new(&q, if training { dropout_p } else { 0.0 }, None)?;
        let weights = need_weights.then(|| steps.weights(&q, &k, mask.as_ref())).transpose()?;
        let output = match &weights {
            Some(weights) => Steps::apply(weights, &v)?,
            None => {
                let options = ScaledDotProductAttentionOptions::new().dropout_p(steps.dropout_p);
                let options = options.attn_mask(mask.as_ref()).is_causal(is_causal);
                Tensor::scaled_dot_product_attention_with(&q, k, v, options)?
            }
        };
        let output = output.permute([2, 0, 1, 3])?.reshape(query.shape())?;
        let output = output.linear_with(out_proj_weight, LinearOptions::new().bias(out_proj_bias))?;
        let weights = weights.map(|weights| heads.returned_weights(weights, average_attn_weights, q.dtype()));
        Ok((output, weights.transpose()?))
    }
}

/// The sizes of `[batch, count, length, width]`, which is how queries, keys and values are held once projected.
struct Heads {
    is_batched: bool,
    batch: usize,
    count: usize,
    width: usize,
}

impl Heads {
    fn new(inputs: [&Tensor; 3], features: i64, count: i64) -> Result<Self> {
        let [q, k, v] = inputs.map(Tensor::shape);
        let batch = match (&*q, &*k, &*v) {
            ([_, _], [keys, _], [values, _]) if keys == values => 1,
            ([_, batch, _], [_, same, _], [_, _, _]) if batch == same && k[..2] == v[..2] => *batch,
            _ => bail!(Shape, "the query {q}, key {k} and value {v} must have one batch, and the last two one length"),
        };
        ensure!(q[q.len() - 1] as i64 == features, Shape, "the query {q} must have {features} features");
        ensure!(count > 0 && features % count == 0, Value, "{features} features cannot be shared among {count} heads");
        let count = to_size(count, "the number of heads")?;
        Ok(Self { is_batched: q.len() == 3, batch, count, width: q[q.len() - 1] / count })
    }

    fn split(&self, projected: &Tensor) -> Result<Tensor> {
        projected.reshape([projected.size(0)?, self.batch, self.count, self.width])?.permute([1, 2, 0, 3])
    }

    fn thirds(&self, packed: &Tensor, dim: i64) -> Result<Vec<Tensor>> {
        packed.split_with_sizes_with([self.count * self.width; 3], SplitWithSizesOptions::new().dim(dim))
    }

    fn project(&self, inputs: [&Tensor; 3], weights: [&Tensor; 3], bias: Option<&Tensor>) -> Result<[Tensor; 3]> {
        let biases = bias.map_or(Ok(Vec::new()), |bias| self.thirds(bias, 0))?;
        let one =
            |at: usize| self.split(&inputs[at].linear_with(weights[at], LinearOptions::new().bias(biases.get(at)))?);
        Ok([one(0)?, one(1)?, one(2)?])
    }

    /// Self-attention takes one product instead of three.
    fn project_packed(&self, inputs: [&Tensor; 3], weight: &Tensor, bias: Option<&Tensor>) -> Result<[Tensor; 3]> {
        if !inputs.iter().all(|input| input.is(inputs[0])) {
            let weights = self.thirds(weight, 0)?;
            return self.project(inputs, [&weights[0], &weights[1], &weights[2]], bias);
        }
        let parts = self.thirds(&inputs[0].linear_with(weight, LinearOptions::new().bias(bias))?, -1)?;
        Ok([self.split(&parts[0])?, self.split(&parts[1])?, self.split(&parts[2])?])
    }

    /// The keys or the values: `fixed` ones or else the `projected`, followed by a learnt one and one of zeros.
    fn extended(
        &self,
        projected: Tensor,
        fixed: Option<&Tensor>,
        bias: Option<&Tensor>,
        add_zero: bool,
    ) -> Result<Tensor> {
        let mut parts = vec![projected];
        if let Some(fixed) = fixed {
            let (shape, rows, width) = (fixed.shape(), self.batch * self.count, self.width);
            ensure!(bias.is_none(), Value, "a bias cannot be added to a static key or value");
            ensure!(
                shape.len() == 3 && [shape[0], shape[2]] == [rows, width],
                Shape,
                "a static key or value must be [{rows}, length, {width}], not {shape}"
            );
            parts[0] = fixed.unflatten(0, [self.batch, self.count])?;
        }
        let one = [self.batch, self.count, 1, self.width];
        if let Some(bias) = bias {
            parts.push(bias.reshape(&one[1..])?.expand(one)?);
        }
        if add_zero {
            parts.push(parts[0].new_zeros(one)?);
        }
        if parts.len() == 1 { Ok(parts.remove(0)) } else { Tensor::cat_with(parts, CatOptions::new().dim(2)) }
    }

    /// Both masks as one term of the scores. They cover `sources` keys; the rest of the `total` are open to all.
    fn mask(
        &self,
        by_pair: Option<&Tensor>,
        by_key: Option<&Tensor>,
        query: &Tensor,
        sources: usize,
        total: usize,
    ) -> Result<Option<Tensor>> {
        let (targets, mut terms) = (query.size(-2)?, Vec::new());
        if let Some(mask) = by_pair {
            let (shape, each) = (mask.shape(), [self.batch * self.count, targets, sources]);
            ensure!(
                *shape == each[1..] || shape == each,
                Shape,
                "the mask must be {:?} or {each:?}, not {shape}",
                &each[1..]
            );
            terms.push(if shape == each { mask.unflatten(0, [self.batch, self.count])? } else { mask.clone() });
        }
        if let Some(mask) = by_key {
            let (shape, wanted) = (mask.shape(), &[self.batch, sources][usize::from(!self.is_batched)..]);
            ensure!(*shape == *wanted, Shape, "the key padding mask must be {wanted:?}, not {shape}");
            terms.push(mask.reshape([self.batch, 1, 1, sources])?);
        }
        let terms = terms.into_iter().map(|mask| additive(mask, query.dtype()));
        let Some(mask) = terms.reduce(|first, second| first + second?).transpose()? else { return Ok(None) };
        if total == sources {
            return Ok(Some(mask));
        }
        let open = mask.new_zeros([&mask.shape()[..mask.dim() - 1], &[total - sources]].concat())?;
        Tensor::cat_with([mask, open], CatOptions::new().dim(-1)).map(Some)
    }

    /// The weights as the caller gets them.
    fn returned_weights(&self, weights: Tensor, averaged: bool, dtype: DType) -> Result<Tensor> {
        let weights = if averaged { weights.mean_with(MeanOptions::new().dim(1))? } else { weights };
        if self.is_batched { weights } else { weights.select(0, 0)? }.to_dtype(dtype)
    }
}

/// A mask as a term of the scores: -∞ where a `bool` one is true.
fn additive(mask: Tensor, dtype: DType) -> Result<Tensor> {
    if mask.is_floating_point() {
        return mask.to_dtype(dtype.widened());
    }
    ensure!(mask.dtype() == DType::Bool, DType, "a mask must be bool or floating-point, not {}", mask.dtype());
    map!(Float, |mask| float: choose(nonzero(mask), -infinity(), 0.0))?.evaluate()
}
