//! Comparisons, and tests for special values. All give `bool`.

use crate::{Read, dispatch::Term, ops::prelude::*};

ops! {
    /// `input == other`.
    pub fn eq, eq_(input: Tensor, other: Operand) -> Tensor
    pointwise { map!(Predicate, |input, other| float: truth(eq(input, other)), int: truth(eq(input, other))) }

    /// `input != other`.
    pub fn ne, ne_(input: Tensor, other: Operand) -> Tensor
    pointwise { inequality(input, other) }

    /// `input < other`.
    pub fn lt, lt_(input: Tensor, other: Operand) -> Tensor
    pointwise { less(input, other) }

    /// `input <= other`.
    pub fn le, le_(input: Tensor, other: Operand) -> Tensor
    pointwise { less_or_equal(input, other) }

    /// `input > other`.
    pub fn gt, gt_(input: Tensor, other: Operand) -> Tensor
    pointwise { less(other, input) }

    /// `input >= other`.
    pub fn ge, ge_(input: Tensor, other: Operand) -> Tensor
    pointwise { less_or_equal(other, input) }

    /// Whether the element is NaN.
    pub fn isnan(input: Tensor) -> Tensor
    pointwise { inequality(input, input) }

    /// Whether the element is infinite, of either sign.
    pub fn isinf(input: Tensor) -> Tensor
    pointwise { map!(Predicate, |input| float: truth(is_inf(input)), int: int(0)) }

    /// Whether the element is +∞.
    pub fn isposinf(input: Tensor) -> Tensor
    compute { input.eq(f64::INFINITY) }

    /// Whether the element is -∞.
    pub fn isneginf(input: Tensor) -> Tensor
    compute { input.eq(f64::NEG_INFINITY) }

    /// Whether the element is neither infinite nor NaN.
    pub fn isfinite(input: Tensor) -> Tensor
    pointwise { map!(Predicate, |input| float: truth(is_finite(input)), int: int(1)) }

    /// Whether `|input - other| <= atol + rtol * |other|`. An infinity is close only to itself.
    pub fn isclose(input: Tensor, other: Tensor; rtol: f64 = 1e-5, atol: f64 = 1e-8, equal_nan: bool = false) -> Tensor
    compute { closeness(input, other, rtol, atol, equal_nan) }

    /// Whether `isclose` holds for every element.
    [named("allclose"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn all_are_close(
        input: Tensor, other: Tensor; rtol: f64 = 1e-5, atol: f64 = 1e-8, equal_nan: bool = false
    ) -> Tensor
    compute { closeness(input, other, rtol, atol, equal_nan)?.all() }

    /// Whether both have the same shape and the same elements.
    [named("equal"), at(Op::TORCH | Op::METHOD)]
    pub(crate) fn all_are_equal(input: Tensor, other: Tensor) -> Tensor
    compute {
        let device = same_device([input, other])?;
        match input.shape() == other.shape() {
            true => input.eq(other)?.all(),
            false => Tensor::from_slice(&[false], [])?.to(device),
        }
    }
}

impl Tensor {
    /// Whether both have the same shape and the same elements.
    pub fn equal(&self, other: &Tensor) -> impl Read<bool> + use<> {
        read_truth(self.all_are_equal(other))
    }

    /// Whether [`Tensor::isclose`] holds for every element.
    pub fn allclose(&self, other: &Tensor) -> impl Read<bool> + use<> {
        read_truth(self.all_are_close(other))
    }

    /// [`Tensor::allclose`] with its optional arguments.
    pub fn allclose_with(&self, other: &Tensor, options: IscloseOptions) -> impl Read<bool> + use<> {
        read_truth(self.all_are_close_with(other, AllAreCloseOptions(options.0)))
    }
}

#[cfg(not(target_family = "wasm"))]
impl Tensor {
    /// [`Tensor::equal`], waiting for the device.
    pub fn equal_blocking(&self, other: &Tensor) -> Result<bool> {
        pollster::block_on(self.equal(other))
    }

    /// [`Tensor::allclose`], waiting for the device.
    pub fn allclose_blocking(&self, other: &Tensor) -> Result<bool> {
        pollster::block_on(self.allclose(other))
    }

    /// [`Tensor::allclose_with`], waiting for the device.
    pub fn allclose_with_blocking(&self, other: &Tensor, options: IscloseOptions) -> Result<bool> {
        pollster::block_on(self.allclose_with(other, options))
    }
}

fn read_truth(truth: Result<Tensor>) -> impl Read<bool> {
    let read = truth.map(|truth| truth.item());
    async move { read?.await }
}

fn inequality(a: impl Term, b: impl Term) -> Result<Map> {
    map!(Predicate, |a, b| float: truth(ne(a, b)), int: truth(ne(a, b)))
}

fn less(a: impl Term, b: impl Term) -> Result<Map> {
    map!(Predicate, |a, b| float: truth(lt(a, b)), int: truth(lt(a, b)))
}

fn less_or_equal(a: impl Term, b: impl Term) -> Result<Map> {
    map!(Predicate, |a, b| float: truth(le(a, b)), int: truth(le(a, b)))
}

/// Each step is rounded to the tensors' dtype, as PyTorch's is, so that both agree at the very edge of the tolerance.
fn closeness(input: &Tensor, other: &Tensor, rtol: f64, atol: f64, equal_nan: bool) -> Result<Tensor> {
    let dtype = same_dtype([input, other])?.or_float();
    ensure!(rtol >= 0.0 && atol >= 0.0, Value, "rtol and atol cannot be negative, but they are {rtol} and {atol}");
    let (a, b) = (input.detach()?.to_dtype(dtype)?, other.detach()?.to_dtype(dtype)?);
    let (error, allowed) = ((&a - &b)?.abs()?, ((&b * rtol)?.abs()? + atol)?);
    let close = input.eq(other)?.logical_or(error.isfinite()?.logical_and(error.le(allowed)?)?)?;
    if equal_nan { close.logical_or(a.isnan()?.logical_and(b.isnan()?)?) } else { Ok(close) }
}
