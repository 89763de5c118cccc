//! Copies, casts and formulas.

use super::support::*;
use crate::{
    DType::{self, *},
    Scalar,
    cpu::{Cpu, Isa, map::map},
    kernel::{Backend, Input},
    tensor::Window,
};

const SHAPES: [&[usize]; 8] = [&[], &[1], &[3, 0], &[1100], &[200, 3], &[37, 41], &[3, 130], &[2, 3, 1, 2, 3, 2, 2, 5]];

fn input(window: &Window) -> Input {
    Input::Window(window.clone())
}

#[test]
fn copies_between_any_layouts() {
    for (shape, dtype) in SHAPES.into_iter().zip([Float32, UInt8, Int16, Float64, Float32].into_iter().cycle()) {
        for from in layouts(1, shape, dtype) {
            for to in layouts(2, shape, dtype).into_iter().chain(layouts(2, shape, Int32)) {
                Cpu.copy(&from, &to).unwrap();
                assert_eq!(values(&to), values(&from), "{:?} to {:?}", from.layout, to.layout);
            }
        }
    }
}

#[test]
fn casts_as_c_does() {
    for (from, to) in DType::ALL.into_iter().flat_map(|from| DType::ALL.map(|to| (from, to))) {
        let source = window(&[0.0, 1.0, -3.0, 100.0, 0.5, -2.75], &[6], from);
        let cast = |value: f64| match to {
            Bool => f64::from(value != 0.0),
            UInt8 => f64::from(value as i64 as u8),
            Int8 => f64::from(value as i64 as i8),
            _ if to.is_floating_point() => value,
            _ => value.trunc(),
        };
        let expected: Vec<_> = values(&source).into_iter().map(cast).collect();
        assert_eq!(values(&source.copied(to).unwrap()), expected, "{from} to {to}");
    }
    assert_eq!(values(&window(&[2049.0, 2051.0, 7e4], &[3], Float16)), [2048.0, 2052.0, f64::INFINITY]);
    assert_eq!(values(&window(&[f64::NAN, -0.0, 256.0], &[3], Bool)), [1.0, 0.0, 1.0]);
}

#[test]
fn formulas_take_any_layouts_dtypes_and_scalars() {
    let formula = &cpu_loops!([a, b, c, d][a * b + c - d][sub(add(mul(a, b), c), d)]);
    let dtypes = [[Float32; 3], [Int8, Float32, Float16], [Int32, Int64, Int16], [Float64; 3]];
    Isa::for_each(|| {
        for (shape, [stored, compute, result]) in
            SHAPES.into_iter().flat_map(|shape| dtypes.map(|dtypes| (shape, dtypes)))
        {
            let row = expanded(&seeded(3, &shape[shape.len().saturating_sub(1)..], compute), shape);
            let (a, b, out) = (layouts(1, shape, stored), layouts(2, shape, compute), layouts(4, shape, result));
            for (a, b, out) in [[0, 0, 0], [1, 0, 0], [2, 1, 2]].map(|[i, j, k]| (&a[i], &b[j], &out[k])) {
                map(formula, compute, &[input(a), input(b), input(&row), Input::Scalar(Scalar::Int(7))], out).unwrap();
                let terms = values(a).into_iter().zip(values(b)).zip(values(&row));
                assert_eq!(values(out), terms.map(|((a, b), c)| a * b + c - 7.0).collect::<Vec<_>>(), "{shape:?}");
            }
        }
    });
}

#[test]
fn formulas_take_no_operands_or_eight() {
    let out = empty(&[600], Float32);
    map(&cpu_loops!([] [2.5] []), Float32, &[], &out).unwrap();
    assert_eq!(values(&out), [2.5; 600]);
    let eight =
        &cpu_loops!([a, b, c, d, e, f, g, unused] [{ let sum = a + b + c + d; sum + e + f + truth(g > 0.0) }] []);
    map(eight, Float32, &vec![input(&out); 8], &out).unwrap();
    assert_eq!(values(&out), [16.0; 600]);
    assert!(eight.has_float() && !eight.has_int());
}

#[test]
fn operands_pass_through_the_compute_dtype() {
    let (wide, out) = (window(&[300.0, -1.0], &[2], Int64), empty(&[2], Int64));
    map(&cpu_loops!([a, b] [] [add(a, b)]), UInt8, &[input(&wide), Input::Scalar(Scalar::Int(257))], &out).unwrap();
    assert_eq!(values(&out), [45.0, 256.0]);
    let halves = window(&[0.5, 0.0], &[2], Float32);
    map(&cpu_loops!([a, b] [] [and(a, b)]), Bool, &[input(&halves), Input::Scalar(Scalar::Float(0.25))], &out).unwrap();
    assert_eq!(values(&out), [1.0, 0.0]);
}

#[test]
fn an_output_may_be_its_input_or_interleave_with_it() {
    for len in [5, 140_000] {
        let pairs = seeded(1, &[len, 2], Float32);
        let [even, odd] = [0, 1].map(|at| pairs.with_layout(pairs.layout.clone().selected(1, at)));
        let expected: Vec<_> = values(&pairs).chunks(2).flat_map(|pair| [2.0 * (pair[0] + pair[1]); 2]).collect();
        let add = &cpu_loops!([a, b] [a + b] []);
        map(add, Float32, &[input(&even), input(&odd)], &even).unwrap();
        Cpu.copy(&even, &odd).unwrap();
        map(add, Float32, &[input(&pairs), input(&pairs)], &pairs).unwrap();
        assert_eq!(values(&pairs), expected);
    }
}

#[test]
fn threads_that_write_each_others_inputs_do_not_deadlock() {
    let (a, b) = (window(&[1.0; 9], &[9], Float32), window(&[2.0; 9], &[9], Float32));
    std::thread::scope(|scope| {
        for (from, to) in [(&a, &b), (&b, &a), (&a, &a)] {
            let inputs = [input(from), input(to)];
            scope.spawn(move || {
                (0..2000).for_each(|_| map(&cpu_loops!([a, b] [max(a, b)] []), Float32, &inputs, to).unwrap())
            });
        }
    });
    assert_eq!([values(&a), values(&b)], [[2.0; 9]; 2]);
}
