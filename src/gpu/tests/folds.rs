//! Reductions, scans, sorts, softmax and normalisation.

use super::{cramped_device, device, rig::*};
use crate::{
    DType::{self, *},
    Device, ErrorKind,
    kernel::{Extreme, Fold, Normalization},
    tensor::{Layout, Window},
};

/// Values whose fold stays in range, and depends on every one of them.
fn foldable(rig: &mut Rig, fold: Fold, layout: Layout, dtype: DType) -> Window {
    match fold {
        Fold::Product if dtype.is_floating_point() => rig.drawn(layout, dtype, |rig| 1.0 + rig.real() / 64.0),
        Fold::Product if dtype != Bool => rig.drawn(layout, dtype, |rig| (rig.below(99) * 2 + 1) as f64),
        Fold::Max | Fold::Min => rig.tricky(layout, dtype),
        _ => rig.random(layout, dtype),
    }
}

pub fn reduce_case(fold: Fold, layout: Layout, kept: &[usize], [from, to]: [DType; 2]) {
    compare((fold, &layout, kept, from, to), 3e-5, |rig| {
        let (input, out) = (foldable(rig, fold, layout.clone(), from), rig.output(kept, to));
        rig.kernels.reduce(fold, &input, if to.is_floating_point() { 3.0 } else { 1.0 }, &out).map(|()| out)
    });
}

#[test]
fn reductions_of_every_shape() {
    let _device = device();
    let cases: [(&[usize], &[usize]); 10] = [
        (&[], &[]),
        (&[0, 3], &[0, 1]),
        (&[3, 0], &[3, 1]),
        (&[300, 5], &[300, 1]),
        (&[9, 257], &[9, 1]),
        (&[1500, 37], &[1, 37]),
        (&[40_001], &[1]),
        (&[3, 20_000], &[3, 1]),
        (&[6, 5, 7, 9], &[1, 5, 1, 1]),
        (&[6, 5, 70, 9], &[6, 1, 70, 1]),
    ];
    for (shape, kept) in cases {
        reduce_case(Fold::Sum, packed(shape), kept, [Float32; 2]);
        reduce_case(Fold::Sum, scattered(shape), kept, [Int32, Int64]);
    }
    reduce_case(Fold::Sum, packed(&[1, 40]).broadcast_to(&[70, 40]).unwrap(), &[1, 40], [Float32; 2]);
}

#[test]
fn reductions_of_every_dtype() {
    let _device = device();
    for (fold, dtype) in FOLDS.into_iter().flat_map(|fold| DTYPES.map(|dtype| (fold, dtype))) {
        reduce_case(fold, packed(&[1100, 19]), &[1, 19], [dtype; 2]);
    }
    reduce_case(Fold::Max, packed(&[50, 2]), &[50, 1], [Float32, Bool]);
}

#[test]
fn long_sums_keep_their_accuracy() {
    let _device = device();
    let rig = Rig::on(Device::Gpu);
    let (tenth, out) = (rig.holding(&[0.1f32], &[1], Float32), rig.holding(&[0f32], &[1], Float32));
    rig.kernels
        .reduce(Fold::Sum, &tenth.with_layout(tenth.layout.broadcast_to(&[20_000_000]).unwrap()), 2e7, &out)
        .unwrap();
    assert!((read::<f32>(&out).unwrap()[0] - 0.1).abs() < 1e-7);
}

#[test]
fn reductions_work_in_pieces() {
    let _device = cramped_device();
    for (shape, kept) in [([1, 9001], [1, 1]), ([3, 5000], [1, 5000]), ([3, 5000], [3, 1]), ([131, 67], [1, 67])] {
        reduce_case(Fold::Sum, packed(&shape), &kept, [Float16; 2]);
        reduce_case(Fold::Max, scattered(&shape), &kept, [Int64; 2]);
    }
}

/// Shapes with the dimension to work along, and each dtype on one of them.
fn line_cases() -> impl Iterator<Item = (Layout, usize, DType)> {
    let shapes: [(&[usize], usize); 7] =
        [(&[1], 0), (&[0, 4], 1), (&[5, 32], 1), (&[4, 33], 1), (&[3, 1100, 19], 1), (&[130, 3], 0), (&[2, 20_011], 1)];
    let by_shape =
        shapes.into_iter().flat_map(|(shape, dim)| [(packed(shape), dim, Float32), (scattered(shape), dim, Int64)]);
    by_shape.chain([Bool, Int8, BFloat16].map(|dtype| (packed(&[7, 70]), 1, dtype)))
}

pub fn arg_reduce_case(layout: Layout, dim: usize, dtype: DType) {
    for extreme in [Extreme::Max, Extreme::Min] {
        compare((extreme, &layout, dim, dtype), 0.0, |rig| {
            let input = rig.tricky(layout.clone(), dtype);
            let out = rig.output(&layout.clone().narrowed(dim, 0, 1).shape, Int64);
            rig.kernels.arg_reduce(extreme, &input, dim, &out).map(|()| out)
        });
    }
}

#[test]
fn arg_reductions_find_the_first_extreme() {
    let _device = device();
    for (layout, dim, dtype) in line_cases() {
        arg_reduce_case(layout, dim, dtype);
    }
}

#[test]
fn arg_reductions_work_in_pieces() {
    let _device = cramped_device();
    for (shape, dim) in [([1, 5001], 1), ([3, 2500], 0), ([3, 2500], 1), ([131, 67], 0)] {
        arg_reduce_case(packed(&shape), dim, Float32);
    }
}

pub fn scan_case(fold: Fold, layout: Layout, dim: usize, dtype: DType) {
    compare((fold, &layout, dim, dtype), 5e-5, |rig| {
        let (input, out) = (foldable(rig, fold, layout.clone(), dtype), rig.output(&layout.shape, dtype));
        rig.kernels.scan(fold, &input, dim, &out).map(|()| out)
    });
}

#[test]
fn scans() {
    let _device = device();
    for (layout, dim, dtype) in line_cases() {
        for fold in FOLDS {
            scan_case(fold, layout.clone(), dim, dtype);
        }
    }
}

pub fn sort_case(layout: Layout, descending: bool, dtype: DType) {
    compare((descending, &layout, dtype), 0.0, |rig| {
        let (input, out) = (rig.tricky(layout.clone(), dtype), rig.output(&layout.shape, Int64));
        rig.kernels.argsort(&input, descending, &out).map(|()| out)
    });
}

#[test]
fn sorts_are_stable() {
    let _device = device();
    for (layout, _, dtype) in line_cases() {
        for descending in [false, true] {
            sort_case(layout.clone(), descending, dtype);
        }
    }
}

fn row_cases(shape: [usize; 2], dtype: DType) {
    for (flag, tricky) in [(false, false), (false, true), (true, true), (true, false)] {
        compare(("softmax", shape, dtype, flag, tricky), 2e-6, |rig| {
            let input = match tricky {
                true => rig.tricky(packed(&shape), dtype),
                // A few values take most of the weight, however long the row.
                false => rig.drawn(packed(&shape), dtype, |rig| rig.real().powi(1001) * 90.0 + rig.real()),
            };
            let out = rig.output(&shape, dtype);
            rig.kernels.softmax(&input, flag, &out).map(|()| out)
        });
        compare(("normalize", shape, dtype, flag, tricky), 1e-5, |rig| {
            let input = rig.drawn(packed(&shape), dtype, |rig| rig.real() + if tricky { 1000.0 } else { 0.0 });
            let [weight, bias] = [(); 2].map(|()| (!tricky).then(|| rig.input(&shape[1..], dtype)));
            let normalization =
                Normalization { centered: flag, eps: 1e-5, weight: weight.as_ref(), bias: bias.as_ref() };
            let out = rig.output(&shape, dtype);
            rig.kernels.normalize(&normalization, &input, &out).map(|()| out)
        });
    }
}

#[test]
fn softmax_and_normalization() {
    let _device = device();
    for shape in [[0, 4], [3, 0], [700, 1], [300, 7], [19, 100], [5, 5003], [1, 270_001]] {
        row_cases(shape, Float32);
    }
    row_cases([9, 77], Float16);
}

#[test]
fn lines_work_in_batches_and_one_too_long_names_the_limit() {
    let _device = cramped_device();
    row_cases([75, 41], Float32);
    row_cases([2, 2500], Float32);
    scan_case(Fold::Sum, packed(&[3, 9, 70, 5]), 2, Int64);
    sort_case(packed(&[3, 9, 170]), true, Float16);
    let mut rig = Rig::on(Device::Gpu);
    let (input, out) = (rig.input(&[2000], Float32), rig.output(&[2000], Float32));
    let error = rig.kernels.scan(Fold::Sum, &input, 0, &out).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("maxStorageBufferBindingSize of 4096"), "{error}");
}
