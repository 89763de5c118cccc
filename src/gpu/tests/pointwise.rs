//! Copies, casts, formulas and generators.

use super::{cramped_device, device, rig::*};
use crate::{
    DType::{self, *},
    Device, ErrorKind, Scalar,
    kernel::{Distribution, Input, Philox},
    tensor::{Layout, Window},
};

fn copy_case(shape: &[usize], dtype: DType) {
    for (from, to) in [
        (scattered(shape), packed(shape)),
        (packed(shape), scattered(shape)),
        (packed(shape), Layout::contiguous(shape).unwrap()),
    ] {
        compare((dtype, &from, &to), 0.0, |rig| {
            let (input, out) = (rig.random(from.clone(), dtype), rig.poisoned(to.clone(), dtype));
            rig.kernels.copy(&input, &out).map(|()| out)
        });
    }
}

#[test]
fn copies_keep_their_neighbours() {
    let _device = device();
    for dtype in [Bool, Float16, Float32, Int64] {
        for shape in [&[][..], &[0, 3], &[1], &[1031], &[3, 1, 5, 7]] {
            copy_case(shape, dtype);
        }
    }
    copy_case(&[2; 11], Int8);
}

#[test]
fn casts_between_all_dtypes() {
    let _device = device();
    for (from, to) in DTYPES.into_iter().flat_map(|from| DTYPES.map(|to| (from, to))) {
        compare((from, to), 0.0, |rig| {
            let input = match from.is_floating_point() {
                true => rig.drawn(packed(&[500]), from, |rig| (rig.real() * 500.0).round() / 4.0),
                false => rig.input(&[500], from),
            };
            let out = rig.output(&[500], to);
            rig.kernels.copy(&input, &out).map(|()| out)
        });
    }
}

#[test]
fn half_precision_widens_exactly_and_rounds_to_even() {
    let _device = device();
    let patterns: Vec<u16> = (0..=u16::MAX).collect();
    // Every exponent, with mantissas on, beside and between the ties of both formats.
    let near_ties = (0..1u32 << 20)
        .step_by(7)
        .chain((0..1 << 20).step_by(8))
        .flat_map(|top| [top << 12, (top << 12).wrapping_sub(1), top << 12 | 1]);
    let near_ties: Vec<u32> = near_ties.collect();
    for dtype in [Float16, BFloat16] {
        compare(dtype, 0.0, |rig| rig.holding(&patterns, &[patterns.len()], dtype).copied(Float32));
        compare(dtype, 0.0, |rig| rig.holding(&near_ties, &[near_ties.len()], Float32).copied(dtype));
    }
    compare("large floats", 0.0, |rig| {
        rig.drawn(packed(&[999]), Float32, |rig| rig.real().powi(9) * 9e18).copied(Int64)
    });
}

fn blend_case(shape: &[usize], compute: DType, dtype: DType) {
    let blend =
        formula!(|mask, a, b, c| float: choose(nonzero(mask), a * c, b), int: choose(nonzero(mask), mul(a, c), b));
    compare((shape, compute, dtype), 1e-6, |rig| {
        let row = rig.input(&shape[1..], dtype);
        let inputs = [
            Input::Window(rig.input(shape, Bool)),
            Input::Window(rig.strided_input(shape, dtype)),
            Input::Window(row.with_layout(row.layout.broadcast_to(shape)?)),
            Input::Scalar(Scalar::Int(-3)),
        ];
        let out = rig.output(shape, dtype);
        rig.kernels.map(blend, compute, &inputs, &out).map(|()| out)
    });
}

#[test]
fn formulas_mix_dtypes_strides_and_scalars() {
    let _device = device();
    for dtype in DTYPES {
        blend_case(&[7, 3, 11], dtype.widened(), dtype);
    }
}

#[test]
fn formula_text_may_be_any_rust_of_the_subset() {
    let _device = device();
    let formula = formula!(|target, x| float: {
        let x = x * 1_000.0;
        let x = x - 0.707_106_77e-1;
        let filter = choose(target < x, target, truth(x > target));
        choose(target < filter || filter > x, -filter, filter + x)
    });
    compare("text", 1e-5, |rig| {
        let (inputs, out) = ([(); 2].map(|()| Input::Window(rig.input(&[99], Float32))), rig.output(&[99], Float32));
        rig.kernels.map(formula, Float32, &inputs, &out).map(|()| out)
    });
}

fn aliasing_case(count: usize, dtype: DType) {
    let add = formula!(|a, b| float: a + b, int: add(a, b));
    let halves = [[0, count], [count, 0], [0, 0]].map(|offsets| (offsets, 1));
    for (offsets, stride) in halves.into_iter().chain([([0, 1], 2)]) {
        compare((dtype, offsets), 0.0, |rig| {
            let whole = rig.input(&[2 * count], dtype);
            let [out, other] = offsets
                .map(|offset| whole.with_layout(Layout { strides: [stride][..].into(), offset, ..packed(&[count]) }));
            rig.kernels.map(add, dtype.widened(), &[out.clone(), other].map(Input::Window), &out).map(|()| out)
        });
    }
}

#[test]
fn inputs_may_share_the_output_buffer() {
    let _device = device();
    for dtype in [UInt8, BFloat16, Float32, Int64] {
        aliasing_case(301, dtype);
    }
}

#[test]
fn eight_operands_need_a_spare_binding() {
    let _device = device();
    let sum = formula!(|a, b, c, d, e, f, g, h| float: a + b + c + d + e + f + g + h);
    let run = |rig: &mut Rig, last: fn(Window) -> Input| {
        let mut inputs: Vec<_> = (0..7).map(|_| Input::Window(rig.input(&[9], Float32))).collect();
        inputs.push(last(rig.input(&[9], Float32)));
        let out = rig.output(&[9], Float32);
        rig.kernels.map(sum, Float32, &inputs, &out).map(|()| out)
    };
    compare("seven and a scalar", 1e-6, |rig| run(rig, |_| Input::Scalar(Scalar::Float(0.5))));
    let error = run(&mut Rig::on(Device::Gpu), Input::Window).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("maxStorageBuffersPerShaderStage of 8"), "{error}");
}

fn generator_cases(count: usize) {
    compare(("iota", count), 0.0, |rig| {
        let out = rig.output(&[count], Int64);
        rig.kernels.iota(&out).map(|()| out)
    });
    // The counter carries into its high word on the way.
    let stream = Philox { seed: 0x0123_4567_89ab_cdef, counter: 0xffff_ff00 };
    for (distribution, dtype, tolerance) in
        [(Distribution::Uniform, Float32, 0.0), (Distribution::Normal, Float32, 3e-6), (Distribution::Bits, Int64, 0.0)]
    {
        compare((distribution, count), tolerance, |rig| {
            let out = rig.output(&[count], dtype);
            rig.kernels.random(distribution, stream, &out).map(|()| out)
        });
    }
}

#[test]
fn generators_give_the_cpu_stream() {
    let _device = device();
    for count in [0, 1, 6, 4099] {
        generator_cases(count);
    }
}

#[test]
fn pointwise_kernels_work_in_pieces() {
    let _device = cramped_device();
    generator_cases(5003);
    for dtype in [UInt8, Float32, Int64] {
        copy_case(&[67, 131], dtype);
        blend_case(&[5, 3, 1100], dtype, dtype);
        aliasing_case(5003, dtype);
    }
}
