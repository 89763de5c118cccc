//! Random numbers from Philox4x32-10. Each element depends only on the seed, the counter and its own index.

use std::f64::consts::TAU;

use bytemuck::Pod;

use super::{
    access::with_slices,
    math::vectorizable::{log, sin_cos_turns},
    parallel,
};
use crate::{
    DType, Result,
    kernel::{Distribution, Philox},
    tensor::Window,
};

/// The counters that are worked on side by side.
const BATCH: usize = 64;

/// Four words for each counter of a batch.
type Words = [[u32; BATCH]; 4];

vectorized! {
    fn philox(seed: u64, first: u64, words: &mut Words) {
        let [a, b, c, d] = words;
        for lane in 0..BATCH {
            let counter = first.wrapping_add(lane as u64);
            let mut state = [counter as u32, (counter >> 32) as u32, 0, 0];
            let mut key = [seed as u32, (seed >> 32) as u32];
            for _ in 0..10 {
                let (low, high) = (u64::from(state[0]) * 0xD251_1F53, u64::from(state[2]) * 0xCD9E_8D57);
                state = [
                    (high >> 32) as u32 ^ state[1] ^ key[0],
                    high as u32,
                    (low >> 32) as u32 ^ state[3] ^ key[1],
                    low as u32,
                ];
                key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
            }
            [a[lane], b[lane], c[lane], d[lane]] = state;
        }
    }
}

/// A word's top 24 bits, in [0, 1).
#[inline(always)]
fn unit_f32(word: u32) -> f32 {
    (word >> 8) as i32 as f32 * (f32::EPSILON / 2.0)
}

/// The top 53 bits, in [0, 1).
fn unit_f64(bits: u64) -> f64 {
    (bits >> 11) as f64 * (f64::EPSILON / 2.0)
}

/// One counter's words, as two of 64 bits.
fn pairs(words: &Words, lane: usize) -> [u64; 2] {
    [0, 2].map(|low| u64::from(words[low][lane]) | u64::from(words[low + 1][lane]) << 32)
}

fn uniform_f32(words: &Words, out: &mut [[f32; 4]; BATCH]) {
    *out = std::array::from_fn(|lane| [0, 1, 2, 3].map(|word| unit_f32(words[word][lane])));
}

vectorized! {
    /// Box and Muller's transform.
    fn normal_f32(words: &Words, out: &mut [[f32; 4]; BATCH]) {
        for pair in [0, 2] {
            let (mut even, mut odd) = ([0.0; BATCH], [0.0; BATCH]);
            for lane in 0..BATCH {
                let radius = (-2.0 * log(unit_f32(words[pair][lane]) + f32::EPSILON / 2.0)).sqrt();
                let (sin, cos) = sin_cos_turns(unit_f32(words[pair + 1][lane]));
                (even[lane], odd[lane]) = (radius * cos, radius * sin);
            }
            for lane in 0..BATCH {
                (out[lane][pair], out[lane][pair + 1]) = (even[lane], odd[lane]);
            }
        }
    }
}

fn normal_f64([first, second]: [u64; 2]) -> [f64; 2] {
    let radius = (-2.0 * libm::log(unit_f64(first) + f64::EPSILON / 2.0)).sqrt();
    let (sin, cos) = libm::sincos(TAU * unit_f64(second));
    [radius * cos, radius * sin]
}

/// Fills `out` with the 16 bytes that `draw` makes of each counter's words.
fn fill<T: Pod>(stream: Philox, out: &Window, draw: impl Fn(&Words, &mut [T; BATCH]) + Sync) -> Result<()> {
    with_slices::<u8, u8, 0>([], out, |[], out| {
        parallel::for_rows(out, size_of::<Words>(), 32 * BATCH, &|batch, out| {
            let (mut words, mut values) = ([[0; BATCH]; 4], [T::zeroed(); BATCH]);
            philox(stream.seed, stream.counter.wrapping_add((batch * BATCH) as u64), &mut words);
            draw(&words, &mut values);
            out.copy_from_slice(&bytemuck::cast_slice(&values)[..out.len()]);
            Ok(())
        })
    })
}

pub(super) fn random(distribution: Distribution, stream: Philox, out: &Window) -> Result<()> {
    let fill_wide = |draw: fn([u64; 2]) -> [u64; 2]| {
        fill(stream, out, |words, out| *out = std::array::from_fn(|lane| draw(pairs(words, lane))))
    };
    match (distribution, out.dtype) {
        (Distribution::Uniform, DType::Float32) => fill(stream, out, uniform_f32),
        (Distribution::Normal, DType::Float32) => fill(stream, out, normal_f32),
        (Distribution::Uniform, DType::Float64) => fill_wide(|pair| pair.map(|bits| unit_f64(bits).to_bits())),
        (Distribution::Normal, DType::Float64) => fill_wide(|pair| normal_f64(pair).map(f64::to_bits)),
        (Distribution::Bits, DType::Int64) => fill_wide(|pair| pair.map(|bits| bits >> 1)),
        (_, dtype) => bail!(DType, "cannot draw {distribution:?} numbers as {dtype}"),
    }
}
