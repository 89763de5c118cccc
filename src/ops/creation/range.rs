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
        start: Scalar, end: Scalar; step: Scalar = 1;
        dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute { leaf(range(start, end, step, dtype, device.unwrap_or_default())?, requires_grad) }

    /// `steps` evenly spaced numbers from `start` to `end`, each of which is a number or a 0-d tensor.
    pub fn linspace(
        start: Operand, end: Operand, steps: i64;;
        dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute { leaf(spaced([start, end], steps, None, dtype.unwrap_or(DType::Float32), device)?, requires_grad) }

    /// `base` to the power of each number of `linspace`.
    pub fn logspace(
        start: Operand, end: Operand, steps: i64; base: f64 = 10.0;
        dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute { leaf(spaced([start, end], steps, Some(base), dtype.unwrap_or(DType::Float32), device)?, requires_grad) }
}

/// The most precise float that `device` has.
fn widest_float(device: Device) -> DType {
    if device == Device::Cpu { DType::Float64 } else { DType::Float32 }
}

fn spaced(
    ends: [TensorOrScalar; 2],
    steps: i64,
    base: Option<f64>,
    dtype: DType,
    to: Option<Device>,
) -> Result<Tensor> {
    check_not_bool(dtype)?;
    let [first, last] = ends.map(|end| {
        let end = match end {
            TensorOrScalar::Tensor(tensor) => tensor.detach()?,
            TensorOrScalar::Scalar(number) => Tensor::from_scalar(number, DType::Float64)?,
        };
        ensure!(end.dim() == 0, Shape, "the start and the end must be 0-d, not of shape {}", end.shape());
        // PyTorch drops the fractions of the ends for an integer result, but not of a lone exponent.
        if dtype.is_floating_point() || steps == 1 { Ok(end) } else { end.long() }
    });
    let (first, last) = (first?, last?);
    let home = if first.device() == Device::Cpu { last.device() } else { first.device() };
    let to = to.unwrap_or(home);
    // An integer result may need every digit of a `float64`.
    let device = if dtype.is_floating_point() && home == Device::Cpu { to } else { home };
    let place = counting(to_size(steps, "the number of steps")?, device)?.to_dtype(widest_float(device))?;
    let (first, last, gaps) = (Unpromoted(&first), Unpromoted(&last), (steps - 1).max(1));
    // Each half counts from its own end, which is therefore exact. Dividing last keeps whole numbers whole.
    let mut line = map!(Float, |place, first, last, gaps| float: {
        let is_early = place + place < gaps;
        let moved = choose(is_early, place, place - gaps);
        let span = last - first;
        let shift = choose(is_finite(span * moved), quotient(span * moved, gaps), quotient(span, gaps) * moved);
        choose(is_early, first, last) + choose(moved == 0.0, 0.0, shift)
    })?;
    if let Some(base) = base {
        let exponent = line.evaluate()?;
        line = map!(Float, |base, exponent| float: pow(base, exponent))?;
    }
    line.evaluate_as(dtype)?.to(to)
}

fn range(start: Scalar, end: Scalar, step: Scalar, dtype: Option<DType>, device: Device) -> Result<Tensor> {
    // As in PyTorch, `int64` drops the fractions before it counts the steps, and the other integers afterwards.
    let taken = |bound: Scalar| match dtype {
        Some(DType::Int64) => bound.check_fits(DType::Int64).map(|()| Scalar::Int(bound.to_i64())),
        _ => Ok(bound),
    };
    let (start, end, step) = (taken(start)?, taken(end)?, taken(step)?);
    let is_whole = ![start, end, step].iter().any(|bound| matches!(bound, Scalar::Float(_)));
    let dtype = dtype.unwrap_or(if is_whole { DType::Int64 } else { DType::Float32 });
    check_not_bool(dtype)?;
    let steps = (end.to_f64() - start.to_f64()) / step.to_f64();
    // A `float64` cannot tell large integers apart.
    let leads_away =
        is_whole && start.to_i64() != end.to_i64() && (start.to_i64() < end.to_i64()) != (step.to_i64() > 0);
    ensure!(
        steps.is_finite() && steps >= 0.0 && !leads_away,
        Value,
        "a step of {step} does not lead from {start} to {end}"
    );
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
        false => position.to_dtype(widest_float(device))?,
    };
    let (first, gap) = (start, step);
    map!(Common, |first, gap, position| float: first + gap * position, int: add(first, mul(gap, position)))?
        .evaluate_as(dtype)
}
