//! Ops that take each element from one operand or another.

use super::formulas::unchanged;
use crate::{dispatch::Term, ops::prelude::*};

ops! {
    /// `input` where `condition` is true, and `other` elsewhere.
    [named("where")]
    pub fn r#where(condition: Tensor, input: Operand, other: Operand) -> Tensor
    pointwise { chosen(condition, input, other) }
    backward WhereBackward0 {
        input: |grad, condition| Tensor::r#where(condition, grad, 0),
        other: |grad, condition| Tensor::r#where(condition, 0, grad),
    }

    /// This tensor where `condition` is true, and `other` elsewhere.
    [named("where"), at(Op::METHOD)]
    pub(crate) fn keep_where(input: Tensor, condition: Tensor, other: Operand) -> Tensor
    compute { Tensor::r#where(condition, input, other) }

    /// `value`, a number or a 0-d tensor, where `mask` is true, and `input` elsewhere.
    pub fn masked_fill, masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor
    pointwise {
        match value {
            TensorOrScalar::Scalar(value) => value.check_fits(input.dtype()).and_then(|()| chosen(mask, value, input)),
            TensorOrScalar::Tensor(value) => {
                ensure!(value.dim() == 0, Shape, "the value must be a 0-d tensor, not one of shape {}", value.shape());
                chosen(mask, Unpromoted(value), input)
            }
        }
    }
    backward MaskedFillBackward0 {
        input: |grad, mask| grad.masked_fill(mask, 0),
        value: |grad, mask| Tensor::r#where(mask, grad, 0),
    }

    /// Replaces NaN, +∞ and -∞: by default with 0 and with the dtype's greatest and least finite values.
    pub fn nan_to_num, nan_to_num_(input: Tensor; nan: Option<f64>, posinf: Option<f64>, neginf: Option<f64>) -> Tensor
    pointwise {
        if !input.is_floating_point() {
            return unchanged(input);
        }
        let largest = input.dtype().largest_float();
        let (undefined, high, low) = (nan.unwrap_or(0.0), posinf.unwrap_or(largest), neginf.unwrap_or(-largest));
        map!(Common, |input, undefined, high, low| float: {
            choose(is_finite(input), input, choose(is_nan(input), undefined, choose(sign_bit(input), low, high)))
        })
    }
    backward NanToNumBackward0 { input: |grad, input| grad * input.isfinite() }
}

fn chosen(mask: &Tensor, a: impl Term, b: impl Term) -> Result<Map> {
    ensure!(mask.dtype() == DType::Bool, DType, "the mask must be bool, not {}", mask.dtype());
    let mask = Unpromoted(mask);
    map!(Common, |mask, a, b| float: choose(nonzero(mask), a, b), int: choose(nonzero(mask), a, b))
}
