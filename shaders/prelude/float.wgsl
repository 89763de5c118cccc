// The exact float functions: classes, order, rounding, division and roots, all as IEEE 754 has them.
//
// A driver may assume that there is no NaN or infinity, flush subnormals, and divide to 2.5 ULP. So special values are
// told by their bits and made from a parameter, and results that must be exact are worked out in integers.

const INFINITE = 0x7f800000u;

fn size_bits(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }
fn with_sign(negative: bool, size: u32) -> f32 { return bitcast<f32>(size | (u32(negative) << 31u)); }

fn f32_infinity() -> f32 { return bitcast<f32>(p.infinity); }
fn f32_signed_infinity(negative: bool) -> f32 { return with_sign(negative, p.infinity); }
fn f32_nan() -> f32 { return bitcast<f32>(p.infinity | 0x400000u); }
fn f32_is_nan(x: f32) -> bool { return size_bits(x) > INFINITE; }
fn f32_is_inf(x: f32) -> bool { return size_bits(x) == INFINITE; }
fn f32_is_finite(x: f32) -> bool { return size_bits(x) < INFINITE; }
fn f32_nonzero(x: f32) -> bool { return size_bits(x) != 0u; }
fn f32_sign_bit(x: f32) -> bool { return bitcast<i32>(x) < 0; }
fn f32_abs(x: f32) -> f32 { return bitcast<f32>(size_bits(x)); }
fn f32_copysign(x: f32, signed: f32) -> f32 { return with_sign(f32_sign_bit(signed), size_bits(x)); }

// `x` as it was rounded. A driver may regroup arithmetic, but not across this, as it cannot know that the bit is 0.
fn settled(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) | (p.infinity & 1u)); }

// Whether |x| is NaN or above `bound`.
fn exceeds(x: f32, bound: f32) -> bool { return size_bits(x) > bitcast<u32>(bound); }

// An integer that sorts as `x` does.
fn order_key(x: f32) -> i32 { return i32_negated_if(f32_sign_bit(x), i32(size_bits(x))); }
fn either_is_nan(a: f32, b: f32) -> bool { return max(size_bits(a), size_bits(b)) > INFINITE; }
fn f32_eq(a: f32, b: f32) -> bool { return !either_is_nan(a, b) && order_key(a) == order_key(b); }
fn f32_lt(a: f32, b: f32) -> bool { return !either_is_nan(a, b) && order_key(a) < order_key(b); }

// From 2^23 up every float is whole.
fn whole_or(x: f32, rounded: f32) -> f32 { return select(f32_copysign(rounded, x), x, exceeds(x, 0x1p23f)); }
fn f32_trunc(x: f32) -> f32 { return whole_or(x, trunc(x)); }
fn f32_round(x: f32) -> f32 { return whole_or(x, round(x)); }
fn f32_floor(x: f32) -> f32 { return whole_or(x, trunc(x) - f32(f32_lt(x, trunc(x)))); }
fn f32_ceil(x: f32) -> f32 { return whole_or(x, trunc(x) + f32(f32_lt(trunc(x), x))); }

// `mantissa * 2^exponent`, with a mantissa of exactly 24 bits.
struct FloatParts {
    mantissa: u32,
    exponent: i32,
}

// The magnitude of a finite `x` that is not 0.
fn f32_split(x: f32) -> FloatParts {
    let biased = max(size_bits(x) >> 23u, 1u);
    let mantissa = size_bits(x) - ((biased - 1u) << 23u);
    let shift = countLeadingZeros(mantissa) - 8u;
    return FloatParts(mantissa << shift, i32(biased) - 150 - i32(shift));
}

// `bits / 2^count`, to the nearest and ties to even, for a count from 1 to 32.
fn rounded_shift(bits: u32, count: u32) -> u32 {
    let halfway = 1u << (count - 1u);
    let kept = (bits >> (count - 1u)) >> 1u;
    return kept + u32((bits & (2u * halfway - 1u)) > halfway - (kept & 1u));
}

// The float nearest to `±mantissa * 2^exponent`.
fn f32_join(negative: bool, mantissa: u32, exponent: i32) -> f32 {
    let zeros = countLeadingZeros(mantissa);
    let biased = exponent - i32(zeros) + 158;
    if mantissa == 0u || biased < -23 { return with_sign(negative, 0u); }
    if biased >= 255 { return f32_signed_infinity(negative); }
    let rounded = rounded_shift(mantissa << zeros, u32(8 + max(1 - biased, 0)));
    return with_sign(negative, (u32(max(biased - 1, 0)) << 23u) + rounded);
}

// `x * 2^n`, for a finite `x`.
fn f32_scale(x: f32, n: i32) -> f32 {
    let parts = f32_split(x);
    return f32_join(f32_sign_bit(x), parts.mantissa, parts.exponent + n);
}

fn f32_quotient(a: f32, b: f32) -> f32 {
    let negative = f32_sign_bit(a) != f32_sign_bit(b);
    let overflows = f32_is_inf(a) || !f32_nonzero(b);
    let vanishes = f32_is_inf(b) || !f32_nonzero(a);
    if either_is_nan(a, b) || (overflows && vanishes) { return f32_nan(); }
    if overflows || vanishes { return with_sign(negative, select(0u, p.infinity, overflows)); }
    let top = f32_split(a);
    let bottom = f32_split(b);
    // The estimate is within a few dozen of the 25- or 26-bit quotient, so the remainder fits in a word.
    let divisor = i32(bottom.mantissa);
    var whole = i32(f32(top.mantissa) / f32(divisor) * 0x1p25f);
    whole += i32(floor(f32(i32(top.mantissa << 25u) - whole * divisor) / f32(divisor)));
    let rest = i32(top.mantissa << 25u) - whole * divisor;
    whole += i32(rest >= divisor) - i32(rest < 0);
    let inexact = i32(top.mantissa << 25u) != whole * divisor;
    return f32_join(negative, 2u * u32(whole) + u32(inexact), top.exponent - bottom.exponent - 26);
}

fn f32_sqrt(x: f32) -> f32 {
    if f32_lt(x, 0.0) { return f32_nan(); }
    if !f32_is_finite(x) || !f32_nonzero(x) { return x; }
    let parts = f32_split(x);
    // The root of `mantissa << shift` has 25 bits, and is corrected as a quotient is.
    let shift = 26 - (parts.exponent & 1);
    let square = i32(parts.mantissa << u32(shift));
    var root = i32(sqrt(f32(parts.mantissa) * f32(1u << u32(shift))));
    root += i32(floor(f32(square - root * root) / f32(2 * root)));
    let rest = square - root * root;
    root += i32(rest > 2 * root) - i32(rest < 0);
    return f32_join(false, 2u * u32(root) + u32(square != root * root), ((parts.exponent - shift) >> 1u) - 1);
}

fn f32_fmod(a: f32, b: f32) -> f32 {
    if !f32_is_finite(a) || f32_is_nan(b) || !f32_nonzero(b) { return f32_nan(); }
    if size_bits(a) < size_bits(b) { return a; }
    let top = f32_split(a);
    let bottom = f32_split(b);
    var rest = top.mantissa % bottom.mantissa;
    for (var shift = top.exponent - bottom.exponent; shift > 0; shift -= 8) {
        rest = (rest << u32(min(shift, 8))) % bottom.mantissa;
    }
    return f32_join(f32_sign_bit(a), rest, bottom.exponent);
}

// Within 2 ULP, and exact where the squares are.
fn f32_hypot(a: f32, b: f32) -> f32 {
    if f32_is_inf(a) || f32_is_inf(b) { return f32_infinity(); }
    if either_is_nan(a, b) { return f32_nan(); }
    let exponent = i32(max(size_bits(a), size_bits(b)) >> 23u) - 127;
    let scaled = vec2(f32_scale(a, -exponent), f32_scale(b, -exponent));
    return f32_scale(f32_sqrt(dot(scaled, scaled)), exponent);
}
