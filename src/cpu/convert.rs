//! Converts runs of elements between dtypes, as C does.
//!
//! Only conversions to and from the three arithmetic types are compiled. The others take two steps.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use half::{bf16, f16};

use crate::DType;

/// Fills its second argument from its first. Both are aligned, and hold equally many elements.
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
    f16: |x| x.to_f32(), |x| f16::from_f32(x as f32);
    bf16: |x| x.to_f32(), |x| bf16::from_f32(x as f32);
    f32: |x| x, |x| x as f32;
    f64: |x| x, |x| x as f64;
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
    table!(Bool Flag, UInt8 u8, Int8 i8, Int16 i16, Int32 i32, Int64 i64, Float16 f16, BFloat16 bf16, Float32 f32, Float64 f64)
}
