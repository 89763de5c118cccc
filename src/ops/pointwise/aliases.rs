//! The second names that PyTorch gives some ops, mostly NumPy's. Rust has only the first.

use crate::ops::prelude::*;

macro_rules! aliases {
    ($($(#[doc = $doc:literal])+ $alias:ident, $in_place:ident = $op:ident($($other:ident: $type:ty)?);)+) => {
        ops! {$(
            $(#[doc = $doc])+
            [at(Op::TORCH | Op::METHOD)]
            pub(crate) fn $alias, $in_place(input: Tensor $(, $other: $type)?) -> Tensor
            compute { input.$op($($other)?) }
        )+}
    };
}

aliases! {
    /// Another name for `abs`.
    absolute, absolute_ = abs();
    /// Another name for `neg`.
    negative, negative_ = neg();
    /// Another name for `sign`.
    sgn, sgn_ = sign();
    /// Another name for `asin`.
    arcsin, arcsin_ = asin();
    /// Another name for `acos`.
    arccos, arccos_ = acos();
    /// Another name for `atan`.
    arctan, arctan_ = atan();
    /// Another name for `atan2`.
    arctan2, arctan2_ = atan2(other: Tensor);
    /// Another name for `mul`.
    multiply, multiply_ = mul(other: Operand);
    /// `div` without rounding.
    true_divide, true_divide_ = div(other: Operand);
    /// Another name for `ne`.
    not_equal, not_equal_ = ne(other: Operand);
    /// Another name for `lt`.
    less, less_ = lt(other: Operand);
    /// Another name for `le`.
    less_equal, less_equal_ = le(other: Operand);
    /// Another name for `gt`.
    greater, greater_ = gt(other: Operand);
    /// Another name for `ge`.
    greater_equal, greater_equal_ = ge(other: Operand);
}
