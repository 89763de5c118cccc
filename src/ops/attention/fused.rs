//! Attention as one node of the graph, whose kernels never store the scores.

use super::dot_product::{Steps, open_bias};
use crate::{
    is_grad_enabled,
    kernel::{Attention, Upstream},
    ops::prelude::*,
};

ops! {
    /// Attention over operands that are not empty, and whose batch dimensions broadcast. If `like_query`, the output's
    /// dimensions lie in the order of the query's. The statistics are the backward kernel's, and have no gradient.
    pub(crate) fn fused_attention(
        query: Tensor, key: Tensor, value: Tensor, mask: Option<Tensor>, is_causal: bool, scale: f64, like_query: bool
    ) -> (output, statistics)
    compute {
        let attention = operands([query, key, value], mask, is_causal, scale)?;
        let shape = with_width(&attention.query, value.size(-1)?);
        let mut layout = Layout::following(&shape, like_query.then_some(&attention.query.layout).into_iter())?;
        if layout.strides[shape.len() - 1] != 1 {
            layout = Layout::contiguous(&shape)?;
        }
        let output = Window::allocate(layout, query.dtype(), query.device())?;
        let statistics = Window::empty(&with_width(&output, 2), DType::Float32, query.device())?;
        output.backend()?.attend(&attention, &output, &statistics)?;
        Ok((Tensor::from_window(output), Tensor::from_window(statistics)))
    }
    backward ScaledDotProductFlashAttentionBackward0 {
        query: |grad, query, key, value, mask: Option<Tensor>, output, statistics, memo: Memo| {
            gradient(0, &memo, &[query, key, value, grad, output, statistics], mask, is_causal, scale)
        },
        key: |grad, query, key, value, mask: Option<Tensor>, output, statistics, memo: Memo| {
            gradient(1, &memo, &[query, key, value, grad, output, statistics], mask, is_causal, scale)
        },
        value: |grad, query, key, value, mask: Option<Tensor>, output, statistics, memo: Memo| {
            gradient(2, &memo, &[query, key, value, grad, output, statistics], mask, is_causal, scale)
        },
    }
}

fn with_width(window: &Window, width: usize) -> Dims {
    let mut shape = window.shape().clone();
    shape[window.layout.rank() - 1] = width;
    shape
}

/// The windows, with their batch dimensions broadcast.
fn operands(factors: [&Tensor; 3], mask: Option<&Tensor>, causal: bool, scale: f64) -> Result<Attention> {
    let mut batch = Dims::default();
    for factor in factors {
        batch = Dims::broadcast(&batch, &factor.shape()[..factor.dim() - 2])?;
    }
    let spread = |tensor: &Tensor, rows: &Tensor, columns: usize| -> Result<Window> {
        let (window, mut shape) = (tensor.window(), batch.clone());
        shape.push(rows.size(-2)?);
        shape.push(columns);
        Ok(window.with_layout(window.layout.broadcast_to(&shape)?))
    };
    let whole = |factor: &Tensor| spread(factor, factor, factor.size(-1)?);
    let [query, key, value] = factors;
    let mask = mask.map(|mask| spread(mask, query, key.size(-2)?)).transpose()?;
    Ok(Attention { query: whole(query)?, key: whole(key)?, value: whole(value)?, mask, causal, scale })
}

/// The gradient of the query, the key or the value, in `float32` and for each head. All three are found at once.
fn gradient(
    factor: usize,
    memo: &Memo,
    [query, key, value, grad, output, statistics]: &[Tensor; 6],
    mask: Option<Tensor>,
    is_causal: bool,
    scale: f64,
) -> Result<Tensor> {
    let all = memo.get(|| {
        if is_grad_enabled() {
            return composite_gradients([query, key, value], grad, mask.as_ref(), is_causal, scale);
        }
        let attention = operands([query, key, value], mask.as_ref(), is_causal, scale)?;
        let delta = row_sums(map!(Common, |grad, output| float: grad * output)?.evaluate_as(DType::Float32)?)?;
        let upstream = Upstream {
            grad: grad.window(),
            statistics: statistics.window(),
            delta: delta.window().packed(DType::Float32)?,
        };
        let mut grads = Vec::new();
        for factor in [&attention.query, &attention.key, &attention.value] {
            grads.push(Window::empty(factor.shape(), DType::Float32, factor.device())?);
        }
        upstream.grad.backend()?.attend_grad(&attention, &upstream, [&grads[0], &grads[1], &grads[2]])?;
        Ok(grads.into_iter().map(Tensor::from_window).collect())
    })?;
    Ok(all[factor].clone())
}

fn row_sums(terms: Tensor) -> Result<Tensor> {
    terms.sum_with(SumOptions::new().dim(-1).keepdim(true))
}

/// The backward kernel's twin, which can be differentiated in its turn.
fn composite_gradients(
    [query, key, value]: [&Tensor; 3],
    grad: &Tensor,
    mask: Option<&Tensor>,
    is_causal: bool,
    scale: f64,
) -> Result<Vec<Tensor>> {
    let times = |left: &Tensor, right: &Tensor| left.batched_product(right.float()?, None);
    let (bias, is_blind) = open_bias(query, key, mask, is_causal)?;
    let weights = Steps { dropout_p: 0.0, scale }.weights(query, key, bias.as_ref())?;
    let grad = is_blind.map_or_else(|| grad.float(), |is_blind| grad.float()?.masked_fill(is_blind, 0))?;
    let weighted_flows = times(&grad, &value.mt()?)?.mul(&weights)?;
    let slopes = weighted_flows.sub(weights.mul(row_sums(weighted_flows.clone())?)?)?.mul(scale)?;
    Ok(vec![times(&slopes, key)?, times(&slopes.mt()?, query)?, times(&weights.mt()?, &grad)?])
}
