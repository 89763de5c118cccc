//! Windows that are empty, 0-d, expanded or offset, which every kernel must take as it takes a plain copy of them.

use super::support::*;
use crate::{
    DType::{self, *},
    Result,
    cpu::{Cpu, map::map},
    kernel::{Backend, Distribution, Extreme, Fold, Input, Negatives, Normalization, Philox, Pooling},
    tensor::Window,
};

const SHAPES: [&[usize]; 9] = [&[], &[0], &[1], &[7], &[0, 3], &[3, 0], &[3, 5], &[2, 0, 3], &[2, 1, 19]];

/// Contiguous, with other elements before and after it.
fn inset(shape: &[usize], dtype: DType) -> Window {
    let three = seeded(1, &[&[3], shape].concat(), dtype);
    three.with_layout(three.layout.clone().selected(0, 1))
}

/// Checks that `kernel` gives the same from `input` into an [`inset`] as between fresh windows, and writes no more.
#[track_caller]
fn check(input: &Window, shape: &[usize], dtype: DType, kernel: impl Fn(&Window, &Window) -> Result<()>) {
    let (plain, out) = (inset(shape, dtype).copied(dtype).unwrap(), inset(shape, dtype));
    let whole = out.with_layout(seeded(1, &[&[3], shape].concat(), dtype).layout);
    let (mut expected, len) = (values(&whole), out.layout.numel());
    kernel(&window(&values(input), input.shape(), input.dtype), &plain).unwrap();
    expected[len..2 * len].copy_from_slice(&values(&plain));
    kernel(input, &out).unwrap();
    assert_close(&values(&whole), &expected, 0.0);
}

fn inputs(dtypes: &[DType]) -> impl Iterator<Item = Window> {
    SHAPES.into_iter().flat_map(|shape| {
        dtypes.iter().flat_map(|&dtype| {
            let repeated =
                [0, shape.len().min(1)].map(|kept| expanded(&inset(&shape[shape.len() - kept..], dtype), shape));
            layouts(2, shape, dtype).into_iter().chain(repeated).chain([inset(shape, dtype)])
        })
    })
}

#[test]
fn kernels_of_any_dtype() {
    for input in inputs(&DType::ALL) {
        let (shape, dtype) = (&**input.shape(), input.dtype);
        check(&input, shape, Float16, |input, out| Cpu.copy(input, out));
        check(&input, shape, dtype, |input, out| {
            map(&cpu_loops!([a][a + a][add(a, a)]), dtype.widened(), &[Input::Window(input.clone())], out)
        });
        check(&input, &vec![1; shape.len()], dtype, |input, out| Cpu.reduce(Fold::Sum, input, 1.0, out));
        check(&input, shape, Int64, |input, out| Cpu.argsort(input, true, out));
        let first = expanded(&window(&[0.0], &[], Int32), shape);
        for dim in 0..shape.len().max(1) {
            let folded: Vec<_> = (0..shape.len()).map(|other| if other == dim { 1 } else { shape[other] }).collect();
            check(&input, &folded, dtype, |input, out| Cpu.reduce(Fold::Sum, input, 1.0, out));
            if shape.get(dim) != Some(&0) {
                check(&input, &folded, Int64, |input, out| Cpu.arg_reduce(Extreme::Min, input, dim, out));
            }
            check(&input, shape, dtype, |input, out| Cpu.scan(Fold::Max, input, dim, out));
            check(&input, shape, dtype, |input, out| Cpu.gather(input, dim, &first, Negatives::Refuse, out));
            check(&input, shape, dtype, |input, out| {
                Cpu.scatter(Some(Fold::Sum), input, dim, &first, Negatives::Refuse, out)
            });
        }
    }
}

#[test]
fn kernels_of_floats() {
    for input in inputs(&[BFloat16, Float32, Float64]).filter(|input| input.layout.rank() >= 2) {
        let (rank, dtype) = (input.layout.rank(), input.dtype);
        let flipped = |window: &Window| window.with_layout(window.layout.clone().transposed(rank - 2, rank - 1));
        for left in [input.clone(), flipped(&input)] {
            let square = [&left.shape()[..rank - 1], &[left.shape()[rank - 2]]].concat();
            let bias = expanded(&inset(&[], dtype), &square);
            check(&left, &square, dtype, |left, out| Cpu.matmul(left, &flipped(left), Some(&bias), out));
        }
    }
    for shape in [[0, 3], [3, 0], [3, 5]] {
        let (input, weight) = (inset(&shape, Float32), inset(&shape[1..], Float32));
        check(&input, &shape, Float32, |input, out| Cpu.softmax(input, false, out));
        let how = Normalization { centered: true, eps: 0.1, weight: Some(&weight), bias: Some(&weight) };
        check(&input, &shape, Float32, |input, out| Cpu.normalize(&how, input, out));
        check(&input, &shape, Float32, |_, out| Cpu.random(Distribution::Normal, Philox { seed: 1, counter: 2 }, out));
        check(&input, &shape, Int64, |_, out| Cpu.iota(out));
    }
    for (inputs, outputs) in [([0, 1, 3, 3], [0, 1, 2, 2]), ([2, 1, 3, 3], [2, 1, 0, 2]), ([2, 1, 3, 3], [2, 1, 2, 2])]
    {
        let (input, grad, pooling) = (inset(&inputs, Float32), inset(&outputs, Float32), Pooling::Adaptive);
        check(&input, &outputs, Float32, |input, out| Cpu.max_pool(&pooling, input, out, &inset(&outputs, Int64)));
        check(&input, &outputs, Float32, |input, out| Cpu.sum_pool(&pooling, input, out));
        check(&grad, &inputs, Float32, |grad, out| Cpu.sum_pool_grad(&pooling, grad, out));
    }
}
