// Wrapping integer arithmetic, in 32 bits and in 64.

fn i32_is_negative(a: i32) -> bool { return a < 0; }
fn i32_eq(a: i32, b: i32) -> bool { return a == b; }
fn i32_lt(a: i32, b: i32) -> bool { return a < b; }
fn i32_sub(a: i32, b: i32) -> i32 { return a - b; }
fn i32_unsigned_div(a: i32, b: i32) -> i32 { return i32(u32(a) / u32(b)); }
fn i32_shl(a: i32, count: i32) -> i32 { return select(0, i32(u32(a) << u32(count)), u32(count) < 32u); }
fn i32_shr(a: i32, count: i32) -> i32 { return a >> min(u32(count), 31u); }

// The low word, then the high.
alias i64 = vec2u;

fn i64_int(value: i32) -> i64 { return vec2(u32(value), u32(value >> 31u)); }
fn i64_is_negative(a: i64) -> bool { return i32(a.y) < 0; }
fn i64_eq(a: i64, b: i64) -> bool { return all(a == b); }
fn i64_lt(a: i64, b: i64) -> bool { return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y); }
fn i64_add(a: i64, b: i64) -> i64 { return a + b + vec2(0u, u32(a.x + b.x < a.x)); }
fn i64_sub(a: i64, b: i64) -> i64 { return a - b - vec2(0u, u32(a.x < b.x)); }
fn i64_mul(a: i64, b: i64) -> i64 { return full_product(a.x, b.x) + vec2(0u, a.x * b.y + a.y * b.x); }
fn i64_unsigned_div(a: i64, b: i64) -> i64 { return unsigned_divide(a, b); }

fn i64_shl(a: i64, count: i64) -> i64 {
    return select(i64(), unsigned_shl(a, count.x), count.y == 0u && count.x < 64u);
}

fn i64_shr(a: i64, count: i64) -> i64 {
    let fill = vec2(u32(i32(a.y) >> 31u));
    return unsigned_shr(a ^ fill, select(63u, min(count.x, 63u), count.y == 0u)) ^ fill;
}

// All 64 bits of the product, from the 16-bit halves of its factors.
fn full_product(a: u32, b: u32) -> vec2u {
    let low = vec2(a, b) & vec2(0xffffu);
    let high = vec2(a, b) >> vec2(16u);
    let inner = high.x * low.y + ((low.x * low.y) >> 16u);
    let outer = low.x * high.y + (inner & 0xffffu);
    return vec2(a * b, high.x * high.y + (inner >> 16u) + (outer >> 16u));
}

// Counts are below 64. The bits that cross between words move in two steps, since no shift may be by 32.
fn unsigned_shl(a: vec2u, count: u32) -> vec2u {
    let n = count % 32u;
    return select(vec2(0u, a.x << n), vec2(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n))), count < 32u);
}

fn unsigned_shr(a: vec2u, count: u32) -> vec2u {
    let n = count % 32u;
    return select(vec2(a.y >> n, 0u), vec2((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n), count < 32u);
}

fn leading_zeros(a: vec2u) -> u32 { return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u); }

// Long division, by a `b` that is not 0.
fn unsigned_divide(a: vec2u, b: vec2u) -> vec2u {
    if (a.y | b.y) == 0u { return vec2(a.x / b.x, 0u); }
    var rest = a;
    var result = vec2u();
    for (var shift = i32(leading_zeros(b)) - i32(leading_zeros(a)); shift >= 0; shift--) {
        let part = unsigned_shl(b, u32(shift));
        result = unsigned_shl(result, 1u);
        if select(rest.y > part.y, rest.x >= part.x, rest.y == part.y) {
            rest = i64_sub(rest, part);
            result.x |= 1u;
        }
    }
    return result;
}
