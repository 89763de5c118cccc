//! Scaled dot-product attention.

use crate::{is_grad_enabled, kernel::Attention, ops::prelude::*};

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
        check_operands([query, key, value], attn_mask, enable_gqa)?;
        ensure!(!is_causal || attn_mask.is_none(), Value, "a mask cannot be given together with is_causal");
        let steps = Steps::new(query, dropout_p, scale)?;
        // Whether PyTorch would take its flash kernel, whose output has the query's strides and is saved for backward.
        let is_flash = [query, key, value].iter().all(|factor| {
            let Layout { shape, strides, .. } = factor.window().layout;
            shape.len() == 4 && strides[3] == 1 && Some(&shape[3]) == query.shape().last()
        });
        if !enable_gqa || (query.size(-3)? == key.size(-3)? && query.size(-3)? == value.size(-3)?) {
            return steps.attend([query, key, value], attn_mask, is_causal, is_flash);
        }
        // The heads that share a key and a value become one more batch dimension, so that nothing is repeated.
        let (heads, shared) = (query.size(-3)?, key.size(-3)?);
        ensure!(shared > 0 && value.size(-3)? > 0, Shape, "the key and the value need a head to share");
        let grouped = |tensor: &Tensor| match *tensor.shape() {
            [.., 1, _, _] => tensor.unsqueeze(-3),
            [.., _, _, _] => tensor.unflatten(-3, [shared, heads / shared]),
            _ => Ok(tensor.clone()),
        };
        // Unless the value has the key's number of heads, it is repeated to the query's.
        let value = match value.size(-3)? {
            count if count == shared => value.unsqueeze(-3)?,
            count => {
                let mut shape = value.unsqueeze(-3)?.shape();
                shape[value.dim() - 2] = heads / count;
                grouped(&merged_heads(value.unsqueeze(-3)?.expand(shape)?)?)?
            }
        };
        let (factors, mask) = ([&grouped(query)?, &key.unsqueeze(-3)?, &value], attn_mask.map(grouped).transpose()?);
        merged_heads(steps.attend(factors, mask.as_ref(), is_causal, is_flash)?)
    }
}

fn merged_heads(grouped: Tensor) -> Result<Tensor> {
    grouped.flatten_with(FlattenOptions::new().start_dim(-4).end_dim(-3))
}

fn check_operands([query, key, value]: [&Tensor; 3], mask: Option<&Tensor>, enable_gqa: bool) -> Result<()> {
    same_device([query, key, value].into_iter().chain(mask))?;
    let dtype = same_dtype([query, key, value])?;
    check_float(dtype)?;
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
        !enable_gqa || (shares(&k) && shares(&v)),
        Shape,
        "the heads of the key {k} and the value {v} must divide those of the query {q}"
    );
    let of_mask = mask.map_or(dtype, Tensor::dtype);
    ensure!(
        [DType::Bool, DType::Float32, dtype].contains(&of_mask),
        DType,
        "the mask must be bool, float32 or {dtype}, not {of_mask}"
    );
    Ok(())
}

/// The steps of attention. Between them, 16-bit floats are held as `float32`.
pub(super) struct Steps {
    pub dropout_p: f64,
    pub scale: f64,
}

impl Steps {
    pub fn new(query: &Tensor, dropout_p: f64, scale: Option<f64>) -> Result<Self> {
        Ok(Self { dropout_p, scale: scale.unwrap_or(1.0 / (query.size(-1)?.max(1) as f64).sqrt()) })
    }

    /// By the fused kernels where they serve, and else step by step.
    fn attend(&self, factors: [&Tensor; 3], mask: Option<&Tensor>, is_causal: bool, is_flash: bool) -> Result<Tensor> {
        let [query, key, value] = factors;
        let suits = |factor: &Tensor| factor.numel() > 0 && factor.shape()[factor.dim() - 1] <= Attention::WIDEST;
        let mask_learns = is_grad_enabled() && mask.is_some_and(Tensor::requires_grad);
        if self.dropout_p == 0.0 && !mask_learns && query.dtype() != DType::Float64 && factors.into_iter().all(suits) {
            let (output, _) = Tensor::fused_attention(query, key, value, mask, is_causal, self.scale, is_flash)?;
            // Elsewhere PyTorch lets the output be written to before the backward pass, so the saved one is kept apart.
            return if is_flash || !output.requires_grad() { Ok(output) } else { output.deep_clone() };
        }
        let (bias, is_blind) = open_bias(query, key, mask, is_causal)?;
        let output = Self::apply(&self.weights(query, key, bias.as_ref())?, value)?;
        if let Some(is_blind) = is_blind { output.masked_fill(is_blind, 0) } else { Ok(output) }
    }

    /// How much each query takes from each key, where `bias` is added to the scores.
    pub fn weights(&self, query: &Tensor, key: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let wide = query.dtype().widened();
        let (query, bias) = (query.to_dtype(wide)?.mul(self.scale)?, bias.map(|bias| bias.to_dtype(wide)).transpose()?);
        let weights = query.batched_product(key.to_dtype(wide)?.mt()?, bias.as_ref())?.softmax(-1)?;
        if self.dropout_p == 0.0 { Ok(weights) } else { weights.dropout_with(DropoutOptions::new().p(self.dropout_p)) }
    }

    /// Each query's weighted sum of the values.
    pub fn apply(weights: &Tensor, value: &Tensor) -> Result<Tensor> {
        weights.batched_product(value.to_dtype(weights.dtype())?, None)?.to_dtype(value.dtype())
    }
}

/// What is added to the scores, and which queries may look nowhere. Their rows would give NaN, so they are found in the
/// mask, which is smaller than the scores, and let through, for the caller to zero.
pub(super) fn open_bias(
    query: &Tensor,
    key: &Tensor,
    mask: Option<&Tensor>,
    is_causal: bool,
) -> Result<(Option<Tensor>, Option<Tensor>)> {
    let Some(mask) = mask else { return Ok((is_causal.then(|| causal_bias(query, key)).transpose()?, None)) };
    let (is_bool, last) = (mask.dtype() == DType::Bool, AmaxOptions::new().dim(-1).keepdim(true));
    let greatest = if mask.numel() == 0 { mask.new_zeros(1)? } else { mask.detach()?.amax_with(last)? };
    let is_blind = greatest.eq(if is_bool { 0.0 } else { f64::NEG_INFINITY })?;
    let bias = match is_bool {
        true => map!(Float, |mask, is_blind| float: choose(nonzero(mask + is_blind), 0.0, -infinity()))?.evaluate()?,
        false => mask.masked_fill(&is_blind, 0)?,
    };
    Ok((Some(bias), Some(is_blind)))
}

/// -∞ where a key comes after a query, counting both from the start, and else 0.
fn causal_bias(query: &Tensor, key: &Tensor) -> Result<Tensor> {
    let (targets, sources) = (query.size(-2)?, key.size(-2)?);
    let positions = Tensor::arange_with(targets.max(sources), ArangeOptions::new().device(query.device()))?;
    let (row, column) = (positions.narrow(0, 0, targets)?.unsqueeze(1)?, positions.narrow(0, 0, sources)?);
    map!(Float, |row, column| float: choose(column > row, -infinity(), 0.0))?.evaluate()
}

#[cfg(test)]
mod tests {
    use crate::{ErrorKind, Result, Tensor, options::ScaledDotProductAttentionOptions};

    /// PyTorch divides by zero here, so the fixtures cannot ask it.
    #[test]
    fn sharing_no_heads_is_an_error() -> Result<()> {
        let with_heads = |heads: usize| Tensor::ones([heads, 2, 2]);
        for (of_key, of_value) in [(0, 1), (2, 0)] {
            let (query, key, value) = (with_heads(0)?, with_heads(of_key)?, with_heads(of_value)?);
            let options = ScaledDotProductAttentionOptions::new().enable_gqa(true);
            let refusal = Tensor::scaled_dot_product_attention_with(query, key, value, options).unwrap_err();
            assert_eq!(refusal.kind(), ErrorKind::Shape);
        }
        Ok(())
    }
}
