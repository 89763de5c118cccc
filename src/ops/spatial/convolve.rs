//! Convolution and its two gradients. Each is linear in both operands, and has the other two as its derivatives.
//!
//! Operands have a batch and have been checked. `size` is that of the result's axes, which the geometry leaves open.

use super::{
    geometry::lifted,
    patches::{patches, sum_patches},
};
use crate::{kernel::Convolution, ops::prelude::*};

ops! {
    /// Cross-correlates `input` with `weight`.
    pub(crate) fn convolve(
        input: Tensor, weight: Tensor, bias: Option<Tensor>, geometry: Convolution, size: Ints
    ) -> Tensor
    compute {
        let leading = [input.shape()[0], weight.shape()[0]];
        if !input.is_floating_point() {
            return add_to_channels(convolve_integers(input, weight, geometry, &to_shape(size)?)?, bias);
        }
        let bias = bias.map(|bias| bias.window().packed(bias.dtype())).transpose()?;
        launch([input, weight], leading, size, &|[input, weight, out]| {
            out.backend()?.convolve(&geometry, input, weight, bias.as_ref(), out)
        })
    }
    backward ConvolutionBackward0 {
        input: |grad, weight| grad.convolve_transposed(weight, None, geometry, &input.shape()[2..]),
        weight: |grad, input| input.correlate(grad, geometry, &weight.shape()[2..]),
        bias: |grad| sum_channels(&grad),
    }

    /// The gradient of `convolve` for its input.
    pub(crate) fn convolve_transposed(
        input: Tensor, weight: Tensor, bias: Option<Tensor>, geometry: Convolution, size: Ints
    ) -> Tensor
    compute {
        let leading = [input.shape()[0], weight.shape()[1] * geometry.groups];
        let out = match input.is_floating_point() {
            true => launch([input, weight], leading, size, &|[grad, weight, out]| {
                out.backend()?.convolve_input_grad(&geometry, grad, weight, out)
            }),
            false => convolve_integers_transposed(input, weight, geometry, &to_shape(size)?),
        };
        add_to_channels(out?, bias)
    }
    backward ConvolutionBackward0 {
        input: |grad, weight| grad.convolve(weight, None, geometry, &input.shape()[2..]),
        weight: |grad, input| grad.correlate(input, geometry, &weight.shape()[2..]),
        bias: |grad| sum_channels(&grad),
    }

    /// The gradient of `convolve` for its weight, given `outputs`, the gradient of its result.
    pub(crate) fn correlate(input: Tensor, outputs: Tensor, geometry: Convolution, size: Ints) -> Tensor
    compute {
        let leading = [outputs.shape()[1], input.shape()[1] / geometry.groups];
        launch([outputs, input], leading, size, &|[grad, input, out]| {
            out.backend()?.convolve_weight_grad(&geometry, grad, input, out)
        })
    }
    backward ConvolutionBackwardBackward0 {
        input: |grad, outputs| outputs.convolve_transposed(grad, None, geometry, &input.shape()[2..]),
        outputs: |grad, input| input.convolve(grad, None, geometry, &outputs.shape()[2..]),
    }
}

/// Runs `kernel` on two operands and a new result of shape `[…leading, …size]`, each with three axes.
fn launch(
    [a, b]: [&Tensor; 2],
    leading: [usize; 2],
    size: &[i64],
    kernel: &dyn Fn(&[Window; 3]) -> Result<()>,
) -> Result<Tensor> {
    let out = Window::empty(&[&leading, &*to_shape(size)?].concat(), a.dtype(), a.device())?;
    let lift = |window: &Window| lifted(window, 2, size.len());
    kernel(&[lift(&a.window())?, lift(&b.window())?, lift(&out)?])?;
    Ok(Tensor::from_window(out))
}

fn add_to_channels(out: Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    if let Some(bias) = bias {
        out.movedim(1, -1)?.add_(bias)?;
    }
    Ok(out)
}

fn sum_channels(grad: &Tensor) -> Result<Tensor> {
    grad.sum_with(SumOptions::new().dim((0..grad.dim()).filter(|&dim| dim != 1).collect::<Dims>()))
}

/// `[groups, first / groups, everything else]`.
fn by_group(weight: &Tensor, groups: usize) -> Result<Tensor> {
    let shape = weight.shape();
    weight.reshape([groups, shape[0] / groups, shape[1..].iter().product()])
}

/// The kernels are for floats, so integers go by a matrix product with their patches.
fn convolve_integers(input: &Tensor, weight: &Tensor, geometry: Convolution, size: &[usize]) -> Result<Tensor> {
    let (filters, batch) = (by_group(weight, geometry.groups)?, input.shape()[0]);
    let columns = patches(input, &geometry.axes[3 - size.len()..], size)?;
    let columns = columns.reshape([batch, geometry.groups, filters.shape()[2], size.iter().product()])?;
    filters.matmul(columns)?.view([&[batch, weight.shape()[0]], size].concat())
}

fn convolve_integers_transposed(
    input: &Tensor,
    weight: &Tensor,
    geometry: Convolution,
    size: &[usize],
) -> Result<Tensor> {
    let (filters, shape, groups) = (by_group(weight, geometry.groups)?, input.shape(), geometry.groups);
    let columns =
        filters.mt()?.matmul(input.reshape([shape[0], groups, shape[1] / groups, shape[2..].iter().product()])?)?;
    let image = [&[shape[0], weight.shape()[1] * groups], size].concat();
    sum_patches(&columns, &geometry.axes[3 - size.len()..], &shape[2..], &image)
}
