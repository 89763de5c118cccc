//! Random numbers.

use std::f64::consts::TAU;

use super::support::*;
use crate::{
    DType::{self, *},
    cpu::{Cpu, Isa, access::buffer},
    kernel::{Backend, Distribution, Distribution::*, Philox},
    tensor::Window,
};

/// Philox4x32-10 of a zero counter and key, which its authors publish as a known answer.
const WORDS: [u32; 4] = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];

fn draw(distribution: Distribution, dtype: DType, seed: u64, counter: u64, len: usize) -> Window {
    let out = empty(&[len], dtype);
    Cpu.random(distribution, Philox { seed, counter }, &out).unwrap();
    out
}

#[test]
fn each_distribution_is_made_from_the_known_words() {
    let unit = WORDS.map(|word| f64::from(word >> 8) / 16_777_216.0);
    let normal = [0, 2].map(|pair| {
        let (radius, angle) = ((-2.0 * (unit[pair] + 1.0 / 16_777_216.0).ln()).sqrt(), TAU * unit[pair + 1]);
        [radius * angle.cos(), radius * angle.sin()]
    });
    Isa::for_each(|| {
        assert_eq!(values(&draw(Uniform, Float32, 0, 0, 4)), unit);
        assert_close(&values(&draw(Normal, Float32, 0, 0, 4)), normal.as_flattened(), 3e-7);
        let bits = buffer(&draw(Bits, Int64, 0, 0, 2).storage).with_bytes(bytemuck::pod_collect_to_vec::<u8, u64>);
        assert_eq!(bits[..2], [0xe169_c58d_6627_e8d5 >> 1, 0x9b00_dbd8_bc57_ac4c >> 1]);
    });
}

#[test]
fn a_later_counter_continues_the_stream() {
    let start = (1 << 32) - 3;
    for (dtype, per_counter) in [(Float32, 4), (Float64, 2)] {
        let whole = values(&draw(Normal, dtype, 7 << 32, start, 1001));
        assert_eq!(values(&draw(Normal, dtype, 7 << 32, start + 70, 301)), whole[70 * per_counter..][..301]);
        assert_ne!(values(&draw(Normal, dtype, 0, start, 1001)), whole);
    }
}

#[test]
fn moments_are_right() {
    for dtype in [Float32, Float64] {
        for (distribution, expected) in [(Uniform, [0.5, 1.0 / 3.0]), (Normal, [0.0, 1.0])] {
            let drawn = values(&draw(distribution, dtype, 1, 0, 20_000));
            let moments = [1, 2].map(|power| drawn.iter().map(|value| value.powi(power)).sum::<f64>() / 20_000.0);
            assert_close(&moments, &expected, 0.02);
        }
    }
}
