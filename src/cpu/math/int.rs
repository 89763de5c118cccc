//! The vocabulary for integers. Everything wraps, and nothing panics.

logic!(i64);

words! {
    fn int(literal: i32) -> i64 = literal.into();
    fn add(a: i64, b: i64) -> i64 = a.wrapping_add(b);
    fn sub(a: i64, b: i64) -> i64 = a.wrapping_sub(b);
    fn mul(a: i64, b: i64) -> i64 = a.wrapping_mul(b);
    fn neg(x: i64) -> i64 = x.wrapping_neg();
    fn abs(x: i64) -> i64 = x.wrapping_abs();
    fn min(a: i64, b: i64) -> i64 = a.min(b);
    fn max(a: i64, b: i64) -> i64 = a.max(b);
    /// Truncates, and gives 0 for a divisor of 0.
    fn div(a: i64, b: i64) -> i64 = if b == 0 { 0 } else { a.wrapping_div(b) };
    /// Has the sign of `a`, and gives 0 for a divisor of 0.
    fn rem(a: i64, b: i64) -> i64 = if b == 0 { 0 } else { a.wrapping_rem(b) };
    fn and(a: i64, b: i64) -> i64 = a & b;
    fn or(a: i64, b: i64) -> i64 = a | b;
    fn xor(a: i64, b: i64) -> i64 = a ^ b;
    fn not(x: i64) -> i64 = !x;
    /// A count outside 0..64 shifts everything out.
    fn shl(x: i64, count: i64) -> i64 = if (count as u64) < 64 { x << count } else { 0 };
    /// A count outside 0..64 leaves only the sign.
    fn shr(x: i64, count: i64) -> i64 = x >> (count as u64).min(63);
}

/// A negative exponent gives the truncated reciprocal, and 0 for a base of 0.
pub fn pow(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base != 1 && base != -1 {
        return 0;
    }
    let (mut power, mut bits) = (1, exponent.unsigned_abs());
    while bits != 0 {
        power = choose(bits & 1 == 1, mul(power, base), power);
        (base, bits) = (mul(base, base), bits >> 1);
    }
    power
}

pub fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_are_defined() {
        assert_eq!([div(7, 0), rem(7, 0), div(i64::MIN, -1), rem(i64::MIN, -1)], [0, 0, i64::MIN, 0]);
        assert_eq!([div(-7, 2), rem(-7, 2), gcd(-12, 18), gcd(0, -5)], [-3, -1, 6, 5]);
        assert_eq!([pow(-1, -3), pow(-1, -2), pow(1, -9), pow(2, -1), pow(0, 0), pow(-3, 3)], [-1, 1, 1, 0, 1, -27]);
        assert_eq!(pow(3, 41), 3i64.wrapping_pow(41));
        assert_eq!(
            [shl(1, 63), shl(1, 64), shl(1, -1), shr(-8, 1), shr(-8, 64), shr(8, -1)],
            [i64::MIN, 0, 0, -4, -1, 0]
        );
    }
}
