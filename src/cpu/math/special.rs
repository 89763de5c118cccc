//! The special functions that `libm` lacks, in `f64`.
//!
//! `erfinv` is within 8 ULP, and so are `trigamma` and `tetragamma` of a positive argument. Where terms cancel, near a
//! zero, the unit is that of the result or of 1, whichever is larger: `digamma` of a positive argument is within 8 such
//! units, and all three of a negative argument within 64.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

/// The Bernoulli numbers B2, B4, …, B16.
const BERNOULLI: [f64; 8] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0, -3617.0 / 510.0];
/// From here up, the asymptotic series of the polygammas reach full precision.
const ASYMPTOTIC: f64 = 12.0;

/// Steps a positive `x` up by ones to where the series hold. Also gives the sum of `term` over the values passed.
fn raised(mut x: f64, term: fn(f64) -> f64) -> (f64, f64) {
    let mut sum = 0.0;
    while x < ASYMPTOTIC {
        sum += term(x);
        x += 1.0;
    }
    (x, sum)
}

/// The sum of `weight(n) * B(n) / x^n` over even `n`.
fn bernoulli_series(x: f64, weight: fn(f64) -> f64) -> f64 {
    let terms = BERNOULLI.iter().enumerate().rev();
    terms.fold(0.0, |sum, (index, number)| (sum + number * weight(2.0 * (index + 1) as f64)) / (x * x))
}

/// The sine and cosine of `πx`, up to one common sign. Whole turns are dropped first, which is exact.
fn sin_cos_pi(x: f64) -> (f64, f64) {
    libm::sincos(PI * (x - x.round_ties_even()))
}

pub fn digamma(x: f64) -> f64 {
    if x == 0.0 {
        return -1.0 / x;
    }
    if x < 0.0 {
        let (sin, cos) = sin_cos_pi(x);
        return if sin == 0.0 { f64::NAN } else { digamma(1.0 - x) - PI * cos / sin };
    }
    let (x, passed) = raised(x, |x| 1.0 / x);
    libm::log(x) - 0.5 / x - bernoulli_series(x, |n| 1.0 / n) - passed
}

pub fn trigamma(x: f64) -> f64 {
    if x < 0.0 {
        let (sin, _) = sin_cos_pi(x);
        return PI * PI / (sin * sin) - trigamma(1.0 - x);
    }
    let (x, passed) = raised(x, |x| 1.0 / (x * x));
    passed + (1.0 + 0.5 / x + bernoulli_series(x, |_| 1.0)) / x
}

pub fn tetragamma(x: f64) -> f64 {
    if x <= 0.0 {
        let (sin, cos) = sin_cos_pi(x);
        let pole = x == x.floor();
        return if pole {
            f64::NEG_INFINITY
        } else {
            tetragamma(1.0 - x) - 2.0 * PI * PI * PI * cos / (sin * sin * sin)
        };
    }
    let (x, passed) = raised(x, |x| 2.0 / (x * x * x));
    -passed - (1.0 + 1.0 / x + bernoulli_series(x, |n| n + 1.0)) / (x * x)
}

pub fn erfinv(y: f64) -> f64 {
    let size = y.abs();
    if size >= 1.0 {
        return if size == 1.0 { y * f64::INFINITY } else { f64::NAN };
    }
    // Winitzki's closed form is good to 0.2%, and each step of Halley's method triples the digits.
    const A: f64 = 0.147;
    let log = libm::log1p(-size * size);
    let middle = 2.0 / (PI * A) + log / 2.0;
    let mut x = ((middle * middle - log / A).sqrt() - middle).max(0.0).sqrt();
    for _ in 0..3 {
        let excess = if size < 0.5 { libm::erf(x) - size } else { (1.0 - size) - libm::erfc(x) };
        x -= excess / (FRAC_2_SQRT_PI * libm::exp(-x * x) + x * excess);
    }
    x.copysign(y)
}

/// `libm` has one, but it gives numbers for some arguments below -1.
pub fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// `libm`'s own has a table of 4 kB, and is no more exact.
pub fn exp2(x: f64) -> f64 {
    libm::pow(2.0, x)
}
