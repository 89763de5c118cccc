// The error function's family, and the gamma function's. Terms of the latter cancel near their roots, so there a result
// below 1 is only as good as one of 1.

const TWO_OVER_ROOT_PI = 1.1283791670955126;

// For |x| ≤ 0.75, by its Taylor series.
fn erf_series(x: f32) -> f32 {
    let z = x * x;
    let tail = 1.0 / 216.0 + z * (-1.0 / 1320.0 + z * (1.0 / 9360.0 + z * (-1.0 / 75600.0 + z * (1.0 / 685440.0))));
    return TWO_OVER_ROOT_PI * x * (1.0 + z * (-1.0 / 3.0 + z * (1.0 / 10.0 + z * (-1.0 / 42.0 + z * tail))));
}

// erfc(|x|) for |x| ≥ 0.5. The polynomial is a Chebyshev fit to erfc(x) exp(x²) / t, with t = 2 / (2 + x), up to
// x = 10.1.
fn erfc_tail(x: f32) -> f32 {
    if exceeds(x, 10.1) { return select(0.0, x, f32_is_nan(x)); }
    let size = abs(x);
    let t = 2.0 / (2.0 + size);
    let u = t - 0.5;
    let tail = -0.103385189 + u * (0.0971947287 + u * (0.0504132745 + u * -0.0663872006));
    let fit = 0.510791354 + u * (0.687160759 + u * (0.558943385 + u * (0.145760067 + u * (-0.172021689 + u * tail))));
    // x² is in two parts, since its rounding error would be magnified.
    let head = leading_half(size);
    return t * fit * f32_exp((head - size) * (head + size)) * f32_exp(-head * head);
}

// Within 16 ULP.
fn f32_erf(x: f32) -> f32 { return f32_copysign(select(erf_series(x), 1.0 - erfc_tail(x), exceeds(x, 0.75)), x); }

// Within 16 ULP.
fn f32_erfc(x: f32) -> f32 {
    if !exceeds(x, 0.5) { return 1.0 - erf_series(x); }
    let tail = erfc_tail(x);
    return select(tail, 2.0 - tail, f32_sign_bit(x));
}

// Newton's method, from the start of the Taylor series or from Winitzki's closed form. Within 16 ULP.
fn f32_erfinv(x: f32) -> f32 {
    if exceeds(x, 1.0) { return f32_nan(); }
    let size = abs(x);
    if size == 1.0 { return f32_signed_infinity(x < 0.0); }
    let central = size < 0.6;
    let spread = f32_log((1.0 - size) * (1.0 + size));
    let middle = 2.0 / (PI * 0.147) + 0.5 * spread;
    let far = sqrt(max(sqrt(middle * middle - spread / 0.147) - middle, 0.0));
    var y = select(far, size / TWO_OVER_ROOT_PI * (1.0 + PI / 12.0 * size * size), central);
    for (var turn = 0; turn < 3; turn++) {
        let excess = select(settled(1.0 - size) - erfc_tail(y), erf_series(y) - size, central);
        y -= excess * f32_exp(y * y) / TWO_OVER_ROOT_PI;
    }
    return f32_copysign(y, x);
}

// The gamma family reflects a negative x to 1 - x, climbs by recurrence to ASYMPTOTIC, and ends with Stirling's series.
const ASYMPTOTIC = 6.0;

fn is_gamma_pole(x: f32) -> bool { return f32_le(x, 0.0) && f32_eq(x, f32_trunc(x)); }

fn reflected(x: f32) -> f32 { return select(x, 1.0 - x, x < 0.0); }

// sin(πx) and cos(πx), both negated for some x.
fn half_turns(x: f32) -> vec2f {
    let rest = x - f32_round(x);
    return vec2(f32_sin(PI * rest), f32_sin(PI * (0.5 - abs(rest))));
}

struct Climb {
    top: f32,
    // Of the numbers passed: their product, and the sums of their first three negative powers.
    product: f32,
    powers: vec3f,
}

fn climb_from(x: f32) -> Climb {
    var climb = Climb(x, 1.0, vec3f());
    while climb.top < ASYMPTOTIC {
        let r = 1.0 / climb.top;
        climb = Climb(climb.top + 1.0, climb.product * climb.top, climb.powers + vec3(r, r * r, r * r * r));
    }
    return climb;
}

// Within 64 ULP, or as many of 1.
fn f32_lgamma(x: f32) -> f32 {
    if !f32_is_finite(x) { return f32_abs(x); }
    if is_gamma_pole(x) { return f32_infinity(); }
    if !exceeds(x, NEGLIGIBLE) { return -f32_log(f32_abs(x)); }
    if x == 1.0 || x == 2.0 { return 0.0; }
    let climb = climb_from(reflected(x));
    let r = f32_quotient(1.0, climb.top);
    let series = r * (1.0 / 12.0 + r * r * (-1.0 / 360.0 + r * r * (1.0 / 1260.0)));
    let value = (climb.top - 0.5) * (f32_log(climb.top) - 1.0) + 0.4189385332046727 + series - f32_log(climb.product);
    return select(value, f32_log(PI / abs(half_turns(x).x)) - value, x < 0.0);
}

// Within 64 ULP, or as many of 1.
fn f32_digamma(x: f32) -> f32 {
    if !exceeds(x, NEGLIGIBLE) { return f32_quotient(-1.0, x); }
    if is_gamma_pole(x) { return f32_nan(); }
    if !f32_is_finite(x) { return x; }
    let climb = climb_from(reflected(x));
    let r = f32_quotient(1.0, climb.top);
    let series = r * (0.5 + r * (1.0 / 12.0 + r * r * (-1.0 / 120.0 + r * r * (1.0 / 252.0))));
    let value = f32_log(climb.top) - series - climb.powers.x;
    let turn = half_turns(x);
    return select(value, value - PI * turn.y / turn.x, x < 0.0);
}

// Within 64 ULP, or as many of 1.
fn f32_trigamma(x: f32) -> f32 {
    if !f32_is_finite(x) { return select(f32_nan(), 0.0, f32_gt(x, 0.0)); }
    if !exceeds(x, NEGLIGIBLE) { return whole_power(f32_quotient(1.0, x), 2u); }
    if is_gamma_pole(x) { return f32_infinity(); }
    let climb = climb_from(reflected(x));
    let r = f32_quotient(1.0, climb.top);
    let value = r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * r * (-1.0 / 30.0 + r * r * (1.0 / 42.0))))) + climb.powers.y;
    let ratio = PI / half_turns(x).x;
    return select(value, ratio * ratio - value, x < 0.0);
}

// Within 64 ULP, or as many of 1.
fn f32_tetragamma(x: f32) -> f32 {
    if is_gamma_pole(x) { return f32_signed_infinity(true); }
    if !f32_is_finite(x) { return select(0.0, x, f32_is_nan(x)); }
    if !exceeds(x, NEGLIGIBLE) { return -2.0 * whole_power(f32_quotient(1.0, x), 3u); }
    let climb = climb_from(reflected(x));
    let r = f32_quotient(1.0, climb.top);
    let series = r * r * (1.0 + r * (1.0 + r * (0.5 + r * r * (-1.0 / 6.0 + r * r * (1.0 / 6.0)))));
    let value = -series - 2.0 * climb.powers.z;
    let turn = half_turns(x);
    let ratio = PI / turn.x;
    return select(value, value - 2.0 * turn.y * ratio * ratio * ratio, x < 0.0);
}
