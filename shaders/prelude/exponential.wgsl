// Exponentials, logarithms, powers and the hyperbolic functions.
//
// Here and in the other files, `src/gpu/tests/numerics.rs` reads each function's bound from its comment, and holds it
// to that. The bounds leave room for a driver that divides to 2.5 ULP.

const LN_2 = 0.6931471805599453;
const LOG2_E = 1.4426950408889634;

// Below this size, functions that start as x + O(x²) are x to the last bit.
const NEGLIGIBLE = 0x1p-26f;

// exp(r) - 1 for |r| ≤ 0.36, by its Taylor series.
fn expm1_series(r: f32) -> f32 {
    let tail = 1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0 + r * (1.0 / 40320.0)));
    return r + r * r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * tail)));
}

// `exp(r) * 2^n`, for a small `r` and a whole `n`.
fn scaled_exp(r: f32, n: f32) -> f32 {
    let growth = 1.0 + expm1_series(r);
    if abs(n) < 126.0 { return growth * bitcast<f32>((i32(n) + 127) << 23u); }
    return f32_scale(growth, i32(n));
}

// What an exponential gives far from 0.
fn exp_limit(x: f32) -> f32 { return select(select(f32_infinity(), 0.0, f32_sign_bit(x)), x, f32_is_nan(x)); }

// Within 8 ULP.
fn f32_exp(x: f32) -> f32 {
    if exceeds(x, 105.0) { return exp_limit(x); }
    let n = round(x * LOG2_E);
    // ln 2 is in two parts, the first so short that its product with n is exact.
    return scaled_exp(settled(x - n * 0.693145751953125) - n * 1.4286068203094173e-6, n);
}

// Within 8 ULP.
fn f32_exp2(x: f32) -> f32 {
    if exceeds(x, 151.0) { return exp_limit(x); }
    return scaled_exp((x - round(x)) * LN_2, round(x));
}

// Within 8 ULP.
fn f32_expm1(x: f32) -> f32 {
    if exceeds(x, 0.36) { return f32_exp(x) - 1.0; }
    return select(x, expm1_series(x), exceeds(x, NEGLIGIBLE));
}

// log(1 + f) for 1 + f between 1/√2 and √2, as 2 atanh(f / (2 + f)).
fn log1p_series(f: f32) -> f32 {
    let s = f / (2.0 + f);
    let z = s * s;
    return f - s * (f - z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0)))));
}

// A whole n and a small r such that |x| = 2^n exp(r).
fn log_parts(x: f32) -> vec2f {
    let parts = f32_split(x);
    let high = parts.mantissa > 0xb504f3u;
    let fraction = f32(i32(parts.mantissa) - select(0x800000, 0x1000000, high)) * select(0x1p-23f, 0x1p-24f, high);
    return vec2(f32(parts.exponent + 23 + i32(high)), log1p_series(fraction));
}

// `value` where `x` has a finite logarithm, else that logarithm.
fn log_or_limit(x: f32, value: f32) -> f32 {
    if !f32_nonzero(x) { return f32_signed_infinity(true); }
    return select(select(x, value, f32_is_finite(x)), f32_nan(), f32_sign_bit(x));
}

// Within 8 ULP.
fn f32_log(x: f32) -> f32 { return log_or_limit(x, dot(log_parts(x), vec2(LN_2, 1.0))); }

// Within 8 ULP.
fn f32_log2(x: f32) -> f32 { return log_or_limit(x, dot(log_parts(x), vec2(1.0, LOG2_E))); }

// Exact for the powers of 10 that a float holds. Within 8 ULP.
fn f32_log10(x: f32) -> f32 {
    let value = dot(log_parts(x), vec2(0.3010299956639812, 0.4342944819032518));
    let digits = clamp(round(value), 0.0, 10.0);
    return log_or_limit(x, select(value, digits, x == whole_power(10.0, u32(digits))));
}

// Within 8 ULP.
fn f32_log1p(x: f32) -> f32 {
    if exceeds(x, 0.29) { return f32_log(1.0 + x); }
    return select(x, log1p_series(x), exceeds(x, NEGLIGIBLE));
}

fn whole_power(base: f32, exponent: u32) -> f32 {
    var power = 1.0;
    var square = base;
    for (var rest = exponent; rest != 0u; rest >>= 1u) {
        if (rest & 1u) != 0u { power *= square; }
        if rest > 1u { square *= square; }
    }
    return power;
}

// The first 12 bits of `x`. Its product with another such number is exact.
fn leading_half(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) & 0xfffff000u); }

// `a` is not negative, and neither is NaN.
fn positive_power(a: f32, b: f32) -> f32 {
    if a == 1.0 { return a; }
    let limit = select(0.0, f32_infinity(), exceeds(a, 1.0) != f32_sign_bit(b));
    if !f32_nonzero(a) || f32_is_inf(a) || exceeds(b, 0x1p32f) { return limit; }
    if b == 0.5 { return f32_sqrt(a); }
    let parts = log_parts(a) * vec2(1.0, LOG2_E);
    let n = round(b * (parts.x + parts.y));
    if abs(n) > 151.0 { return limit; }
    if b == trunc(b) && abs(b) <= 64.0 && abs(n) < 126.0 {
        let power = whole_power(a, u32(abs(b)));
        return select(power, f32_quotient(1.0, power), b < 0.0);
    }
    let head = leading_half(b);
    let fraction = settled(settled(head * parts.x - n) + settled(b - head) * parts.x) + b * parts.y;
    return scaled_exp(fraction * LN_2, n);
}

// Within 256 ULP where the result nears the ends of the range, and far closer for results near 1.
fn f32_pow(a: f32, b: f32) -> f32 {
    if !f32_nonzero(b) || f32_eq(a, 1.0) { return 1.0; }
    let whole = f32_eq(b, f32_trunc(b));
    if either_is_nan(a, b) || (f32_lt(a, 0.0) && f32_is_finite(a) && !whole) { return f32_nan(); }
    let odd = whole && !exceeds(b, 0x1p24f) && (i32(b) & 1) != 0;
    return with_sign(odd && f32_sign_bit(a), size_bits(positive_power(f32_abs(a), b)));
}

// exp(|x|) / 2, which is finite for a little longer than exp is.
fn half_exp(x: f32) -> f32 {
    if exceeds(x, 89.415985) { return exp_limit(f32_abs(x)); }
    let root = f32_exp(0.5 * abs(x));
    return f32_scale(root, -1) * root;
}

// Within 8 ULP.
fn f32_sinh(x: f32) -> f32 {
    if exceeds(x, 20.0) { return f32_copysign(half_exp(x), x); }
    let growth = f32_expm1(abs(x));
    return select(x, f32_copysign(0.5 * (growth + growth / (growth + 1.0)), x), exceeds(x, NEGLIGIBLE));
}

// Within 8 ULP.
fn f32_cosh(x: f32) -> f32 {
    if exceeds(x, 20.0) { return half_exp(x); }
    let growth = f32_exp(abs(x));
    return 0.5 * (growth + 1.0 / growth);
}

// Within 8 ULP.
fn f32_tanh(x: f32) -> f32 {
    if exceeds(x, 9.1) { return select(f32_copysign(1.0, x), x, f32_is_nan(x)); }
    let growth = f32_expm1(2.0 * abs(x));
    return select(x, f32_copysign(min(growth / (growth + 2.0), 1.0), x), exceeds(x, NEGLIGIBLE));
}

// Within 8 ULP.
fn f32_sigmoid(x: f32) -> f32 {
    let decay = f32_exp(f32_copysign(x, -1.0));
    return select(select(1.0, decay, f32_sign_bit(x)) / (1.0 + decay), x, f32_is_nan(x));
}

// Within 8 ULP.
fn f32_asinh(x: f32) -> f32 {
    if exceeds(x, 1e4) { return f32_copysign(f32_log(f32_abs(x)) + LN_2, x); }
    let size = f32_log1p(abs(x) + x * x / (1.0 + sqrt(1.0 + x * x)));
    return select(x, f32_copysign(size, x), exceeds(x, NEGLIGIBLE));
}

// Within 8 ULP.
fn f32_acosh(x: f32) -> f32 {
    if !f32_ge(x, 1.0) { return f32_nan(); }
    if exceeds(x, 1e4) { return f32_log(x) + LN_2; }
    let excess = x - 1.0;
    return f32_log1p(excess + f32_sqrt(excess * (x + 1.0)));
}

// Within 8 ULP.
fn f32_atanh(x: f32) -> f32 {
    if exceeds(x, 1.0) { return f32_nan(); }
    let size = 0.5 * f32_log1p(f32_quotient(2.0 * abs(x), 1.0 - abs(x)));
    return select(x, f32_copysign(size, x), exceeds(x, NEGLIGIBLE));
}
