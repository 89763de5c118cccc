//! The vocabulary for floats, with C's results for NaN, infinities and signed zeros.

/// Words that are computed in `f64` at either precision, which is accurate and keeps one copy of each in the wasm.
macro_rules! in_f64 {
    ($T:ty, $library:path: $($name:ident($($argument:ident),*))*) => {
        words! {$(
            fn $name($($argument: $T),*) -> $T = {
                use $library as library;
                library::$name($($argument.into()),*) as $T
            };
        )*}
    };
}

macro_rules! float_words {
    ($T:ty) => {
        logic!($T);

        words! {
            fn is_nan(x: $T) -> bool = x.is_nan();
            fn is_inf(x: $T) -> bool = x.abs() == infinity();
            fn is_finite(x: $T) -> bool = x.abs() < infinity();
            fn sign_bit(x: $T) -> bool = x.is_sign_negative();
            fn infinity() -> $T = <$T>::INFINITY;
            fn nan() -> $T = <$T>::NAN;
            fn abs(x: $T) -> $T = x.abs();
            fn copysign(magnitude: $T, sign: $T) -> $T = magnitude.copysign(sign);
            /// NaN wins.
            fn min(a: $T, b: $T) -> $T = choose(is_nan(b), b, choose(b < a, b, a));
            /// NaN wins.
            fn max(a: $T, b: $T) -> $T = choose(is_nan(b), b, choose(b > a, b, a));
            fn floor(x: $T) -> $T = x.floor();
            fn ceil(x: $T) -> $T = x.ceil();
            fn trunc(x: $T) -> $T = x.trunc();
            fn round(x: $T) -> $T = x.round_ties_even();
            fn sqrt(x: $T) -> $T = x.sqrt();
            fn quotient(a: $T, b: $T) -> $T = a / b;
            /// Within 4 ULP, down to the least normal number.
            fn sigmoid(x: $T) -> $T = 1.0 / (1.0 + exp(-x));
        }

        in_f64!($T, libm:
            fmod(a, b) hypot(a, b) log2(x) log10(x)
            tan(x) asin(x) acos(x) atan(x) atan2(y, x)
            sinh(x) cosh(x) asinh(x) atanh(x) erfc(x) lgamma(x)
        );
        in_f64!($T, crate::cpu::math::special: acosh(x) exp2(x) erfinv(x) digamma(x) trigamma(x) tetragamma(x));
    };
}

/// For `f32`.
pub mod single {
    pub use libm::{cosf as cos, sinf as sin};

    pub use crate::cpu::math::vectorizable::{erf, exp, expm1, log, log1p, pow, tanh};

    float_words!(f32);
}

/// For `f64`.
pub mod double {
    pub use libm::{cos, erf, exp, expm1, log, log1p, pow, sin, tanh};

    float_words!(f64);
}
