//! Signs and magnitudes.

use super::formulas::numeric;
use crate::ops::prelude::*;

ops! {
    /// `-input`.
    pub fn neg, neg_(input: Tensor) -> Tensor
    pointwise {
        ensure!(input.dtype() != DType::Bool, DType, "it is not defined for bool; use logical_not");
        map!(Common, |input| float: -input, int: neg(input))
    }
    backward NegBackward0 { input: |grad| -grad }

    /// The tensor itself.
    pub fn positive(input: Tensor) -> Tensor
    compute {
        check_not_bool(input.dtype())?;
        Ok(input.clone())
    }

    /// The absolute value.
    pub fn abs, abs_(input: Tensor) -> Tensor
    pointwise { numeric(map!(Common, |input| float: abs(input), int: abs(input))) }
    backward AbsBackward0 { input: |grad, input| grad * input.sign() }

    /// -1, 0 or 1, as the element is negative, zero or positive. NaN gives 0.
    pub fn sign, sign_(input: Tensor) -> Tensor
    pointwise {
        map!(Common, |input|
            float: truth(gt(input, 0.0)) - truth(lt(input, 0.0)),
            int: min(max(input, int(-1)), int(1))
        )
    }
    backward SignBackward0 { input: |grad| grad.zeros_like() }

    /// Whether the sign bit is set, as it is for negative numbers and for -0.
    pub fn signbit(input: Tensor) -> Tensor
    pointwise { map!(Predicate, |input| float: truth(sign_bit(input)), int: truth(lt(input, int(0)))) }

    /// The magnitude of `input` with the sign of `other`.
    pub fn copysign, copysign_(input: Tensor, other: Operand) -> Tensor
    pointwise { map!(Float, |input, other| float: copysign(input, other)) }
    backward CopysignBackward0 {
        input: |grad, input, result| grad * (input.sign()? * result.sign()),
        other: |grad| grad.zeros_like(),
    }

    /// 0 where `input` is negative, `values` where it is zero, and 1 where it is positive.
    pub fn heaviside, heaviside_(input: Tensor, values: Tensor) -> Tensor
    pointwise {
        same_dtype([input, values])?;
        map!(Common, |input, values|
            float: choose(nonzero(input), truth(gt(input, 0.0)), values),
            int: choose(nonzero(input), truth(gt(input, int(0))), values)
        )
    }
}
