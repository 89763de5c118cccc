// The circular functions and their inverses, for every argument, however large.

const PI = 3.141592653589793;

// `quarters` right angles, and `rest`, which is at most half of one.
struct Angle {
    quarters: u32,
    rest: f32,
}

// Payne and Hanek's reduction of |x|: only 96 bits of 2/π bear on the product modulo 4, and the exponent says which.
fn reduced_angle(x: f32) -> Angle {
    if !exceeds(x, PI / 4.0) { return Angle(0u, f32_abs(x)); }
    var digits = array(0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu);
    let parts = f32_split(x);
    let word = u32(parts.exponent + 30) / 32u;
    let shift = u32(parts.exponent + 30) % 32u;
    let upper = vec3(digits[word], digits[word + 1u], digits[word + 2u]);
    let lower = vec3(upper.yz, digits[word + 3u]);
    let factor = (upper << vec3(shift)) | ((lower >> vec3(1u)) >> vec3(31u - shift));
    let ends = vec2(full_product(parts.mantissa, factor.z).y, parts.mantissa * factor.x);
    // In right angles, with 62 bits after the point.
    let turn = i64_add(full_product(parts.mantissa, factor.y), ends);
    let quarters = (turn.y + 0x20000000u) >> 30u;
    return Angle(quarters, f32_from_i64(turn - vec2(0u, quarters << 30u)) * (PI * 0x1p-63));
}

// The sine of `angle` plus `quarters` right angles, by Taylor series.
fn shifted_sine(angle: Angle, quarters: u32) -> f32 {
    let r = angle.rest;
    let z = r * r;
    let sine = r + r * z * (-1.0 / 6.0 + z * (1.0 / 120.0 + z * (-1.0 / 5040.0 + z * (1.0 / 362880.0))));
    let cosine = 1.0 + z * (-0.5 + z * (1.0 / 24.0 + z * (-1.0 / 720.0 + z * (1.0 / 40320.0 - z * (1.0 / 3628800.0)))));
    let quadrant = angle.quarters + quarters;
    let value = select(sine, cosine, (quadrant & 1u) != 0u);
    return select(value, -value, (quadrant & 2u) != 0u);
}

// An odd function that starts as x, from its `value` at |x|.
fn odd_circular(x: f32, value: f32) -> f32 {
    if !f32_is_finite(x) { return f32_nan(); }
    return select(x, select(value, -value, f32_sign_bit(x)), exceeds(x, NEGLIGIBLE));
}

// Within 8 ULP.
fn f32_sin(x: f32) -> f32 { return odd_circular(x, shifted_sine(reduced_angle(x), 0u)); }

// Within 8 ULP.
fn f32_cos(x: f32) -> f32 { return select(f32_nan(), shifted_sine(reduced_angle(x), 1u), f32_is_finite(x)); }

// Within 8 ULP.
fn f32_tan(x: f32) -> f32 {
    let angle = reduced_angle(x);
    return odd_circular(x, shifted_sine(angle, 0u) / shifted_sine(angle, 1u));
}

// Within 8 ULP.
fn f32_atan(x: f32) -> f32 {
    if f32_is_nan(x) || !exceeds(x, NEGLIGIBLE) { return x; }
    // Turning back by 0, 45 or 90 degrees leaves a tangent under tan(π/8), where the Taylor series is quick.
    var t = select(abs(x), 1e30, exceeds(x, 1e30));
    var turned = 0.0;
    if t > 2.4142135 {
        turned = PI / 2.0;
        t = -1.0 / t;
    } else if t > 0.41421357 {
        turned = PI / 4.0;
        t = (t - 1.0) / (t + 1.0);
    }
    let z = t * t;
    let tail = -1.0 / 11.0 + z * (1.0 / 13.0 + z * (-1.0 / 15.0 + z * (1.0 / 17.0)));
    let series = t + t * z * (-1.0 / 3.0 + z * (1.0 / 5.0 + z * (-1.0 / 7.0 + z * (1.0 / 9.0 + z * tail))));
    return f32_copysign(turned + series, x);
}

// Within 8 ULP.
fn f32_atan2(y: f32, x: f32) -> f32 {
    if either_is_nan(y, x) { return f32_nan(); }
    // C gives 0/0 the slope 0, and ∞/∞ the slope 1.
    let slope = select(f32_abs(f32_quotient(y, x)), f32(f32_nonzero(y)), size_bits(y) == size_bits(x));
    let angle = f32_atan(slope);
    return f32_copysign(select(angle, PI - angle, f32_sign_bit(x)), y);
}

fn other_leg(x: f32) -> f32 { return select(f32_sqrt((1.0 - x) * (1.0 + x)), f32_nan(), exceeds(x, 1.0)); }

// Within 8 ULP.
fn f32_asin(x: f32) -> f32 { return f32_atan2(x, other_leg(x)); }

// Within 8 ULP.
fn f32_acos(x: f32) -> f32 { return f32_atan2(other_leg(x), x); }
