//! Softmax and its relatives, which exponentiate without overflow.

use super::reduced::Reduced;
use crate::{is_grad_enabled, kernel::Fold, ops::prelude::*};

ops! {
    /// `exp(input)`, scaled to add up to 1 along `dim`. The values are converted to `dtype` first.
    [autocast(Autocast::Float32)]
    pub fn softmax(input: Tensor, dim: i64; dtype: Option<DType>) -> Tensor
    compute { normalized(input, dim, dtype, false) }
    backward SoftmaxBackward0 { input: |grad, result| softmax_gradient(&grad, &result, dim) }

    /// The logarithm of `softmax`, which stays accurate where that rounds to 0.
    [autocast(Autocast::Float32)]
    pub fn log_softmax(input: Tensor, dim: i64; dtype: Option<DType>) -> Tensor
    compute { normalized(input, dim, dtype, true) }
    backward LogSoftmaxBackward0 {
        input: |grad, result| {
            let total = grad.sum_with(SumOptions::new().dim(dim).keepdim(true).dtype(grad.dtype().widened()))?;
            match is_grad_enabled() {
                true => &grad - result.exp()? * total,
                false => {
                    map!(Common, |grad, result, total| float: grad - exp(result) * total)?.evaluate_as(input.dtype())
                }
            }
        },
    }

    /// `exp(input)`, scaled to add up to 1 along `dim`: by default 0 for a rank of 0, 1 or 3, and otherwise 1.
    [named("softmax"), at(Op::FUNCTIONAL)]
    pub(crate) fn functional_softmax(input: Tensor; dim: Option<i64>; dtype: Option<DType>) -> Tensor
    compute { input.softmax_with(or_implicit(dim, input), SoftmaxOptions::new().dtype(dtype)) }

    /// The logarithm of `softmax`, which stays accurate where that rounds to 0.
    [named("log_softmax"), at(Op::FUNCTIONAL)]
    pub(crate) fn functional_log_softmax(input: Tensor; dim: Option<i64>; dtype: Option<DType>) -> Tensor
    compute { input.log_softmax_with(or_implicit(dim, input), LogSoftmaxOptions::new().dtype(dtype)) }

    /// The `softmax` of `-input`.
    [at(Op::FUNCTIONAL)]
    pub fn softmin(input: Tensor; dim: Option<i64>; dtype: Option<DType>) -> Tensor
    compute { input.neg()?.softmax_with(or_implicit(dim, input), SoftmaxOptions::new().dtype(dtype)) }

    /// `log(sum(exp(input)))` along `dim`, without overflow.
    [autocast(Autocast::Float32)]
    pub fn logsumexp(input: Tensor, dim: Ints; keepdim: bool = false) -> Tensor
    compute {
        let reduced = Reduced::new(&input.shape(), Some(dim), keepdim)?;
        reduced.finish(&kept_logsumexp(&widened(input)?, dim)?.to_dtype(input.dtype().or_float())?)
    }
    backward LogsumexpBackward0 {
        input: |grad, input, result| {
            let reduced = Reduced::new(&input.shape(), Some(dim), keepdim)?;
            reduced.kept(&grad)? * (widened(&input)? - reduced.kept(&result))?.exp()
        },
    }
}

fn or_implicit(dim: Option<i64>, input: &Tensor) -> i64 {
    dim.unwrap_or(if matches!(input.dim(), 0 | 1 | 3) { 0 } else { 1 })
}

fn normalized(input: &Tensor, dim: i64, dtype: Option<DType>, log: bool) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(input.dtype());
    check_float(dtype)?;
    let lines = input.transpose(dim, -1)?.window().packed(dtype)?;
    let out = Window::empty(lines.shape(), dtype, input.device())?;
    if input.numel() > 0 {
        let width = lines.shape().last().copied().unwrap_or(1);
        let rows = Layout::contiguous(&[input.numel() / width, width])?;
        let source = lines.with_layout(Layout { offset: lines.layout.offset, ..rows.clone() });
        out.backend()?.softmax(&source, log, &out.with_layout(rows))?;
    }
    Tensor::from_window(out).transpose(dim, -1)?.contiguous()
}

fn softmax_gradient(grad: &Tensor, result: &Tensor, dim: i64) -> Result<Tensor> {
    let expected = (widened(grad)? * result)?.sum_with(SumOptions::new().dim(dim).keepdim(true))?;
    match is_grad_enabled() {
        true => (grad - expected) * result,
        false => map!(Common, |grad, expected, result| float: (grad - expected) * result)?.evaluate_as(result.dtype()),
    }
}

fn kept_logsumexp(input: &Tensor, dim: &[i64]) -> Result<Tensor> {
    let reduced = Reduced::new(&input.shape(), Some(dim), true)?;
    if reduced.count() == 0 {
        return input.new_full(reduced.kept_shape(), f64::NEG_INFINITY);
    }
    let greatest = reduced.fold(Fold::Max, input, input.dtype(), 1.0)?;
    let total = reduced.kept_sum(&map!(Common, |input, greatest| float: exp(input - greatest))?.evaluate()?)?;
    map!(Common, |total, greatest| float: choose(is_finite(greatest), greatest + log(total), greatest))?.evaluate()
}
