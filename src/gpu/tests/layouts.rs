//! Each strided kernel over seeded random shapes, strides and offsets.

use super::{
    cramped_device, device,
    folds::{arg_reduce_case, reduce_case, scan_case, sort_case},
    indexing::{gather_case, scatter_case},
    rig::*,
};
use crate::{
    DType::*,
    Device,
    kernel::{Fold, Input},
    tensor::Layout,
};

/// A shape of rank 1 to 4, with sizes of 1, small sizes and at most one large size.
pub fn shape(dice: &mut Rig) -> Vec<usize> {
    let mut shape: Vec<_> = (0..=dice.below(4)).map(|_| 1 + dice.below(5)).collect();
    let large = dice.below(shape.len());
    shape[large] = 1 + dice.below(150);
    shape
}

/// The dimensions in any order, with gaps between them. No two elements share a place.
pub fn writable(dice: &mut Rig, shape: &[usize]) -> Layout {
    let mut order: Vec<_> = (0..shape.len()).collect();
    order.sort_by_cached_key(|_| dice.bits());
    let mut layout = Layout { offset: dice.below(300), ..packed(shape) };
    let mut stride = 1;
    for dim in order {
        layout.strides[dim] = stride + dice.below(4) / 3;
        stride = layout.strides[dim] * shape[dim];
    }
    layout
}

/// Like [`writable`], but some dimensions are broadcast.
pub fn readable(dice: &mut Rig, shape: &[usize]) -> Layout {
    let stored: Vec<_> = shape.iter().map(|&size| if dice.below(6) == 0 { 1 } else { size }).collect();
    writable(dice, &stored).broadcast_to(shape).unwrap()
}

/// Calls `case` with random shapes, each with one of its dimensions.
fn for_shapes(count: usize, case: impl Fn(&mut Rig, &[usize], usize)) {
    let mut dice = Rig::on(Device::Cpu);
    for _ in 0..count {
        let shape = shape(&mut dice);
        let dim = dice.below(shape.len());
        case(&mut dice, &shape, dim);
    }
}

fn map_case(dice: &mut Rig, shape: &[usize]) {
    let (a, b, out) = (readable(dice, shape), readable(dice, shape), writable(dice, shape));
    compare((&a, &b, &out), 0.0, |rig| {
        let inputs = [rig.random(a.clone(), Int8), rig.random(b.clone(), Int64)].map(Input::Window);
        let out = rig.poisoned(out.clone(), Int16);
        rig.kernels.map(formula!(|a, b| int: sub(a, b)), Int64, &inputs, &out).map(|()| out)
    });
}

fn product_case(dice: &mut Rig) {
    let [batches, m, k, n] = [3, 40, 70, 80].map(|most| 1 + dice.below(most));
    let layouts = [[batches, m, k], [batches, k, n], [batches, m, n]].map(|shape| readable(dice, &shape));
    compare(&layouts, 1e-5, |rig| {
        let [a, b, bias] = layouts.clone().map(|layout| rig.random(layout, Float32));
        let out = rig.output(bias.shape(), Float32);
        rig.kernels.matmul(&a, &b, Some(&bias), &out).map(|()| out)
    });
}

/// The kernels that work in pieces when they must.
fn divisible_cases(count: usize) {
    for_shapes(count, |dice, shape, dim| {
        map_case(dice, shape);
        product_case(dice);
        let kept: Vec<_> = shape.iter().map(|&size| [1, size][dice.below(2)]).collect();
        reduce_case(Fold::Sum, readable(dice, shape), &kept, [Int32; 2]);
        arg_reduce_case(readable(dice, shape), dim, Float32);

        let mut picked = shape.to_vec();
        picked[dim] = 1 + dice.below(9);
        gather_case(readable(dice, shape), dim, readable(dice, &picked), [Float32, Int64]);
        scatter_case(Fold::Sum, writable(dice, shape), dim, readable(dice, &picked), Float32);
    });
}

#[test]
fn random_layouts() {
    let _device = device();
    divisible_cases(40);
    for_shapes(40, |dice, shape, dim| {
        scan_case(Fold::Sum, readable(dice, shape), dim, Int32);
        sort_case(readable(dice, shape), false, Float32);
    });
}

#[test]
fn random_layouts_in_pieces() {
    let _device = cramped_device();
    divisible_cases(15);
}
