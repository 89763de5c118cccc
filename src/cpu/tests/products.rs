//! Matrix products and convolutions.

use super::support::*;
use crate::{
    DType::{self, *},
    cpu::{Cpu, Isa},
    kernel::{Backend, Convolution, Slide},
    tensor::Window,
};

fn check_matmul(a: &Window, b: &Window, bias: Option<&Window>) {
    let (batch, &[m, k]) = a.shape().split_last_chunk().unwrap();
    let n = b.shape()[batch.len() + 1];
    let shape = [batch, &[m, n]].concat();
    let bias = bias.map(|bias| expanded(bias, &shape));
    let (left, right) = (values(a), values(b));
    let mut expected = bias.as_ref().map_or(vec![0.0; shape.iter().product()], values);
    for (at, sum) in expected.iter_mut().enumerate() {
        *sum += (0..k).map(|i| left[at / n * k + i] * right[(at / (m * n) * k + i) * n + at % n]).sum::<f64>();
    }
    Isa::for_each(|| {
        let out = empty(&shape, a.dtype);
        Cpu.matmul(a, b, bias.as_ref(), &out).unwrap();
        assert!(values(&out) == expected, "{:?} by {:?} on {:?}", a.layout, b.layout, Isa::best());
    });
}

#[test]
fn matmul_takes_any_shape_and_strides() {
    let shapes = [
        [1, 1, 1],
        [2, 0, 3],
        [0, 3, 2],
        [1, 75, 37],
        [3, 41, 19],
        [37, 41, 1],
        [7, 1, 9],
        [7, 70, 5],
        [13, 17, 33],
        [53, 5, 47],
        [35, 261, 33],
        [5, 3, 530],
        [1, 4100, 2],
        [2, 9, 2100],
    ];
    for (case, [m, k, n]) in shapes.into_iter().enumerate() {
        let dtype = if case % 4 == 0 { &[Float32, Float64][..] } else { &[Float32] };
        for &dtype in dtype {
            let (a, b) = (layouts(1, &[m, k], dtype), layouts(2, &[k, n], dtype));
            let biases = [None, Some(seeded(3, &[n], dtype)), Some(seeded(3, &[m, 1], dtype))];
            for (turn, (i, j)) in [(0, 0), (0, 1), (1, 0), (1, 1), (2, 2)].into_iter().enumerate() {
                check_matmul(&a[i], &b[j], biases[(case + turn) % 3].as_ref());
            }
        }
    }
}

#[test]
fn matmul_takes_batches_that_broadcast() {
    for (dtype, m, k) in [(Float32, 5, 6), (Float32, 1, 6), (Float32, 2, 0), (BFloat16, 3, 4)] {
        for a in layouts(1, &[2, 3, m, k], dtype) {
            for batch in [[2, 3], [2, 1], [1, 3], [1, 1]] {
                let b = expanded(&seeded(2, &[batch[0], batch[1], k, 7], dtype), &[2, 3, k, 7]);
                check_matmul(&a, &b, Some(&seeded(3, &[batch[0], 1, 1, 7], dtype)));
            }
        }
    }
}

/// `slides` are the size, stride, padding and dilation along each axis.
fn check_convolution(dtype: DType, input: [usize; 5], filters: usize, groups: usize, slides: [[usize; 4]; 3]) {
    let axes = slides.map(|[size, stride, padding, dilation]| Slide { size, stride, padding, dilation });
    let outputs = |axis: usize| {
        let Slide { size, stride, padding, dilation } = axes[axis];
        (input[axis + 2] + 2 * padding - (size - 1) * dilation - 1) / stride + 1
    };
    let output = [input[0], filters, outputs(0), outputs(1), outputs(2)];
    let weight = [filters, input[1] / groups, axes[0].size, axes[1].size, axes[2].size];
    let (x, w, g, bias) =
        (seeded(1, &input, dtype), seeded(2, &weight, dtype), seeded(3, &output, dtype), seeded(4, &[filters], dtype));
    let (xs, ws, gs, biases) = (values(&x), values(&w), values(&g), values(&bias));

    let mut expected = [gs.len(), xs.len(), ws.len()].map(|len| vec![0.0; len]);
    let taps: Vec<_> = indices(&weight[1..]).collect();
    for (at_output, o) in indices(&output).enumerate() {
        expected[0][at_output] = biases[o[1]];
        for (term, t) in taps.iter().enumerate() {
            let place = |axis: usize| {
                let Slide { stride, padding, dilation, .. } = axes[axis];
                (o[axis + 2] * stride + t[axis + 1] * dilation).checked_sub(padding).filter(|&at| at < input[axis + 2])
            };
            let (Some(d), Some(h), Some(w)) = (place(0), place(1), place(2)) else { continue };
            let at_input = flat(&[o[0], o[1] / (filters / groups) * weight[1] + t[0], d, h, w], &input);
            let at_weight = o[1] * taps.len() + term;
            expected[0][at_output] += xs[at_input] * ws[at_weight];
            expected[1][at_input] += gs[at_output] * ws[at_weight];
            expected[2][at_weight] += gs[at_output] * xs[at_input];
        }
    }
    let geometry = Convolution { axes, groups };
    Isa::for_each(|| {
        let outs = [output, input, weight].map(|shape| empty(&shape, dtype));
        Cpu.convolve(&geometry, &x, &w, Some(&bias), &outs[0]).unwrap();
        Cpu.convolve_input_grad(&geometry, &g, &w, &outs[1]).unwrap();
        Cpu.convolve_weight_grad(&geometry, &g, &x, &outs[2]).unwrap();
        for (kernel, (out, expected)) in outs.iter().zip(&expected).enumerate() {
            assert!(values(out) == *expected, "kernel {kernel} of {input:?} by {geometry:?} on {:?}", Isa::best());
        }
    });
}

#[test]
fn convolutions_and_their_gradients() {
    const UNIT: [usize; 4] = [1, 1, 0, 1];
    const SAME: [usize; 4] = [3, 1, 1, 1];
    check_convolution(Float32, [3, 2, 1, 6, 7], 5, 1, [UNIT, SAME, SAME]);
    check_convolution(Float64, [2, 4, 1, 9, 17], 6, 2, [UNIT, [3, 2, 1, 1], [4, 3, 2, 2]]);
    check_convolution(Float32, [1, 2, 5, 6, 7], 3, 1, [[3, 2, 1, 1], [2, 1, 3, 4], [3, 2, 0, 2]]);
    check_convolution(Float16, [1, 2, 1, 4, 4], 2, 1, [UNIT, [2, 2, 0, 1], [1, 2, 2, 1]]);
    // Depthwise, pointwise, as wide as the image, and with more terms than are held at once.
    check_convolution(Float32, [2, 3, 1, 8, 9], 3, 3, [UNIT, SAME, SAME]);
    check_convolution(Float32, [19, 6, 1, 3, 5], 10, 2, [UNIT; 3]);
    check_convolution(Float32, [2, 1, 1, 7, 9], 2, 1, [UNIT, SAME, [9, 1, 0, 1]]);
    check_convolution(Float32, [1, 23, 1, 4, 5], 6, 1, [UNIT, SAME, SAME]);
    // Several tiles down, and several along.
    check_convolution(Float32, [1, 1, 1, 47, 50], 2, 1, [UNIT, SAME, SAME]);
    check_convolution(Float32, [1, 1, 1, 2, 4203], 1, 1, [UNIT, UNIT, [3, 2, 1, 1]]);
    // By Winograd's method: odd sizes, each padding, groups, and several tiles and blocks of filters.
    check_convolution(Float32, [1, 33, 1, 11, 13], 63, 1, [UNIT, SAME, SAME]);
    check_convolution(Float64, [2, 64, 1, 12, 12], 66, 2, [UNIT, [3, 1, 0, 1], [3, 1, 2, 1]]);
    check_convolution(Float32, [1, 32, 1, 4, 270], 32, 1, [UNIT, SAME, SAME]);
    // No samples, no channels, no filters, and nothing but padding.
    check_convolution(Float32, [2, 2, 1, 4, 4], 0, 1, [UNIT, SAME, SAME]);
    check_convolution(Float32, [2, 2, 1, 0, 4], 2, 1, [UNIT, [3, 1, 2, 1], SAME]);
    check_convolution(Float32, [0, 2, 1, 4, 4], 2, 1, [UNIT, SAME, SAME]);
    check_convolution(Float32, [2, 0, 1, 4, 4], 2, 1, [UNIT, SAME, SAME]);
}

#[test]
fn an_infinity_stays_one_in_a_large_convolution() {
    let (shape, mut pixels) = ([1, 32, 1, 12, 12], vec![1.0; 32 * 12 * 12]);
    pixels[5 * 12 + 5] = f64::INFINITY;
    let (x, out) = (window(&pixels, &shape, Float32), empty(&shape, Float32));
    let w = window(&vec![1.0; 32 * 32 * 9], &[32, 32, 1, 3, 3], Float32);
    let same = Slide { size: 3, stride: 1, padding: 1, dilation: 1 };
    Cpu.convolve(&Convolution { axes: [Slide::UNIT, same, same], groups: 1 }, &x, &w, None, &out).unwrap();
    assert_eq!(values(&out).iter().filter(|&&value| value == f64::INFINITY).count(), 32 * 9);
}
