//! Convolutions and pools.

use super::{cramped_device, device, rig::*};
use crate::{
    DType::{self, *},
    kernel::{Convolution, Pooling, Slide},
};

/// An input's size along one axis, then the kernel's size, stride, padding and dilation.
type Axis = [usize; 5];
const FLAT: Axis = [1, 1, 1, 0, 1];

/// The slides, and the shapes of the input and the output after their `leading` dimensions.
fn geometry(axes: [Axis; 3], leading: [&[usize]; 2]) -> ([Slide; 3], Vec<usize>, Vec<usize>) {
    let slides = axes.map(|[_, size, stride, padding, dilation]| Slide { size, stride, padding, dilation });
    let outputs = axes
        .map(|[input, size, stride, padding, dilation]| (input + 2 * padding - dilation * (size - 1) - 1) / stride + 1);
    (slides, [leading[0], &axes.map(|axis| axis[0])].concat(), [leading[1], &outputs].concat())
}

fn convolution_case([samples, inputs, outputs, groups]: [usize; 4], axes: [Axis; 3], dtype: DType) {
    let (slides, input, output) = geometry(axes, [&[samples, inputs], &[samples, outputs]]);
    let weight = [&[outputs, inputs / groups][..], &slides.map(|slide| slide.size)].concat();
    let convolution = Convolution { axes: slides, groups };
    compare(("forward", convolution, &input, dtype), 1e-5, |rig| {
        let [x, w, bias] = [&input[..], &weight, &[outputs]].map(|shape| rig.input(shape, dtype));
        let out = rig.output(&output, dtype);
        rig.kernels.convolve(&convolution, &x, &w, (groups != 2).then_some(&bias), &out).map(|()| out)
    });
    compare(("input", convolution, &input, dtype), 1e-5, |rig| {
        let (grad, w, out) = (rig.input(&output, dtype), rig.input(&weight, dtype), rig.output(&input, dtype));
        rig.kernels.convolve_input_grad(&convolution, &grad, &w, &out).map(|()| out)
    });
    compare(("weight", convolution, &input, dtype), 1e-4, |rig| {
        let (grad, x, out) = (rig.input(&output, dtype), rig.input(&input, dtype), rig.output(&weight, dtype));
        rig.kernels.convolve_weight_grad(&convolution, &grad, &x, &out).map(|()| out)
    });
}

#[test]
fn convolutions_and_their_gradients() {
    let _device = device();
    let same = [14, 3, 1, 1, 1];
    convolution_case([7, 9, 17, 1], [FLAT, same, same], Float32);
    convolution_case([2, 6, 12, 6], [FLAT, same, [15, 5, 2, 2, 1]], Float32);
    convolution_case([2, 18, 20, 2], [[5, 2, 2, 1, 1], [9, 3, 3, 0, 2], [8, 2, 1, 3, 3]], Float32);
    convolution_case([1, 70, 67, 1], [FLAT, FLAT, [90, 1, 1, 0, 1]], Float32);
    convolution_case([2, 3, 4, 1], [FLAT, FLAT, [11, 4, 3, 5, 1]], Float16);
    convolution_case([0, 3, 4, 1], [FLAT, same, same], Float32);
}

fn pool_case(pooling: Pooling, input: &[usize], output: &[usize], dtype: DType) {
    for result in 0..2 {
        compare(("max", pooling, input, dtype, result), 0.0, |rig| {
            let x = rig.tricky(packed(input), dtype);
            let results = [dtype, Int64].map(|dtype| rig.output(output, dtype));
            rig.kernels.max_pool(&pooling, &x, &results[0], &results[1]).map(|()| results[result].clone())
        });
    }
    if dtype.is_floating_point() {
        compare(("sum", pooling, input, dtype), 1e-5, |rig| {
            let (x, out) = (rig.input(input, dtype), rig.output(output, dtype));
            rig.kernels.sum_pool(&pooling, &x, &out).map(|()| out)
        });
        compare(("gradient", pooling, input, dtype), 1e-5, |rig| {
            let (grad, out) = (rig.input(output, dtype), rig.output(input, dtype));
            rig.kernels.sum_pool_grad(&pooling, &grad, &out).map(|()| out)
        });
    }
}

#[test]
fn sliding_pools() {
    let _device = device();
    let cases = [
        ([FLAT, [14, 2, 2, 0, 1], [15, 2, 2, 0, 1]], Float32),
        ([[5, 3, 2, 1, 1], [9, 3, 1, 1, 2], [11, 2, 3, 1, 3]], Float32),
        ([FLAT, [20, 12, 1, 5, 1], [20, 9, 2, 4, 1]], BFloat16),
        ([FLAT, FLAT, [30, 3, 2, 1, 1]], Int64),
        ([FLAT, FLAT, [30, 3, 2, 1, 1]], UInt8),
    ];
    for (axes, dtype) in cases {
        let (slides, input, mut output) = geometry(axes, [&[3], &[3]]);
        // As with `ceil_mode`, the last pool of 15 by 2 hangs over the edge.
        output[3] += usize::from(input[3] == 15);
        pool_case(Pooling::Sliding(slides), &input, &output, dtype);
    }
}

#[test]
fn adaptive_pools() {
    let _device = device();
    pool_case(Pooling::Adaptive, &[3, 5, 9, 11], &[3, 2, 4, 13], Float32);
    pool_case(Pooling::Adaptive, &[2, 1, 70, 90], &[2, 1, 1, 1], Float32);
    // An index times a size passes 2^32.
    pool_case(Pooling::Adaptive, &[1, 1, 1, 90_001], &[1, 1, 1, 50_000], Float32);
}

#[test]
fn convolutions_and_pools_work_in_batches() {
    let _device = cramped_device();
    let axes = [FLAT, [9, 3, 1, 1, 1], [10, 3, 2, 1, 1]];
    for dtype in [Float32, Float16] {
        convolution_case([13, 4, 6, 1], axes, dtype);
        let (slides, input, output) = geometry(axes, [&[45], &[45]]);
        pool_case(Pooling::Sliding(slides), &input, &output, dtype);
    }
}
