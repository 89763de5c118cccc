//! Softmax's exponential in wasm, where a plain loop gets no fused multiply-adds and takes three times as long.

use std::{arch::wasm32::*, f32::consts::LOG2_E};

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    opaque::{self, constant},
    vector::Vector,
};

/// Adding it leaves a small number's nearest integer, plus the exponent's bias, in the lowest bits.
const ROUNDER: f32 = ((3 << 22) + 127) as f32;
/// -ln 2, in a part whose products with exponents are exact, and the rest.
const MINUS_LN_2: [f32; 2] = [-0.693_359_4, 2.121_944_4e-4];
/// `(exp(t) - 1) / t` for `|t| ≤ ln 2 / 2`, from the highest power, fitted for the least relative error of `exp`.
const SERIES: [f32; 5] = [0.008_290_307, 0.041_897_975, 0.166_676_37, 0.499_991_5, 0.999_999_7];
/// Below it, the result is not a normal number.
const VANISHING: f32 = -87.336_54;

/// `exp(value - shift)`, where no value is above `shift`. Within 3 ULP, but 0 where it would be subnormal.
#[inline(never)]
pub(super) fn exp_shifted(values: &[f32], shift: f32, out: &mut [f32]) {
    assert!(values.len() == out.len());
    let splat = |value| f32x4_splat(constant(value));
    let (shift, rounder, log2_e, vanishing) = (f32x4_splat(shift), splat(ROUNDER), splat(LOG2_E), splat(VANISHING));
    let (minus_ln_2, series) = (MINUS_LN_2.map(splat), SERIES.map(splat));
    let (groups, rest) = out.as_chunks_mut::<4>();
    let mut last = [0.0; 4];
    opaque::copy(cast_slice(&values[4 * groups.len()..]), cast_slice_mut(&mut last));
    let whole = (values.as_ptr(), groups.as_mut_ptr().cast(), groups.len());
    let in_last = last.as_mut_ptr();
    for (from, to, count) in [whole, (in_last.cast_const(), in_last, usize::from(!rest.is_empty()))] {
        for group in 0..count {
            // SAFETY: both have `count` whole groups.
            unsafe {
                let x = f32x4_sub(v128::load(from.add(4 * group)), shift);
                let rounded = rounder.add_product(x, log2_e);
                let (power, exponent) = (i32x4_shl(rounded, 23), f32x4_sub(rounded, rounder));
                let t = x.add_product(exponent, minus_ln_2[0]).add_product(exponent, minus_ln_2[1]);
                let [a, b, c, d, e] = series;
                let slope = e.add_product(t, d.add_product(t, c.add_product(t, b.add_product(t, a))));
                let exp = power.add_product(f32x4_mul(t, power), slope);
                v128_andnot(exp, f32x4_lt(x, vanishing)).store(to.add(4 * group));
            }
        }
    }
    opaque::copy(cast_slice(&last), cast_slice_mut(rest));
}
