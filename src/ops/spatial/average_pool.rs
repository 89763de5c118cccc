//! Pools that add their values up: means and p-norms.

use super::{
    geometry::{adaptive_size, lifted, per_axis, sliding_pools, spatial_size, three},
    patches::patches,
};
use crate::{
    kernel::{Pooling, Slide},
    ops::prelude::*,
    table::Sizes,
};

/// Declares the two primitives, and the public pools for each number of axes. PyTorch's `avg_pool1d` has no divisor.
macro_rules! average_pools {
    ($($axes:literal: $sliding:ident($($divisor:ident)?) $norm:ident $adaptive:ident)+) => { ops! {
        /// Each pool's sum. `size` is that of the result's axes.
        pub(crate) fn sum_pool(input: Tensor, pooling: Pooling, size: Ints) -> Tensor
        compute { launch(input, size, &|input, out| out.backend()?.sum_pool(&pooling, input, out)) }
        backward AvgPoolBackward0 { input: |grad| grad.spread_pools(pooling, last_sizes(input, size.len())) }

        /// The gradient of `sum_pool`: adds each value to every element of its pool.
        pub(crate) fn spread_pools(input: Tensor, pooling: Pooling, size: Ints) -> Tensor
        compute { launch(input, size, &|grad, out| out.backend()?.sum_pool_grad(&pooling, grad, out)) }
        backward AvgPoolBackwardBackward0 { input: |grad| grad.sum_pool(pooling, last_sizes(input, size.len())) }

        $(
            /// The mean of each sliding window. The stride is the kernel's size unless it is given.
            [at(Op::FUNCTIONAL)]
            pub fn $sliding(
                input: Tensor, kernel_size: Ints;
                stride: Option<Ints>, padding: Ints = 0, ceil_mode: bool = false, count_include_pad: bool = true
                $(, $divisor: Option<i64>)?
            ) -> Tensor
            compute {
                let kernel = [kernel_size, stride.unwrap_or_default(), padding, &[1]];
                let (slides, size) = sliding_pools(input, $axes, kernel, ceil_mode)?;
                let counted = if count_include_pad { Divisor::WithPadding } else { Divisor::WithoutPadding };
                $(let counted = $divisor.map_or(counted, Divisor::Fixed);)?
                sliding_average(input, &slides, &size, counted)
            }

            /// `(x ** norm_type).sum() ** (1 / norm_type)` for each sliding window `x`.
            [at(Op::FUNCTIONAL)]
            pub fn $norm(
                input: Tensor, norm_type: f64, kernel_size: Ints; stride: Option<Ints>, ceil_mode: bool = false
            ) -> Tensor
            compute { norm_pool(input, $axes, norm_type, [kernel_size, stride.unwrap_or_default()], ceil_mode) }

            /// Resizes the axes to `output_size`, by the mean of each window. A null size keeps the input's.
            [at(Op::FUNCTIONAL)]
            pub fn $adaptive(input: Tensor, output_size: Sizes) -> Tensor
            compute { adaptive_average(input, &adaptive_size(input, $axes, &output_size)?) }
        )+
    }};
}

average_pools! {
    1: avg_pool1d() lp_pool1d adaptive_avg_pool1d
    2: avg_pool2d(divisor_override) lp_pool2d adaptive_avg_pool2d
    3: avg_pool3d(divisor_override) lp_pool3d adaptive_avg_pool3d
}

/// What a window's sum is divided by. What hangs over the end of the padding never counts.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::ops) enum Divisor {
    Fixed(i64),
    WithPadding,
    WithoutPadding,
}

fn last_sizes(input: &Meta, axes: usize) -> &[usize] {
    &input.shape()[input.dim() - axes..]
}

/// Runs `kernel` on the planes of `input` and of a new result whose axes are of `size`.
fn launch(input: &Tensor, size: &[i64], kernel: &dyn Fn(&Window, &Window) -> Result<()>) -> Result<Window> {
    let (input, axes) = (input.window(), size.len());
    let shape = [&input.shape()[..input.layout.rank() - axes], &to_shape(size)?].concat();
    let out = Window::empty(&shape, input.dtype, input.device())?;
    kernel(&lifted(&input, 1, axes)?, &lifted(&out, 1, axes)?).map(|()| out)
}

/// The kernel is for floats, so integers go by their patches.
fn sliding_sum(input: &Tensor, slides: &[Slide], size: &[usize]) -> Result<Tensor> {
    if input.is_floating_point() {
        return input.sum_pool(Pooling::Sliding(three(slides, Slide::UNIT)), size);
    }
    let taps: Dims = (input.dim() - slides.len()..input.dim()).collect();
    patches(input, slides, size)?.sum_with(SumOptions::new().dim(taps))
}

/// The mean of each window, truncated for `int64`.
pub(in crate::ops) fn sliding_average(
    input: &Tensor,
    slides: &[Slide],
    size: &[usize],
    divisor: Divisor,
) -> Result<Tensor> {
    let dtype = input.dtype();
    ensure!(dtype.is_floating_point() || dtype == DType::Int64, DType, "it is not defined for {dtype}");
    ensure!(divisor != Divisor::Fixed(0), Value, "the divisor cannot be 0");
    let sums = sliding_sum(&input.to_dtype(dtype.widened())?, slides, size)?;

    // The divisors are the sums over a plane of ones, which takes in the padding if that counts.
    let (mut plane, mut slides) = (spatial_size(input, slides.len())?, slides.to_vec());
    for (length, slide) in plane.iter_mut().zip(&mut slides).filter(|_| divisor == Divisor::WithPadding) {
        (*length, slide.padding) = (slide.padded(*length) as usize, 0);
    }
    let is_whole = |axis: usize| slides[axis].padding == 0 && slides[axis].reach(size[axis]) <= plane[axis] as i64;
    let counts;
    let divisor = match divisor {
        Divisor::Fixed(count) => TensorOrScalar::Scalar(count.into()),
        _ if (0..slides.len()).all(is_whole) => TensorOrScalar::Scalar(
            slides.iter().fold(1, |count, slide| i64::saturating_mul(count, slide.size as i64)).into(),
        ),
        _ => {
            counts = sliding_sum(&sums.new_ones(&plane)?, &slides, size)?;
            TensorOrScalar::Tensor(&counts)
        }
    };
    match dtype {
        DType::Int64 => sums.div_with(divisor, DivOptions::new().rounding_mode(RoundingMode::Trunc)),
        _ => sums.div(divisor)?.to_dtype(dtype),
    }
}

fn norm_pool(
    input: &Tensor,
    axes: usize,
    power: f64,
    [kernel, stride]: [&[i64]; 2],
    ceil_mode: bool,
) -> Result<Tensor> {
    ensure!(power != 0.0, Value, "the norm type cannot be 0");
    let (slides, size) = sliding_pools(input, axes, [kernel, stride, &[0], &[1]], ceil_mode)?;
    let dtype = input.dtype();
    check_float(dtype)?;
    let means = sliding_average(&input.to_dtype(dtype.widened())?.pow(power)?, &slides, &size, Divisor::WithPadding)?;
    let sums =
        means.mul(per_axis(kernel, axes, 1, "the kernel size")?.iter().map(|&size| size as f64).product::<f64>())?;
    // The root has no derivative at 0, where the gradient is to be 0.
    sums.masked_fill(sums.eq(0)?, 0)?.pow(1.0 / power)?.to_dtype(dtype)
}

pub(super) fn adaptive_average(input: &Tensor, size: &[usize]) -> Result<Tensor> {
    let (dtype, plane) = (input.dtype(), spatial_size(input, size.len())?);
    check_float(dtype)?;
    if size.iter().all(|&size| size == 1) {
        // The reduction shares a large pool among many threads, which the pooling kernel does not.
        let axes: Dims = (input.dim() - size.len()..input.dim()).collect();
        return input.mean_with(MeanOptions::new().dim(axes).keepdim(true));
    }
    let sums = input.to_dtype(dtype.widened())?.sum_pool(Pooling::Adaptive, size)?;
    let means = match plane.iter().zip(size).all(|(inputs, &outputs)| inputs.is_multiple_of(outputs)) {
        true => sums.div(plane.iter().zip(size).map(|(inputs, outputs)| inputs / outputs).product::<usize>()),
        false => sums.div(sums.new_ones(&plane)?.sum_pool(Pooling::Adaptive, size)?),
    };
    means?.to_dtype(dtype)
}
