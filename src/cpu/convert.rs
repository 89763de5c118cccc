//! Converts runs of elements between dtypes, as C does.
//!
//! Only conversions to and from the three arithmetic types are compiled. The others take two steps.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use half::{bf16, f16};

use crate::DType;

/// Fills its second argument from its first. Both are aligned, and the one with fewer elements sets how many.
pub(super) type Conversion = fn(&[u8], &mut [u8]);

/// A `bool` that may hold any byte.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Flag(u8);

/// A stored type, and its conversions with the arithmetic type `A`.
trait Stored<A>: Pod {
    fn load(self) -> A;
    fn store(value: A) -> Self;
}

macro_rules! stored {
    ($($type:ty: |$stored:ident| $load:expr, |$value:ident| $store:expr;)*) => {$(
        stored!(@with f32, $type, $stored, $load, $value, $store);
        stored!(@with f64, $type, $stored, $load, $value, $store);
        stored!(@with i64, $type, $stored, $load, $value, $store);
    )*};
    (@with $arithmetic:ty, $type:ty, $stored:ident, $load:expr, $value:ident, $store:expr) => {
        impl Stored<$arithmetic> for $type {
            #[inline(always)]
            fn load(self) -> $arithmetic {
                let $stored = self;
                $load as $arithmetic
            }

            #[inline(always)]
            fn store($value: $arithmetic) -> Self {
                $store
            }
        }
    };
}

// A float goes to a narrow integer through `i64`, so that it wraps, and to a 16-bit float through `f32`, as in PyTorch.
stored! {
    Flag: |x| x.0.min(1), |x| Flag(u8::from(x as f64 != 0.0));
    u8: |x| x, |x| x as i64 as u8;
    i8: |x| x, |x| x as i64 as i8;
    i16: |x| x, |x| x as i64 as i16;
    i32: |x| x, |x| x as i64 as i32;
    i64: |x| x, |x| x as i64;
    f16: |x| widen(x), |x| narrow(x as f32);
    bf16: |x| x.to_f32(), |x| bf16::from_f32(x as f32);
    f32: |x| x, |x| x as f32;
    f64: |x| x, |x| x as f64;
}

/// How many more mantissa bits `f32` has than `f16`.
const EXTRA_BITS: u32 = f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS;
/// The difference of their exponents' biases, in place in an `f32`.
const EXTRA_BIAS: i32 = (f32::MAX_EXP - f16::MAX_EXP) << (f32::MANTISSA_DIGITS - 1);

/// `f16::to_f32` without branches, so that it vectorises.
#[inline(always)]
fn widen(value: f16) -> f32 {
    let (sign, size) = (u32::from(value.to_bits() & 0x8000) << 16, i32::from(value.to_bits() & 0x7fff));
    let bias = if size < 0x7c00 { EXTRA_BIAS } else { 2 * EXTRA_BIAS };
    let subnormal = size as f32 * const { f16::MIN_POSITIVE_SUBNORMAL.to_f32_const() };
    f32::from_bits(sign | if size < 0x400 { subnormal.to_bits() } else { ((size << EXTRA_BITS) + bias) as u32 })
}

/// `f16::from_f32` without branches, so that it vectorises.
#[inline(always)]
fn narrow(value: f32) -> f16 {
    let (sign, size) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits() as i32);
    // Just under half a step, and the last kept bit, round ties to even.
    let rounding = (1 << (EXTRA_BITS - 1)) - 1 + (size >> EXTRA_BITS & 1);
    let normal = ((size - EXTRA_BIAS + rounding) >> EXTRA_BITS).min(0x7c00);
    // Floats just above 0.5 are as far apart as the subnormals, so the addition does the rounding.
    let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let bits = if value.is_nan() {
        0x7e00
    } else if value.abs() < const { f16::MIN_POSITIVE.to_f32_const() } {
        subnormal
    } else {
        normal as u32
    };
    f16::from_bits((sign | bits) as u16)
}

vectorized! {
    fn load<S: Stored<A>, A: Pod>(from: &[u8], to: &mut [u8]) {
        for (to, &from) in cast_slice_mut::<_, A>(to).iter_mut().zip(cast_slice::<_, S>(from)) {
            *to = from.load();
        }
    }
}

vectorized! {
    fn store<A: Pod, S: Stored<A>>(from: &[u8], to: &mut [u8]) {
        for (to, &from) in cast_slice_mut::<_, S>(to).iter_mut().zip(cast_slice::<_, A>(from)) {
            *to = S::store(from);
        }
    }
}

/// The one step from `from` to `to`. One of them must be an arithmetic type.
pub(super) fn conversion(from: DType, to: DType) -> Conversion {
    macro_rules! table {
        ($($dtype:ident $type:ty),*) => {
            match (from, to) {
                $(
                    (DType::$dtype, DType::Float32) => load::<$type, f32>,
                    (DType::$dtype, DType::Float64) => load::<$type, f64>,
                    (DType::$dtype, DType::Int64) => load::<$type, i64>,
                )*
                (_, DType::Bool) => table!(@store Flag),
                (_, DType::UInt8 | DType::Int8) => table!(@store u8),
                (_, DType::Int16) => table!(@store i16),
                (_, DType::Int32) => table!(@store i32),
                (_, DType::Float16) => table!(@store f16),
                (_, DType::BFloat16) => table!(@store bf16),
            }
        };
        (@store $type:ty) => {
            match from {
                DType::Float32 => store::<f32, $type>,
                DType::Float64 => store::<f64, $type>,
                DType::Int64 => store::<i64, $type>,
                _ => unreachable!("no single step converts {from} to {to}"),
            }
        };
    }
    table!(
        Bool Flag, UInt8 u8, Int8 i8, Int16 i16, Int32 i32, Int64 i64,
        Float16 f16, BFloat16 bf16, Float32 f32, Float64 f64
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_half_and_every_tie_converts_exactly() {
        for half in (0..=u16::MAX).map(f16::from_bits) {
            let wide = widen(half);
            assert!(wide.to_bits() == half.to_f32().to_bits() || (wide.is_nan() && half.is_nan()), "{half}");
            let tie = wide.midpoint(f16::from_bits(half.to_bits().wrapping_add(1)).to_f32());
            for value in [wide, tie, tie.next_up(), tie.next_down(), wide * 1e-9, wide * 1e9, wide + 16.0] {
                let (actual, expected) = (narrow(value), f16::from_f32(value));
                assert!(actual.to_bits() == expected.to_bits() || (actual.is_nan() && value.is_nan()), "{value:e}");
            }
        }
    }
}
