//! Rounding to whole numbers. Integers are left as they are.

use super::formulas::{numeric, unchanged};
use crate::ops::prelude::*;

ops! {
    /// The greatest whole number that is not above the element.
    pub fn floor, floor_(input: Tensor) -> Tensor
    pointwise { unless_whole(input, map!(Common, |input| float: floor(input))) }
    backward FloorBackward0 { input: |grad| grad.zeros_like() }

    /// The least whole number that is not below the element.
    pub fn ceil, ceil_(input: Tensor) -> Tensor
    pointwise { unless_whole(input, map!(Common, |input| float: ceil(input))) }
    backward CeilBackward0 { input: |grad| grad.zeros_like() }

    /// The whole part.
    pub fn trunc, trunc_(input: Tensor) -> Tensor
    pointwise { unless_whole(input, map!(Common, |input| float: trunc(input))) }
    backward TruncBackward0 { input: |grad| grad.zeros_like() }

    /// The nearest number with `decimals` places. A tie goes to the even one.
    pub fn round, round_(input: Tensor;; decimals: i64 = 0) -> Tensor
    pointwise {
        if decimals == 0 {
            return unless_whole(input, map!(Common, |input| float: round(input)));
        }
        // Negative powers of ten are not exact, so one of these is 1.
        let [finer, coarser] = [decimals as f64, -(decimals as f64)].map(|places| libm::pow(10.0, places.max(0.0)));
        map!(Common, |input, finer, coarser| float: quotient(round(quotient(input * finer, coarser)) * coarser, finer))
    }
    backward RoundBackward0 { input: |grad| grad.zeros_like() }

    /// The part after the point, with the sign of the element.
    pub fn frac, frac_(input: Tensor) -> Tensor
    pointwise { map!(Common, |input| float: choose(is_finite(input), input - trunc(input), nan())) }
    backward FracBackward0 { input: |grad| grad }
}

fn unless_whole(input: &Tensor, rounded: Result<Map>) -> Result<Map> {
    if input.is_floating_point() { rounded } else { numeric(unchanged(input)) }
}
