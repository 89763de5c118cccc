// Conversions between the compute types, and to and from the bits that each dtype stores.
// `decode` ignores the bits above an element, and `encode` leaves them 0.

fn bool_decode(bits: u32) -> i32 { return i32((bits & 0xffu) != 0u); }
fn bool_encode(a: i32) -> u32 { return u32(a); }
fn uint8_decode(bits: u32) -> i32 { return i32(bits & 0xffu); }
fn uint8_encode(a: i32) -> u32 { return u32(a) & 0xffu; }
fn int8_decode(bits: u32) -> i32 { return i32(bits << 24u) >> 24u; }
fn int8_encode(a: i32) -> u32 { return u32(a) & 0xffu; }
fn int16_decode(bits: u32) -> i32 { return i32(bits << 16u) >> 16u; }
fn int16_encode(a: i32) -> u32 { return u32(a) & 0xffffu; }
fn int32_decode(bits: u32) -> i32 { return i32(bits); }
fn int32_encode(a: i32) -> u32 { return u32(a); }
fn int64_decode(bits: vec2u) -> i64 { return bits; }
fn int64_encode(a: i64) -> vec2u { return a; }
fn float32_decode(bits: u32) -> f32 { return bitcast<f32>(bits); }
fn float32_encode(x: f32) -> u32 { return bitcast<u32>(x); }
fn bfloat16_decode(bits: u32) -> f32 { return bitcast<f32>(bits << 16u); }
fn bfloat16_encode(x: f32) -> u32 { return select(rounded_shift(bitcast<u32>(x), 16u), 0x7fc0u, f32_is_nan(x)); }

// 0x38000000 is the difference between the two formats' exponent biases, where a float32 has its exponent.
fn float16_decode(bits: u32) -> f32 {
    let size = bits & 0x7fffu;
    let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
    return bitcast<f32>(select(normal, subnormal, size < 0x400u) | ((bits & 0x8000u) << 16u));
}

fn float16_encode(x: f32) -> u32 {
    let size = size_bits(x);
    let normal = min(rounded_shift(size - 0x38000000u, 13u), 0x7c00u);
    let subnormal = rounded_shift((size & 0x7fffffu) | 0x800000u, min(126u - (size >> 23u), 32u));
    let finite = select(normal, subnormal, size < 0x38800000u);
    return select(finite, 0x7e00u, f32_is_nan(x)) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}

fn i32_from_i64(a: i64) -> i32 { return i32(a.x); }
fn i32_from_f32(x: f32) -> i32 { return i32(i64_from_f32(x).x); }
fn i64_from_i32(a: i32) -> i64 { return i64_int(a); }
fn f32_from_i32(a: i32) -> f32 { return f32_join(a < 0, u32(i32_abs(a)), 0); }

// Truncates. As in Rust, NaN gives 0, and what does not fit gives the nearest end.
fn i64_from_f32(x: f32) -> i64 {
    if size_bits(x) < 0x3f800000u || f32_is_nan(x) { return i64(); }
    let parts = f32_split(x);
    if parts.exponent >= 40 { return select(vec2(0xffffffffu, 0x7fffffffu), vec2(0u, 0x80000000u), f32_sign_bit(x)); }
    let whole = parts.mantissa >> u32(max(-parts.exponent, 0));
    return i64_negated_if(f32_sign_bit(x), unsigned_shl(vec2(whole, 0u), u32(max(parts.exponent, 0))));
}

fn f32_from_i64(a: i64) -> f32 {
    let size = i64_abs(a);
    let zeros = min(leading_zeros(size), 63u);
    let top = unsigned_shl(size, zeros);
    return f32_join(i64_is_negative(a), top.y | u32(top.x != 0u), 32 - i32(zeros));
}
