//! Scaled dot-product attention.

use crate::ops::prelude::*;

ops! {
    /// `softmax(query @ key.mT * scale + mask) @ value`. A `bool` mask is true where a query may look, and a query that
    /// may look nowhere gets zeros. With `enable_gqa`, several heads of the query share each head of the key and value.
    [at(Op::FUNCTIONAL), autocast(Autocast::Lower)]
    pub fn scaled_dot_product_attention(
        query: Tensor, key: Tensor, value: Tensor;
        attn_mask: Option<Tensor>, dropout_p: f64 = 0.0, is_causal: bool = false;
        scale: Option<f64>, enable_gqa: bool = false
    ) -> Tensor
    compute {
        let attention = Attention { dropout_p, scale, enable_gqa };
        attention.check(query, key, value)?;
        ensure!(!is_causal || attn_mask.is_none(), Value, "a mask cannot be given together with is_causal");
        match attn_mask {
            Some(mask) => attention.masked(query, key, value, mask),
            None => {
                let bias = is_causal.then(|| causal_bias(query, key)).transpose()?;
                attention.apply(&attention.weights(query, key, bias.as_ref())?, value)
            }
        }
    }
}

/// The steps of attention. Between them, 16-bit floats are held as `float32`.
pub(super) struct Attention {
    pub dropout_p: f64,
    pub scale: Option<f64>,
    pub enable_gqa: bool,
}

impl Attention {
    fn check(&self, query: &Tensor, key: &Tensor, value: &Tensor) -> Result<()> {
        let dtype = same_dtype([query, key, value])?;
        ensure!(dtype.is_floating_point(), DType, "it is not defined for {dtype}");
        let (q, k, v) = (query.shape(), key.shape(), value.shape());
        let fits = match (&*q, &*k, &*v) {
            ([.., _, width], [.., keys, same], [.., values, _]) => width == same && keys == values,
            _ => false,
        };
        ensure!(
            fits,
            Shape,
            "the query {q}, key {k} and value {v} must be […, targets, e], […, sources, e] and […, sources, ev]"
        );
        let shares = |shape: &[usize]| match (&*q, shape) {
            ([.., all, _, _], [.., heads, _, _]) => all.is_multiple_of(*heads),
            _ => false,
        };
        ensure!(
            !self.enable_gqa || (shares(&k) && shares(&v)),
            Shape,
            "the heads of the key {k} and the value {v} must divide those of the query {q}"
        );
        Ok(())
    }

    /// How much each query takes from each key, where `bias` is added to the scores.
    pub fn weights(&self, query: &Tensor, key: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let (wide, width) = (query.dtype().widened(), query.size(-1)?.max(1));
        let query = query.to_dtype(wide)?.mul(self.scale.unwrap_or(1.0 / (width as f64).sqrt()))?;
        let bias = bias.map(|bias| bias.to_dtype(wide)).transpose()?;
        let weights = self.product(&query, &key.to_dtype(wide)?.mt()?, bias.as_ref())?.softmax(-1)?;
        if self.dropout_p == 0.0 { Ok(weights) } else { weights.dropout_with(DropoutOptions::new().p(self.dropout_p)) }
    }

    pub fn apply(&self, weights: &Tensor, value: &Tensor) -> Result<Tensor> {
        self.product(weights, &value.to_dtype(weights.dtype())?, None)?.to_dtype(value.dtype())
    }

    /// Rows that are masked whole would give NaN. They are found in the mask, which is smaller than the scores, let
    /// through, and zeroed in the output.
    fn masked(&self, query: &Tensor, key: &Tensor, value: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let (dtype, last) = (mask.dtype(), AmaxOptions::new().dim(-1).keepdim(true));
        ensure!(
            [DType::Bool, DType::Float32, query.dtype()].contains(&dtype),
            DType,
            "the mask must be bool, float32 or {}, not {dtype}",
            query.dtype()
        );
        let greatest = if mask.numel() == 0 { mask.new_zeros(1)? } else { mask.detach()?.amax_with(last)? };
        let is_blind = greatest.eq(if dtype == DType::Bool { 0.0 } else { f64::NEG_INFINITY })?;
        let bias = match dtype {
            DType::Bool => {
                map!(Float, |mask, is_blind| float: choose(nonzero(mask + is_blind), 0.0, -infinity()))?.evaluate()?
            }
            _ => mask.masked_fill(&is_blind, 0)?,
        };
        self.apply(&self.weights(query, key, Some(&bias))?, value)?.masked_fill(is_blind, 0)
    }

    /// `a @ b + bias`. Heads of `a` that share a head of `b` become one more batch dimension, so nothing is repeated.
    fn product(&self, a: &Tensor, b: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        if !self.enable_gqa || a.size(-3)? == b.size(-3)? {
            return a.batched_product(b, bias);
        }
        let (heads, shared) = (a.size(-3)?, b.size(-3)?);
        let grouped = |tensor: &Tensor| match *tensor.shape() {
            [.., 1, _, _] => tensor.unsqueeze(-3),
            [.., _, _, _] => tensor.unflatten(-3, [shared, heads / shared]),
            _ => Ok(tensor.clone()),
        };
        let product = grouped(a)?.batched_product(b.unsqueeze(-3)?, bias.map(grouped).transpose()?.as_ref())?;
        product.flatten_with(FlattenOptions::new().start_dim(-4).end_dim(-3))
    }
}

/// -∞ where a key comes after a query, counting both from the start, and else 0.
fn causal_bias(query: &Tensor, key: &Tensor) -> Result<Tensor> {
    let (targets, sources) = (query.size(-2)?, key.size(-2)?);
    let positions = Tensor::arange_with(targets.max(sources), ArangeOptions::new().device(query.device()))?;
    let (row, column) = (positions.narrow(0, 0, targets)?.unsqueeze(1)?, positions.narrow(0, 0, sources)?);
    map!(Float, |row, column| float: choose(column > row, -infinity(), 0.0))?.evaluate()
}
