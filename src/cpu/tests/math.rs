//! Holds each function that is not `libm`'s to its stated bound, and to C's special values.

use std::f64::consts::TAU;

use crate::cpu::math::{
    double, single,
    vectorizable::{exp_nonpositive, sin_cos_turns},
};

const EDGES: [f32; 16] = {
    let (infinity, tiny) = (f32::INFINITY, f32::from_bits(1));
    [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, tiny, f32::MAX, f32::MIN, infinity, -infinity, f32::NAN]
};

/// The error in units of the last place, which is infinite for a wrong NaN, infinity or sign.
fn ulps(actual: f32, exact: f64) -> f64 {
    let rounded = exact as f32;
    if actual.to_bits() == rounded.to_bits() || (actual.is_nan() && exact.is_nan()) {
        return 0.0;
    }
    if !actual.is_finite() || !rounded.is_finite() || actual.is_sign_negative() != rounded.is_sign_negative() {
        return f64::INFINITY;
    }
    (f64::from(actual) - exact).abs() / f64::from(rounded.abs().next_up() - rounded.abs())
}

fn check_unary(bit_step: usize) {
    let check = |name: &str, function: fn(f32) -> f32, exact: fn(f64) -> f64, bound: f64| {
        for x in (0..=u32::MAX).step_by(bit_step).map(f32::from_bits).chain(EDGES) {
            let error = ulps(function(x), exact(x.into()));
            assert!(error <= bound, "{name}({x:e}) is off by {error} ULP");
        }
    };
    check("exp", single::exp, f64::exp, 1.5);
    check("log", single::log, f64::ln, 1.5);
    check("exp_nonpositive", |x| exp_nonpositive(-x.abs()), |x| (-x.abs()).exp(), 1.5);
    check("expm1", single::expm1, f64::exp_m1, 2.5);
    check("log1p", single::log1p, f64::ln_1p, 2.0);
    check("tanh", single::tanh, f64::tanh, 3.0);
    check("erf", single::erf, libm::erf, 1.5);
    // Below -87, its result is about to be subnormal.
    check("sigmoid", |x| single::sigmoid(x.max(-87.0)), |x| 1.0 / (1.0 + (-x.max(-87.0)).exp()), 4.0);
}

#[test]
fn functions_keep_their_bounds() {
    check_unary(20_011);
}

#[test]
fn erf_keeps_its_bound_where_its_two_fits_meet() {
    for x in (0.94f32.to_bits()..1f32.to_bits()).map(f32::from_bits) {
        assert!(ulps(single::erf(x), libm::erf(x.into())) <= 1.5, "{x}");
    }
}

#[test]
#[ignore = "takes minutes, with --release"]
fn functions_keep_their_bounds_for_every_float() {
    check_unary(1);
}

#[test]
fn pow_keeps_its_bound_and_is_exact_where_it_can_be() {
    let bases = (0..=u32::MAX).step_by(2_000_003).map(f32::from_bits).chain(EDGES).chain([1.0000001, 0.9999999]);
    for base in bases {
        for exponent in EDGES.into_iter().chain([0.1, -7.3, 25.0, 16_777_215.0, 5e8]) {
            let error = ulps(single::pow(base, exponent), f64::from(base).powf(exponent.into()));
            assert!(error <= 0.501, "pow({base:e}, {exponent}) is off by {error} ULP");
        }
    }
    assert_eq!([(-3.0, 15.0), (10.0, 7.0), (2.0, -149.0)].map(|(a, b)| single::pow(a, b)), [-14_348_907.0, 1e7, 1e-45]);
}

#[test]
fn turns_keep_their_bound() {
    for turns in (1..1 << 24).step_by(101).filter(|step| step % (1 << 22) != 0).map(|step| step as f32 / 16_777_216.0) {
        let ((sin, cos), exact) = (sin_cos_turns(turns), (TAU * f64::from(turns)).sin_cos());
        assert!(ulps(sin, exact.0).max(ulps(cos, exact.1)) <= 2.0, "{turns}");
    }
}

/// The values are mpmath's.
#[test]
fn special_functions_keep_their_bounds() {
    // The last place is that of the result, or of `least` if that is larger.
    let check = |function: fn(f64) -> f64, bound: f64, least: f64, cases: &[(f64, f64)]| {
        for &(x, exact) in cases {
            let size = exact.abs().max(least);
            assert!(
                (function(x) - exact).abs() <= bound * (size.next_up() - size),
                "{} at {x}, not {exact}",
                function(x)
            );
        }
    };
    check(
        double::digamma,
        8.0,
        1.0,
        &[
            (1e-09, -1000000000.5772156),
            (0.5, -1.9635100260214235),
            (1.4616, -3.110625123034165e-05),
            (1.663, 0.17877709899348648),
            (11.9, 2.4339335368825377),
            (1000000.0, 13.815510057964191),
        ],
    );
    check(
        double::trigamma,
        8.0,
        0.0,
        &[
            (1e-09, 9.999999999999999e+17),
            (0.5, 4.934802200544679),
            (11.9, 0.08766320119000419),
            (1000000.0, 1.0000005000001667e-06),
        ],
    );
    check(
        double::tetragamma,
        8.0,
        0.0,
        &[
            (1e-09, -1.9999999999999998e+27),
            (0.5, -16.82879664423432),
            (11.9, -0.007679939159328307),
            (1000000.0, -1.0000010000005e-12),
        ],
    );
    check(
        double::erfinv,
        8.0,
        0.0,
        &[
            (1e-30, 8.862269254527581e-31),
            (1e-05, 8.862269254759594e-06),
            (0.3, 0.2724627147267543),
            (-0.7, -0.7328690779592167),
            (0.999, 2.3267537655135246),
            (0.9999999999999999, 5.8635847487551676),
        ],
    );
    check(double::digamma, 64.0, 1.0, &[(-2.25, 4.158583564657972), (-7.69, -0.031490687947632864)]);
    check(double::trigamma, 64.0, 1.0, &[(-2.25, 19.37941051186914), (-8.79, 26.165511747866606)]);
    check(double::tetragamma, 64.0, 1.0, &[(-2.25, 123.89694977406016), (-7.507, -1.3801444009227302)]);
}

#[test]
fn special_functions_have_their_poles() {
    use double::*;
    let inf = infinity();
    assert_eq!([digamma(0.0), digamma(-0.0), digamma(inf), trigamma(0.0), trigamma(inf)], [-inf, inf, inf, inf, 0.0]);
    assert_eq!(
        [tetragamma(0.0), tetragamma(-2.0), erfinv(1.0), erfinv(-1.0), erfinv(0.0)],
        [-inf, -inf, inf, -inf, 0.0]
    );
    let undefined = [digamma(-3.0), digamma(-inf), digamma(nan()), erfinv(1.5), erfinv(nan()), acosh(-1e9)];
    assert!(
        undefined.into_iter().chain([max(nan(), 1.0), max(1.0, nan()), min(nan(), 1.0), min(1.0, nan())]).all(is_nan)
    );
}
