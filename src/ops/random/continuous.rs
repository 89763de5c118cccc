//! The uniform, normal and exponential distributions.

use super::draw::Draw;
use crate::{
    kernel::Distribution,
    ops::{creation::leaf, prelude::*},
};

ops! {
    /// Uniform values in [0, 1).
    pub fn rand(
        size: Ints;; generator: Option<Generator>, dtype: DType = "float32", device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(uniform(&Draw::sized(size, dtype, device, generator)?, 0.0, 1.0)?, requires_grad) }

    /// `rand` with the shape, dtype and device of `input`.
    [at(Op::TORCH)]
    pub fn rand_like(
        input: Tensor;; generator: Option<Generator>, dtype: Option<DType>, device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(uniform(&Draw::like(input, generator).or_else(dtype, device), 0.0, 1.0)?, requires_grad) }

    /// Overwrites the elements with uniform values in [`from`, `to`).
    [at(Op::METHOD)]
    pub fn uniform_(input: Tensor; from: f64 = 0.0, to: f64 = 1.0; generator: Option<Generator>) -> Tensor
    write { input.copy_(uniform(&Draw::like(input, generator), from, to)?).map(drop) }

    /// Normal values with mean 0 and variance 1.
    pub fn randn(
        size: Ints;; generator: Option<Generator>, dtype: DType = "float32", device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(normal(&Draw::sized(size, dtype, device, generator)?, 0.0, 1.0)?, requires_grad) }

    /// `randn` with the shape, dtype and device of `input`.
    [at(Op::TORCH)]
    pub fn randn_like(
        input: Tensor;; generator: Option<Generator>, dtype: Option<DType>, device: Option<Device>,
        requires_grad: bool = false
    ) -> Tensor
    compute { leaf(normal(&Draw::like(input, generator).or_else(dtype, device), 0.0, 1.0)?, requires_grad) }

    /// Normal values with one mean and one standard deviation.
    [named("normal")]
    pub fn normal_sized(
        mean: f64, std: f64, size: Ints;; generator: Option<Generator>, dtype: DType = "float32",
        device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute { leaf(normal(&Draw::sized(size, dtype, device, generator)?, mean, std)?, requires_grad) }

    /// A normal value for each mean and standard deviation, of which one at least is a tensor. No gradient flows.
    [named("normal")]
    pub fn normal_each(mean: Operand; std: Operand = 1.0; generator: Option<Generator>) -> Tensor
    compute { crate::no_grad(|| normal_by_element(mean, std, generator)) }

    /// Overwrites the elements with normal values.
    [at(Op::METHOD)]
    pub fn normal_(input: Tensor; mean: f64 = 0.0, std: f64 = 1.0; generator: Option<Generator>) -> Tensor
    write { input.copy_(normal(&Draw::like(input, generator), mean, std)?).map(drop) }

    /// Overwrites the elements with exponential values, whose mean is `1 / lambd`.
    [at(Op::METHOD)]
    pub fn exponential_(input: Tensor; lambd: f64 = 1.0; generator: Option<Generator>) -> Tensor
    write {
        ensure!(lambd > 0.0, Value, "lambd must be positive, not {lambd}");
        let draw = Draw::like(input, generator);
        input.copy_(draw.stretched(draw.raw_exponential()?, 0.0, 1.0 / lambd)?).map(drop)
    }
}

fn uniform(draw: &Draw, from: f64, to: f64) -> Result<Tensor> {
    ensure!(
        from <= to && [from, to, to - from].iter().all(|bound| bound.abs() <= draw.dtype.largest_float()),
        Value,
        "[{from:?}, {to:?}) is not a range of {}",
        draw.dtype
    );
    let values = draw.stretched(draw.raw(Distribution::Uniform)?, from, to - from)?;
    let is_exact = (from, to) == (0.0, 1.0) && draw.dtype == draw.dtype.widened();
    // A value that was rounded up to the end of the range wraps around to its start.
    if is_exact { Ok(values) } else { values.masked_fill_(values.ge(to)?, from) }
}

fn normal(draw: &Draw, mean: f64, std: f64) -> Result<Tensor> {
    ensure!(std >= 0.0, Value, "std cannot be {std}");
    draw.stretched(draw.raw(Distribution::Normal)?, mean, std)
}

fn normal_by_element(mean: TensorOrScalar, std: TensorOrScalar, generator: Option<&Generator>) -> Result<Tensor> {
    let Some(model) = mean.tensor().or(std.tensor()) else {
        bail!(Value, "it needs a size when neither mean nor std is a tensor");
    };
    let mut draw = Draw::like(model, generator);
    let deviations = match std {
        TensorOrScalar::Scalar(std) => normal(&draw, 0.0, std.to_f64())?,
        TensorOrScalar::Tensor(std) => {
            require(&std.ge(0)?.all()?, || error!(Value, "std cannot hold NaN or a negative number"))?;
            draw.shape = Dims::broadcast(&draw.shape, &std.shape())?;
            normal(&draw, 0.0, 1.0)?.mul_(std)?
        }
    };
    deviations.add_(mean)
}
