//! Random integers and permutations.

use super::draw::Draw;
use crate::{
    kernel::Distribution,
    ops::{creation::leaf, prelude::*},
};

ops! {
    /// Uniform integers from 0 up to but not including `high`.
    pub fn randint(
        high: i64, size: Ints;; generator: Option<Generator>, dtype: DType = "int64", device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(below(&Draw::sized(size, dtype, device, generator)?, 0, Some(high))?, requires_grad) }

    /// Uniform integers from `low` up to but not including `high`.
    [named("randint")]
    pub fn randint_from(
        low: i64, high: i64, size: Ints;; generator: Option<Generator>, dtype: DType = "int64", device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(below(&Draw::sized(size, dtype, device, generator)?, low, Some(high))?, requires_grad) }

    /// Uniform integers in [0, `high`), with the shape, dtype and device of `input`.
    [at(Op::TORCH)]
    pub fn randint_like(
        input: Tensor, high: i64;; generator: Option<Generator>, dtype: Option<DType>, device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(below(&Draw::like(input, generator).or_else(dtype, device), 0, Some(high))?, requires_grad) }

    /// Uniform integers in [`low`, `high`), with the shape, dtype and device of `input`.
    [named("randint_like"), at(Op::TORCH)]
    pub fn randint_like_from(
        input: Tensor, low: i64, high: i64;; generator: Option<Generator>, dtype: Option<DType>, device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(below(&Draw::like(input, generator).or_else(dtype, device), low, Some(high))?, requires_grad) }

    /// Overwrites the elements with uniform integers in [0, `to`), by default as far as the dtype is exact.
    [at(Op::METHOD)]
    pub fn random_(input: Tensor; to: Option<i64>; generator: Option<Generator>) -> Tensor
    write { input.copy_(below(&Draw::like(input, generator), 0, to)?).map(drop) }

    /// Overwrites the elements with uniform integers in [`from`, `to`), by default as far as the dtype is exact.
    [named("random_"), in_place_named("random_"), at(Op::METHOD)]
    pub fn random_from_(input: Tensor, from: i64, to: Option<i64>;; generator: Option<Generator>) -> Tensor
    write { input.copy_(below(&Draw::like(input, generator), from, to)?).map(drop) }

    /// The integers from 0 to `n - 1` in a random order.
    pub fn randperm(
        n: i64;; generator: Option<Generator>, dtype: DType = "int64", device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute {
        let keys = Draw::sized(&[n], dtype, device, generator)?.raw(Distribution::Bits)?.window();
        ensure!(n - 1 <= exact_integers(dtype).1, Value, "{dtype} cannot hold every integer below {n}");
        let order = Window::empty(keys.shape(), DType::Int64, keys.device())?;
        order.backend()?.argsort(&keys, false, &order)?;
        leaf(Tensor::from_window(order).to_dtype(dtype)?, requires_grad)
    }
}

/// The least and greatest of the integers that `dtype` holds without a gap.
fn exact_integers(dtype: DType) -> (i64, i64) {
    let digits = match dtype {
        DType::Float16 => half::f16::MANTISSA_DIGITS,
        DType::BFloat16 => half::bf16::MANTISSA_DIGITS,
        DType::Float32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    dtype.integer_range().unwrap_or((-1 << digits, 1 << digits))
}

/// Uniform integers in [`low`, `high`). As in PyTorch they are remainders, and so favour the start of a range that
/// comes near 2^63 integers without dividing it.
fn below(draw: &Draw, low: i64, high: Option<i64>) -> Result<Tensor> {
    let (least, greatest) = exact_integers(draw.dtype);
    let high = high.map_or(i128::from(greatest) + 1, i128::from);
    ensure!(i128::from(low) < high, Value, "there is no integer in [{low}, {high})");
    let last = (high - 1) as i64;
    ensure!(low >= least && last <= greatest, Value, "{} cannot hold every integer in [{low}, {high})", draw.dtype);
    let (bits, count) = (draw.raw(Distribution::Bits)?, high - i128::from(low));
    if let Ok(count) = i64::try_from(count) {
        return offsets(&bits, low, count)?.evaluate_as(draw.dtype);
    }
    // The kernel draws 63 bits, so a wider range takes its last bit from a second draw.
    let halves = offsets(&bits, 0, (count / 2) as i64)?.evaluate()?;
    halves * 2 + offsets(&draw.raw(Distribution::Bits)?, low, 2)?.evaluate()?
}

fn offsets(bits: &Tensor, low: i64, count: i64) -> Result<Map> {
    map!(Common, |bits, low, count| int: add(low, rem(bits, count)))
}
