//! Rounds rows of floats to blocks of codes, and back.

use half::bf16;

use crate::kernel::{BLOCK, LEVELS, Packing, SCALE_BYTES};

/// The weights that share a scale.
const GROUP: usize = BLOCK / 2;

/// For each `i8` as a byte, the code of the nearest level.
const NEAREST: [u8; 256] = {
    let (mut codes, mut code, mut value) = ([0; 256], 0, -128);
    while value < 128 {
        code += (code < 15 && 2 * value > LEVELS[code] as i32 + LEVELS[code + 1] as i32) as usize;
        codes[value as u8 as usize] = code as u8;
        value += 1;
    }
    codes
};

/// The place in its block of a weight of the first or the second group.
#[inline(always)]
fn place(group: usize, member: usize) -> usize {
    member / 2 * 4 + group * 2 + member % 2
}

/// The nearest integer, in the low bits. Unlike a cast, it vectorises on every target.
#[inline(always)]
fn whole(value: f32) -> u32 {
    (value + const { 1.5 * (1 << 23) as f32 }).to_bits()
}

/// The nearest `i8` within ±127, as a byte.
#[inline(always)]
fn byte(value: f32) -> u8 {
    whole(value.clamp(-127.0, 127.0)) as u8
}

/// The greatest size among `values`, which is NaN if any is.
#[inline(always)]
fn reach(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |most, value| value.abs().to_bits().max(most)))
}

#[inline(always)]
fn padded(values: &[f32]) -> [f32; BLOCK] {
    values.try_into().unwrap_or_else(|_| {
        let mut block = [0.0; BLOCK];
        block[..values.len()].copy_from_slice(values);
        block
    })
}

/// Puts the largest weight at each end of [`LEVELS`] in turn, fits a scale to the codes by least squares, and keeps the
/// better fit. `shaders/quantized.wgsl` does the same.
#[inline(always)]
fn fitted_scale(weights: &[f32; GROUP], reach: f32) -> f32 {
    let peak = if weights.contains(&reach) { reach } else { -reach };
    let (shares, mut best, mut scale) = (weights.map(|weight| weight / peak), 0.0, 0.0);
    for end in [LEVELS[0], LEVELS[15]] {
        let (mut products, mut squares) = (0.0, 0.0);
        for (share, nearest) in shares.iter().zip(shares.map(|share| whole(share * f32::from(end)) as u8)) {
            let level = f32::from(LEVELS[usize::from(NEAREST[usize::from(nearest)] & 15)]);
            (products, squares) = (products + level * share, squares + level * level);
        }
        if products * products / squares > best {
            (best, scale) = (products * products / squares, products / squares);
        }
    }
    peak * scale
}

vectorized! {
    pub(super) fn encode(packing: Packing, row: &[f32], out: &mut [u8]) {
        for (block, out) in row.chunks(BLOCK).zip(out.chunks_exact_mut(packing.block_bytes())) {
            let (block, mut scales) = (padded(block), [0.0; 2]);
            for (group, out) in out[..SCALE_BYTES].as_chunks_mut().0.iter_mut().enumerate() {
                let weights: [f32; GROUP] = std::array::from_fn(|member| block[place(group, member)]);
                let reach = reach(&weights);
                let scale = if packing.has_nibbles { fitted_scale(&weights, reach) } else { reach / 127.0 };
                let scale = bf16::from_f32(scale);
                (*out, scales[group]) = (scale.to_le_bytes(), if scale == bf16::ZERO { 1.0 } else { scale.to_f32() });
            }
            let bytes: [u8; BLOCK] = std::array::from_fn(|at| byte(block[at] / scales[at / 2 % 2]));
            if packing.has_nibbles {
                for (at, out) in out[SCALE_BYTES..][..GROUP].iter_mut().enumerate() {
                    *out = NEAREST[usize::from(bytes[at])] | NEAREST[usize::from(bytes[at + GROUP])] << 4;
                }
            } else {
                out[SCALE_BYTES..][..BLOCK].copy_from_slice(&bytes);
            }
        }
    }
}

/// The two scales that `block` begins with.
#[inline(always)]
pub(super) fn scales(block: &[u8]) -> [f32; 2] {
    [0, 2].map(|at| f32::from_bits(u32::from_le_bytes([0, 0, block[at], block[at + 1]])))
}

/// What the codes of `block` stand for, before their scales.
#[inline(always)]
pub(super) fn levels(block: &[u8], has_nibbles: bool) -> [i8; BLOCK] {
    let mut levels = [0; BLOCK];
    if has_nibbles {
        for (at, &codes) in block[SCALE_BYTES..][..GROUP].iter().enumerate() {
            (levels[at], levels[at + GROUP]) = (LEVELS[usize::from(codes & 15)], LEVELS[usize::from(codes >> 4)]);
        }
    } else {
        levels.copy_from_slice(bytemuck::cast_slice(&block[SCALE_BYTES..][..BLOCK]));
    }
    levels
}

vectorized! {
    pub(super) fn decode(packing: Packing, row: &[u8], out: &mut [f32]) {
        for (block, out) in row.chunks(packing.block_bytes()).zip(out.chunks_mut(BLOCK)) {
            let (scales, levels, mut weights) = (scales(block), levels(block, packing.has_nibbles), [0.0; BLOCK]);
            for at in 0..BLOCK {
                weights[at] = f32::from(levels[at]) * scales[at / 2 % 2];
            }
            match out.first_chunk_mut() {
                Some(out) => *out = weights,
                None => out.copy_from_slice(&weights[..out.len()]),
            }
        }
    }
}

vectorized! {
    /// Rounds a row of the input to multiples of a step, which it returns. That is not finite if any value is not.
    pub(super) fn round(row: &[f32], out: &mut [i16]) -> f32 {
        const MOST: f32 = i16::MAX as f32;
        let (reach, (out, padding)) = (reach(row), out.split_at_mut(row.len()));
        for (out, value) in out.iter_mut().zip(row) {
            *out = whole(value / reach * MOST) as i16;
        }
        padding.fill(0);
        reach / MOST
    }
}
