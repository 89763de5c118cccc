//! The `f32` functions that networks spend their time in, without branches or tables, so that loops of them vectorise.
//!
//! They use no fused multiply-add, and so give the same bits on every processor. Polynomials are minimax fits, lowest
//! power first, unless they are plain series.

use std::{
    f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LOG2_E},
    f64,
};

use super::{double, single::choose};
use crate::cpu::opaque::constant;

/// ln 2 in two parts. The first has 9 bits, so that its product with an exponent is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// `(e^r - 1 - r) / r²`, for `|r|` up to half of ln 2.
const EXP_FIT: [f32; 5] = [0.49999997, 0.16666543, 0.0416672, 0.008366538, 0.0013882518];
/// `erf(x) / x - 1` in powers of `x²`, for `x` up to 1.
const ERF_FIT: [f32; 7] = [0.12837917, -0.37612626, 0.112836, -0.026854444, 0.0051895357, -0.0008020842, 7.889123e-5];
/// `ln erfc(x)` in powers of `x - 1`, for `x` from 0.95 to 4.
const ERFC_FIT: [f32; 7] =
    [-1.8496056, -2.6389668, -0.8431183, -0.041500688, 0.009890893, -0.0018261635, 0.00018557407];

#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let (mut sum, mut power) = (constant(coefficients[N - 1]), N - 1);
    while power > 0 {
        power -= 1;
        sum = sum * x + constant(coefficients[power]);
    }
    sum
}

/// The whole number nearest to a small `x`, in both types. Adding 1.5 × 2^23 leaves it in the low bits.
#[inline(always)]
fn nearest(x: f32) -> (f32, i32) {
    let shift = constant(12_582_912.0);
    let shifted = x + shift;
    (shifted - shift, shifted.to_bits().wrapping_sub(shift.to_bits()) as i32)
}

/// `x`, or `limit` if that is less. NaN stays.
#[inline(always)]
fn at_most(x: f32, limit: f32) -> f32 {
    choose(constant(limit) < x, constant(limit), x)
}

#[inline(always)]
fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent as u32) << MANTISSA_BITS).wrapping_add(constant(1.0).to_bits()))
}

/// `(p, n)` such that `e^x = (1 + p) * 2^n`.
#[inline(always)]
fn exp_parts(x: f32) -> (f32, i32) {
    let (whole, exponent) = nearest(x * constant(LOG2_E));
    let r = x - whole * constant(LN_2_HIGH) - whole * constant(LN_2_LOW);
    // In pairs, since a loop of these waits on the longest chain of operations.
    let ([a, b, c, d, e], square) = (EXP_FIT, r * r);
    (r + square * (polynomial(r, [a, b]) + square * (polynomial(r, [c, d]) + square * constant(e))), exponent)
}

/// Within 1.5 ULP.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Underflow is slow on many processors, and masked softmax is full of it, so such lanes compute e^0 instead.
    let vanishes = x < constant(-104.0);
    let (p, exponent) = exp_parts(choose(vanishes, 0.0, at_most(x, 89.0)));
    // Two factors reach the subnormals and infinity.
    let half = exponent >> 1;
    choose(vanishes, 0.0, (constant(1.0) + p) * power_of_two(half) * power_of_two(exponent - half))
}

/// [`exp`] in fewer steps, for an `x` that is not positive. Within 1.5 ULP.
#[inline(always)]
pub fn exp_nonpositive(x: f32) -> f32 {
    let vanishes = x < constant(-104.0);
    let (p, exponent) = exp_parts(choose(vanishes, 0.0, x));
    choose(vanishes, 0.0, (constant(1.0) + p) * power_of_two(exponent.wrapping_add(32)) * power_of_two(-32))
}

/// Within 2.5 ULP.
#[inline(always)]
pub fn expm1(x: f32) -> f32 {
    let (p, exponent) = exp_parts(-at_most(-at_most(x, 89.0), 20.0));
    // Half of the result, since the last power of two is too large for an `f32`.
    let scale = power_of_two(exponent.wrapping_sub(1));
    choose(exponent == 0, p, 2.0 * (p * scale + (scale - 0.5))).copysign(x)
}

/// Within 1.5 ULP.
#[inline(always)]
pub fn log(x: f32) -> f32 {
    let subnormal = x < f32::MIN_POSITIVE;
    let normal = x * choose(subnormal, power_of_two(24), 1.0);
    // Splits it into 2^exponent * (1 + f), with 1 + f between √½ and √2.
    let exponent = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32 >> MANTISSA_BITS;
    let f = f32::from_bits(normal.to_bits().wrapping_sub((exponent as u32) << MANTISSA_BITS)) - 1.0;
    let exponent = exponent as f32 - choose(subnormal, 24.0, 0.0);
    // ln(1 + f) is 2 atanh(s), whose leading term 2s is f - sf.
    let s = f / (2.0 + f);
    let tail = s * s * polynomial(s * s, [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    let log = exponent * LN_2_HIGH + (f - (s * (f - tail) - exponent * LN_2_LOW));
    choose(x > 0.0, choose(x == f32::INFINITY, x, log), choose(x == 0.0, f32::NEG_INFINITY, f32::NAN))
}

/// Within 2 ULP.
#[inline(always)]
pub fn log1p(x: f32) -> f32 {
    let sum = 1.0 + x;
    let (log, lost) = (log(sum), x - (sum - 1.0));
    choose(log.is_finite(), log + lost / sum, log).copysign(x)
}

/// Within 3 ULP.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let (p, exponent) = exp_parts(2.0 * at_most(x.abs(), 10.0));
    let scale = power_of_two(exponent);
    let expm1 = p * scale + (scale - 1.0);
    (expm1 / (expm1 + 2.0)).copysign(x)
}

/// Within 1.5 ULP.
#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let size = at_most(x.abs(), 4.0);
    let near = size + size * polynomial(size * size, ERF_FIT);
    let (p, exponent) = exp_parts(polynomial(size - 1.0, ERFC_FIT));
    choose(size < 0.95, near, 1.0 - (1.0 + p) * power_of_two(exponent)).copysign(x)
}

/// Within 0.501 ULP, and so exact wherever the power is an `f32`. It is `2^(exponent * log2 |base|)`, in `f64`.
#[inline(always)]
pub fn pow(base: f32, exponent: f32) -> f32 {
    let size = base.abs();
    let log = double::choose(size == 0.0, -1e300, double::choose(size == f32::INFINITY, 1e300, log2_wide(size.into())));
    let power = choose(size == 1.0, 1.0, exp2_wide((f64::from(exponent) * log).clamp(-200.0, 200.0)) as f32);
    let whole = exponent == exponent.trunc();
    let odd = whole & (0.5 * exponent != (0.5 * exponent).trunc());
    let undefined = base.is_nan() | ((base < 0.0) & (size < f32::INFINITY) & !whole);
    choose(exponent == 0.0, 1.0, choose(undefined, f32::NAN, choose(odd, power.copysign(base), power)))
}

/// For a normal, positive `x`. Good to about 1e-14.
#[inline(always)]
fn log2_wide(x: f64) -> f64 {
    let exponent = x.to_bits().wrapping_sub(f64::consts::FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub((exponent as u64) << 52));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let mut atanh = 0.0;
    for power in [15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        atanh = atanh * (s * s) + 1.0 / power;
    }
    f64::from(exponent as i32) + s * atanh * (2.0 * f64::consts::LOG2_E)
}

/// For `|x|` up to 1000. Good to about 1e-11.
#[inline(always)]
fn exp2_wide(x: f64) -> f64 {
    const SHIFT: f64 = (3u64 << 51) as f64;
    let shifted = x + SHIFT;
    let r = (x - (shifted - SHIFT)) * f64::consts::LN_2;
    let mut exp = 0.0;
    for factorial in [362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        exp = exp * r + 1.0 / factorial;
    }
    exp * f64::from_bits((shifted.to_bits() << 52).wrapping_add(1f64.to_bits()))
}

/// The sine and cosine of `2π * turns`, for `turns` in [0, 1]. Within 2 ULP.
#[inline(always)]
pub fn sin_cos_turns(turns: f32) -> (f32, f32) {
    let (whole, quadrant) = nearest(4.0 * turns);
    let r = (4.0 * turns - whole) * FRAC_PI_2;
    let z = r * r;
    let sin = r + r * z * polynomial(z, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0]);
    let cos = polynomial(z, [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0]);
    let (sin, cos) = (choose(quadrant & 1 == 0, sin, cos), choose(quadrant & 1 == 0, cos, -sin));
    (choose(quadrant & 2 == 0, sin, -sin), choose(quadrant & 2 == 0, cos, -cos))
}
