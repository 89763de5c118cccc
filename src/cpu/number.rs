//! The three types that arithmetic is done in: `f32`, `f64` and `i64`. Every other dtype is converted to one of them.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use bytemuck::Pod;

use super::math::{double, int, single, vectorizable};
use crate::DType;

/// The type that values of `dtype` are computed in. It holds each of them exactly.
pub(super) fn arithmetic(dtype: DType) -> DType {
    if dtype.is_floating_point() { dtype.widened() } else { DType::Int64 }
}

/// Calls a generic function for the [`arithmetic`] type of a dtype.
macro_rules! for_number {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $crate::cpu::number::arithmetic($dtype) {
            $crate::DType::Int64 => $function::<i64>($($argument),*),
            dtype => for_float!(dtype, $function($($argument),*)),
        }
    };
}

/// Calls a generic function for the [`arithmetic`] type of a float dtype.
macro_rules! for_float {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            $crate::DType::Float64 => $function::<f64>($($argument),*),
            _ => $function::<f32>($($argument),*),
        }
    };
}

/// Evaluates `$body` with `$combine` as the function of a `Fold`, so that each fold gets a loop of its own.
macro_rules! with_fold {
    ($fold:expr, $combine:ident => $body:expr) => {
        with_fold!($fold, $combine => $body; Sum plus, Product times, Max greater, Min lesser)
    };
    ($fold:expr, $combine:ident => $body:expr; $($variant:ident $method:ident),*) => {
        match $fold {
            $($crate::kernel::Fold::$variant => {
                let $combine = $crate::cpu::number::Number::$method;
                $body
            })*
        }
    };
}

/// What folds need. Integers wrap, and NaN wins.
pub(crate) trait Number: Pod + PartialOrd + Send + Sync {
    const DTYPE: DType;
    const ZERO: Self;
    const ONE: Self;
    const LEAST: Self;
    const GREATEST: Self;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    /// A float's quotient; an integer stays as it is.
    fn divided(self, divisor: f64) -> Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

/// What the kernels of floats need besides.
pub(crate) trait Float:
    Number + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + AddAssign + Into<f64>
{
    fn from_f64(value: f64) -> Self;
    fn exp_nonpositive(self) -> Self;
    fn log(self) -> Self;
    fn sqrt(self) -> Self;
}

/// Methods that only call a function.
macro_rules! forward {
    ($(fn $method:ident($($argument:ident),*) = $function:path;)*) => {$(
        #[inline(always)]
        fn $method(self $(, $argument: Self)*) -> Self {
            $function(self $(, $argument)*)
        }
    )*};
}

impl Number for i64 {
    const DTYPE: DType = DType::Int64;
    const ZERO: Self = 0;
    const ONE: Self = 1;
    const LEAST: Self = i64::MIN;
    const GREATEST: Self = i64::MAX;

    forward! {
        fn plus(other) = int::add;
        fn times(other) = int::mul;
        fn greater(other) = int::max;
        fn lesser(other) = int::min;
    }

    fn divided(self, _divisor: f64) -> Self {
        self
    }
}

macro_rules! float {
    ($type:ident, $dtype:ident, $math:ident, $exp:path) => {
        impl Number for $type {
            const DTYPE: DType = DType::$dtype;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LEAST: Self = $type::NEG_INFINITY;
            const GREATEST: Self = $type::INFINITY;

            forward! {
                fn plus(other) = Add::add;
                fn times(other) = Mul::mul;
                fn greater(other) = $math::max;
                fn lesser(other) = $math::min;
            }

            fn divided(self, divisor: f64) -> Self {
                (f64::from(self) / divisor) as $type
            }
        }

        impl Float for $type {
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $type
            }

            forward! {
                fn exp_nonpositive() = $exp;
                fn log() = $math::log;
                fn sqrt() = $math::sqrt;
            }
        }
    };
}

float!(f32, Float32, single, vectorizable::exp_nonpositive);
float!(f64, Float64, double, double::exp);
