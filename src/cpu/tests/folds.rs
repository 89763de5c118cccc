//! Reductions, scans, sorting, softmax and normalisation.

use super::support::*;
use crate::{
    DType::{self, *},
    cpu::{Cpu, Isa},
    kernel::{Backend, Extreme, Fold, Normalization},
    tensor::Window,
};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

fn reduced(fold: Fold, input: &Window, divisor: f64, shape: &[usize], dtype: DType) -> Vec<f64> {
    let out = empty(shape, dtype);
    Cpu.reduce(fold, input, divisor, &out).unwrap();
    values(&out)
}

#[test]
fn reduces_any_dimensions() {
    let cases = [
        (Fold::Sum, Float32, Float32),
        (Fold::Max, Float16, Float16),
        (Fold::Sum, Int8, Int64),
        (Fold::Min, Float64, Float64),
    ];
    for (shape, (fold, from, to)) in
        [[3, 19, 37], [2, 3, 530], [35, 2, 9]].into_iter().flat_map(|shape| cases.map(|case| (shape, case)))
    {
        for input in layouts(1, &shape, from) {
            let elements: Vec<_> = indices(&shape).zip(values(&input)).collect();
            for keep in indices(&[2; 3]) {
                let kept = [0, 1, 2].map(|dim| shape[dim].pow(keep[dim] as u32));
                let mut expected = vec![None; kept.iter().product()];
                for (index, value) in &elements {
                    let total = &mut expected[flat(&[0, 1, 2].map(|dim| index[dim] * keep[dim]), &kept)];
                    *total = Some(total.map_or(*value, |total| folded(fold, total, *value)));
                }
                let expected: Vec<_> = expected.into_iter().flatten().collect();
                Isa::for_each(|| {
                    assert_eq!(reduced(fold, &input, 1.0, &kept, to), expected, "{:?} to {kept:?}", input.layout)
                });
            }
        }
    }
}

#[test]
fn reduces_nothing_nan_and_narrow_integers() {
    let nothing = empty(&[2, 0], Float32);
    assert_eq!(reduced(Fold::Product, &nothing, 1.0, &[2, 1], Float32), [1.0; 2]);
    assert_close(&reduced(Fold::Sum, &nothing, 0.0, &[2, 1], Float32), &[NAN; 2], 0.0);
    assert_eq!(reduced(Fold::Sum, &window(&[3.0], &[], Float32), 2.0, &[], Float32), [1.5]);
    assert_eq!(reduced(Fold::Product, &window(&[20.0, 20.0], &[2], Int32), 1.0, &[1], UInt8), [144.0]);
    assert_eq!(reduced(Fold::Min, &window(&[0.5, -3.0], &[2], Float32), 1.0, &[1], Bool), [1.0]);
    for (at, fold) in [(0, Fold::Max), (37, Fold::Min), (69, Fold::Max)] {
        let mut row = [1.0; 70];
        row[at] = NAN;
        Isa::for_each(|| assert!(reduced(fold, &window(&row, &[70], Float32), 1.0, &[1], Float32)[0].is_nan()));
    }
}

#[test]
fn long_sums_keep_their_accuracy() {
    let tenths = |shape: &[usize]| expanded(&window(&[0.1], &[], Float32), shape);
    assert_close(&reduced(Fold::Sum, &tenths(&[1 << 20]), 1.0, &[1], Float32), &[104_857.6], 1e-6);
    let columns = tenths(&[30_000, 20]).copied(Float32).unwrap();
    assert_close(&reduced(Fold::Sum, &columns, 1.0, &[1, 20], Float32), &[3000.0; 20], 1e-6);
}

#[test]
fn finds_the_first_extreme() {
    let mut row = vec![0.0; 700];
    (row[300], row[310], row[600], row[5]) = (2.0, 2.0, 2.0, -INFINITY);
    let mut with_nan = row.clone();
    (with_nan[520], with_nan[690]) = (NAN, NAN);
    let rows = window(&[row, with_nan, vec![-INFINITY; 700]].concat(), &[3, 700], Float32);
    let columns = rows.with_layout(rows.layout.clone().transposed(0, 1));
    for (extreme, expected) in [(Extreme::Max, [300.0, 520.0, 0.0]), (Extreme::Min, [5.0, 520.0, 0.0])] {
        for (input, dim, shape) in [(&rows, 1, [3, 1]), (&columns, 0, [1, 3])] {
            let out = empty(&shape, Int64);
            Cpu.arg_reduce(extreme, input, dim, &out).unwrap();
            assert_eq!(values(&out), expected);
        }
    }
}

#[test]
fn scans_and_counts() {
    for dtype in [Float32, Int16] {
        let (input, out) = (window(&[1.0, 2.0, 3.0, -4.0, 5.0, -6.0], &[2, 3], dtype), empty(&[2, 3], dtype));
        Cpu.scan(Fold::Sum, &input, 1, &out).unwrap();
        assert_eq!(values(&out), [1.0, 3.0, 6.0, -4.0, 1.0, -5.0]);
        Cpu.scan(Fold::Product, &input, 0, &out).unwrap();
        assert_eq!(values(&out), [1.0, 2.0, 3.0, -4.0, 10.0, -18.0]);
    }
    let out = empty(&[3], Int64);
    Cpu.iota(&out).unwrap();
    assert_eq!(values(&out), [0.0, 1.0, 2.0]);
}

#[test]
fn sorts_stably_with_nan_on_top() {
    let floats = window(&[0.0, -NAN, INFINITY, -0.0, -2.0, NAN, -1.0], &[7], Float32);
    let integers = window(&[1.0, -1.0, 1.0, 3.0, 2.0, 1.0], &[2, 3], Int8);
    for (input, descending, expected) in [
        (&floats, false, &[4.0, 6.0, 0.0, 3.0, 2.0, 1.0, 5.0][..]),
        (&floats, true, &[1.0, 5.0, 2.0, 0.0, 3.0, 6.0, 4.0]),
        (&integers, false, &[1.0, 0.0, 2.0, 2.0, 1.0, 0.0]),
    ] {
        let out = empty(input.shape(), Int64);
        Cpu.argsort(input, descending, &out).unwrap();
        assert_eq!(values(&out), expected);
    }
}

#[test]
fn softmax_is_stable() {
    for (width, dtype, tolerance) in
        [(1, Float32, 0.0), (70, Float64, 1e-14), (4200, Float32, 3e-7), (5, Float16, 1e-3)]
    {
        let mut rows: Vec<_> = values(&seeded(1, &[3, width], dtype)).iter().map(|value| value + 1000.0).collect();
        rows[2 * width - 1..].fill(-INFINITY);
        let expected = rows.chunks(width).flat_map(|row| {
            let sum: f64 = row.iter().map(|value| (value - 1000.0).exp()).sum();
            row.iter().map(move |value| value - 1000.0 - sum.ln())
        });
        let (expected, out) = (expected.collect::<Vec<_>>(), empty(&[3, width], dtype));
        Isa::for_each(|| {
            for log in [true, false] {
                Cpu.softmax(&window(&rows, &[3, width], dtype), log, &out).unwrap();
                let logs: Vec<_> = values(&out).into_iter().map(|value| if log { value } else { value.ln() }).collect();
                assert_close(&logs, &expected, tolerance + 1e-15);
            }
        });
    }
}

#[test]
fn softmax_of_nan_or_infinity_is_nan_throughout() {
    for (at, value, log) in [(0, NAN, true), (37, NAN, false), (69, NAN, false), (5, INFINITY, false)] {
        let (mut row, out) = ([1.0; 70], empty(&[1, 70], Float32));
        row[at] = value;
        Cpu.softmax(&window(&row, &[1, 70], Float32), log, &out).unwrap();
        assert_close(&values(&out), &[NAN; 70], 0.0);
    }
}

#[test]
fn normalises_far_from_zero() {
    for (width, centered, affine) in [(7, true, true), (2100, true, false), (70, false, true)] {
        let rows: Vec<_> = values(&seeded(1, &[2, width], Float32)).iter().map(|value| value + 1e6).collect();
        let [weight, bias] = [2, 3].map(|seed| affine.then(|| seeded(seed, &[width], Float32)));
        let [scales, shifts] =
            [(&weight, 1.0), (&bias, 0.0)].map(|(row, none)| row.as_ref().map_or(vec![none; width], values));
        let mut expected = vec![];
        for row in rows.chunks(width) {
            let mean = if centered { row.iter().sum::<f64>() / width as f64 } else { 0.0 };
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / width as f64;
            expected.extend((0..width).map(|i| (row[i] - mean) / (variance + 0.01).sqrt() * scales[i] + shifts[i]));
        }
        let (how, out) = (
            Normalization { centered, eps: 0.01, weight: weight.as_ref(), bias: bias.as_ref() },
            empty(&[2, width], Float32),
        );
        Isa::for_each(|| {
            Cpu.normalize(&how, &window(&rows, &[2, width], Float32), &out).unwrap();
            assert_close(&values(&out), &expected, 1e-6);
        });
    }
}
