//! The formulas that several families of pointwise rows share.
//!
//! Each `map!` is compiled to loops of its own, so a formula that two rows need is a function here.

use crate::{dispatch::Term, ops::prelude::*};

/// The map, unless all its operands are `bool`.
pub fn numeric(map: Result<Map>) -> Result<Map> {
    let map = map?;
    check_not_bool(map.common_dtype())?;
    Ok(map)
}

/// `input` as it is, for an op that leaves integers alone.
pub fn unchanged(input: &Tensor) -> Result<Map> {
    product(input, 1)
}

/// `a * b`.
pub fn product(a: impl Term, b: impl Term) -> Result<Map> {
    map!(Common, |a, b| float: a * b, int: mul(a, b))
}

/// `a * b * c`, for floats.
pub fn triple_product(a: impl Term, b: impl Term, c: impl Term) -> Result<Map> {
    map!(Common, |a, b, c| float: a * b * c)
}

/// `a / b`, as floats.
pub fn ratio(a: impl Term, b: impl Term) -> Result<Map> {
    map!(Float, |a, b| float: quotient(a, b))
}

/// `x`, raised to at least `low` and then lowered to at most `high`.
pub fn clamped(x: &Tensor, low: impl Term, high: impl Term) -> Result<Map> {
    map!(Common, |x, low, high| float: min(max(x, low), high), int: min(max(x, low), high))
}
