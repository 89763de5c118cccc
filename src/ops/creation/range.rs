//! Evenly spaced numbers.

use super::filled::leaf;
use crate::ops::{indexing::counting, prelude::*};

ops! {
    /// The numbers from 0 up to, but without, `end`: `int64` for an integer.
    pub fn arange(end: Scalar;; dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false) -> Tensor
    compute { leaf(range(Scalar::Int(0), end, Scalar::Int(1), dtype, device.unwrap_or_default())?, requires_grad) }

    /// The numbers from `start` up to, but without, `end`, `step` apart: `int64` if all three are integers.
    [named("arange")]
    pub fn arange_from(
        start: Scalar, end: Scalar; step: Scalar = 1; dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute { leaf(range(start, end, step, dtype, device.unwrap_or_default())?, requires_grad) }
}

fn range(start: Scalar, end: Scalar, step: Scalar, dtype: Option<DType>, device: Device) -> Result<Tensor> {
    let is_whole = ![start, end, step].iter().any(|bound| matches!(bound, Scalar::Float(_)));
    let dtype = dtype.unwrap_or(if is_whole { DType::Int64 } else { DType::Float32 });
    ensure!(dtype != DType::Bool, DType, "it is not defined for bool");
    let steps = (end.to_f64() - start.to_f64()) / step.to_f64();
    ensure!(steps.is_finite() && steps >= 0.0, Value, "a step of {step} does not lead from {start} to {end}");
    let count = match is_whole {
        true => {
            end.to_i64().abs_diff(start.to_i64()).div_ceil(step.to_i64().unsigned_abs()).try_into().unwrap_or(i64::MAX)
        }
        false => steps.ceil() as i64,
    };
    let position = counting(to_size(count, "a length")?, device)?;
    if is_whole && (start.to_i64(), step.to_i64()) == (0, 1) {
        return position.to_dtype(dtype);
    }
    let position = match is_whole || !dtype.is_floating_point() {
        true => position,
        false => position.to_dtype(if device == Device::Cpu { DType::Float64 } else { DType::Float32 })?,
    };
    let (first, gap) = (start, step);
    map!(Common, |first, gap, position| float: first + gap * position, int: add(first, mul(gap, position)))?
        .evaluate_as(dtype)
}
