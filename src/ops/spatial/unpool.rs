//! The partial inverse of max pooling.

use super::geometry::{per_axis, slides, spatial_size};
use crate::ops::prelude::*;

macro_rules! unpools {
    ($($axes:literal: $name:ident)+) => { ops! {$(
        /// Puts pooled values back at their `indices`, among zeros. `output_size` picks among sizes that pool alike.
        [at(Op::FUNCTIONAL)]
        pub fn $name(
            input: Tensor, indices: Tensor, kernel_size: Ints;
            stride: Option<Ints>, padding: Ints = 0, output_size: Option<Ints>
        ) -> Tensor
        compute {
            let pools = [kernel_size, stride.unwrap_or(kernel_size), padding];
            unpool(input, indices, &unpooled_size(input, $axes, pools, output_size)?)
        }
    )+}};
}

unpools! {
    1: max_unpool1d
    2: max_unpool2d
    3: max_unpool3d
}

fn unpooled_size(
    input: &Tensor,
    axes: usize,
    [kernel, stride, padding]: [&[i64]; 3],
    wanted: Option<&[i64]>,
) -> Result<Dims> {
    let slides = slides(&per_axis(kernel, axes, 1, "the kernel size")?, stride, padding, &[1])?;
    let pooled = spatial_size(input, axes)?;
    let least: Vec<i64> =
        slides.iter().zip(pooled.iter()).map(|(slide, &size)| slide.reach(size) - 2 * slide.padding as i64).collect();
    let wanted = wanted.unwrap_or(&least);
    // A whole shape may stand for its last sizes.
    let wanted = if wanted.len() == axes + 2 { &wanted[2..] } else { wanted };
    let is_near = |axis: usize| wanted[axis].abs_diff(least[axis]) < slides[axis].stride as u64;
    ensure!(
        wanted.len() == axes && (0..axes).all(is_near),
        Shape,
        "the output size, {wanted:?}, must be less than a stride from {least:?}"
    );
    to_shape(wanted)
}

pub(in crate::ops) fn unpool(input: &Tensor, indices: &Tensor, size: &[usize]) -> Result<Tensor> {
    let (shape, first) = (input.shape(), input.dim() - size.len());
    ensure!(indices.dtype() == DType::Int64, DType, "the indices must be int64, not {}", indices.dtype());
    ensure!(indices.shape() == shape, Shape, "the indices must have shape {shape}, not {}", indices.shape());
    let planes = |tensor: &Tensor| tensor.flatten_with(FlattenOptions::new().start_dim(first));
    let zeros = planes(&input.new_zeros([&shape[..first], size].concat())?)?;
    zeros.scatter_(-1, planes(indices)?, planes(input)?)?.unflatten(-1, size)
}
