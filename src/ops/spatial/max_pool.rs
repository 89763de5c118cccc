//! The greatest value in each pool, and where it lies.

use super::geometry::{adaptive_size, lifted, sliding_pools, three};
use crate::{
    kernel::{Pooling, Slide},
    ops::prelude::*,
    table::{Flag, Sizes},
};

/// Declares the primitive, and for each number of axes the public pools, with and without their indices.
macro_rules! max_pools {
    ($(
        $axes:literal: $name:literal $plain:ident $with_indices:ident,
        $adaptive_name:literal $adaptive:ident $adaptive_with_indices:ident
    )+) => { ops! {
        /// Each pool's maximum and its index within the plane. `size` is that of the result's axes.
        pub(crate) fn max_pool(input: Tensor, pooling: Pooling, size: Ints) -> (output, indices)
        compute { max_pool(input, pooling, &to_shape(size)?) }
        backward MaxPool2DWithIndicesBackward0 {
            input: |grad, indices| routed_to_maxima(&grad, &indices, input, size.len()),
        }

        $(
            /// The greatest value in each sliding window. NaN wins. The stride is the kernel's size unless it is given.
            [at(Op::FUNCTIONAL)]
            pub fn $plain(
                input: Tensor, kernel_size: Ints;
                stride: Option<Ints>, padding: Ints = 0, dilation: Ints = 1, ceil_mode: bool = false,
                return_indices: Flag<false> = false
            ) -> Tensor
            compute {
                let () = return_indices;
                Ok(sliding(input, $axes, [kernel_size, stride.unwrap_or_default(), padding, dilation], ceil_mode)?.0)
            }

            /// The greatest value in each sliding window, and its index within the flattened axes.
            [named($name), at(Op::FUNCTIONAL)]
            pub fn $with_indices(
                input: Tensor, kernel_size: Ints;
                stride: Option<Ints>, padding: Ints = 0, dilation: Ints = 1, ceil_mode: bool = false,
                return_indices: Flag<true> = true
            ) -> (output, indices)
            compute {
                let () = return_indices;
                sliding(input, $axes, [kernel_size, stride.unwrap_or_default(), padding, dilation], ceil_mode)
            }

            /// Resizes the axes to `output_size`, by the maximum of each window. A null size keeps the input's.
            [at(Op::FUNCTIONAL)]
            pub fn $adaptive(input: Tensor, output_size: Sizes; return_indices: Flag<false> = false) -> Tensor
            compute {
                let () = return_indices;
                Ok(adaptive(input, $axes, &output_size)?.0)
            }

            /// Resizes the axes to `output_size`, by the maximum of each window, and gives its index too.
            [named($adaptive_name), at(Op::FUNCTIONAL)]
            pub fn $adaptive_with_indices(
                input: Tensor, output_size: Sizes; return_indices: Flag<true> = true
            ) -> (output, indices)
            compute {
                let () = return_indices;
                adaptive(input, $axes, &output_size)
            }
        )+
    }};
}

max_pools! {
    1: "max_pool1d" max_pool1d max_pool1d_with_indices,
    "adaptive_max_pool1d" adaptive_max_pool1d adaptive_max_pool1d_with_indices
    2: "max_pool2d" max_pool2d max_pool2d_with_indices,
    "adaptive_max_pool2d" adaptive_max_pool2d adaptive_max_pool2d_with_indices
    3: "max_pool3d" max_pool3d max_pool3d_with_indices,
    "adaptive_max_pool3d" adaptive_max_pool3d adaptive_max_pool3d_with_indices
}

fn sliding(input: &Tensor, axes: usize, kernel: [&[i64]; 4], ceil_mode: bool) -> Result<(Tensor, Tensor)> {
    let (slides, size) = sliding_pools(input, axes, kernel, ceil_mode)?;
    input.max_pool(Pooling::Sliding(three(&slides, Slide::UNIT)), size)
}

fn adaptive(input: &Tensor, axes: usize, size: &[Option<i64>]) -> Result<(Tensor, Tensor)> {
    let (size, dtype, shape) = (adaptive_size(input, axes, size)?, input.dtype(), input.shape());
    check_float(dtype)?;
    ensure!(!shape[1..].contains(&0), Shape, "only the first dimension may be empty, in shape {shape}");
    input.max_pool(Pooling::Adaptive, size)
}

fn max_pool(input: &Tensor, pooling: Pooling, size: &[usize]) -> Result<(Window, Window)> {
    let (input, axes) = (input.window(), size.len());
    check_not_bool(input.dtype)?;
    let shape = [&input.shape()[..input.layout.rank() - axes], size].concat();
    let out = Window::empty(&shape, input.dtype, input.device())?;
    let indices = Window::empty(&shape, DType::Int64, input.device())?;
    let lift = |window| lifted(window, 1, axes);
    out.backend()?.max_pool(&pooling, &lift(&input)?, &lift(&out)?, &lift(&indices)?)?;
    Ok((out, indices))
}

/// Zeros like `input`, with each pool's gradient added where its maximum was.
fn routed_to_maxima(grad: &Tensor, indices: &Tensor, input: &Meta, axes: usize) -> Result<Tensor> {
    let planes = |tensor: &Tensor| tensor.flatten_with(FlattenOptions::new().start_dim(tensor.dim() - axes));
    let zeros = input.zeros()?;
    planes(&zeros)?.scatter_add_(-1, planes(indices)?, planes(grad)?).map(|_| zeros)
}
