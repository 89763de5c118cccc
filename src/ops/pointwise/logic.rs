//! Logic on whole elements, of which all but zero are true, and on their bits.

use super::formulas::numeric;
use crate::ops::prelude::*;

ops! {
    /// Whether the element is zero.
    pub fn logical_not, logical_not_(input: Tensor) -> Tensor
    compute { input.eq(false) }

    /// Whether neither is zero.
    pub fn logical_and, logical_and_(input: Tensor, other: Tensor) -> Tensor
    compute { input.bool()?.bitwise_and(other.bool()?) }

    /// Whether either is not zero.
    pub fn logical_or, logical_or_(input: Tensor, other: Tensor) -> Tensor
    compute { input.bool()?.bitwise_or(other.bool()?) }

    /// Whether just one is zero.
    pub fn logical_xor, logical_xor_(input: Tensor, other: Tensor) -> Tensor
    compute { input.bool()?.bitwise_xor(other.bool()?) }

    /// `~input`, for integers and `bool`.
    pub fn bitwise_not, bitwise_not_(input: Tensor) -> Tensor
    compute { if input.dtype() == DType::Bool { input.bitwise_xor(true) } else { input.bitwise_xor(-1) } }

    /// `input & other`, for integers and `bool`.
    pub fn bitwise_and, bitwise_and_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Common, |input, other| int: and(input, other)) }

    /// `input | other`, for integers and `bool`.
    pub fn bitwise_or, bitwise_or_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Common, |input, other| int: or(input, other)) }

    /// `input ^ other`, for integers and `bool`.
    pub fn bitwise_xor, bitwise_xor_(input: Operand, other: Operand) -> Tensor
    pointwise { map!(Common, |input, other| int: xor(input, other)) }

    /// `input << other`, for integers. A count that is negative or too large gives 0.
    pub fn bitwise_left_shift, bitwise_left_shift_(input: Operand, other: Operand) -> Tensor
    pointwise { numeric(map!(Common, |input, other| int: shl(input, other))) }

    /// `input >> other`, for integers. A count that is negative or too large leaves only the sign.
    pub fn bitwise_right_shift, bitwise_right_shift_(input: Operand, other: Operand) -> Tensor
    pointwise { numeric(map!(Common, |input, other| int: shr(input, other))) }
}
