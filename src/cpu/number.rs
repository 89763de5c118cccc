//! The three types that arithmetic is done in: `f32`, `f64` and `i64`. Every other dtype is converted to one of them.

use std::{
    borrow::Cow,
    ops::{Add, AddAssign, Div, Mul, Sub},
};

use bytemuck::{Pod, cast_slice_mut};

use super::{
    access::{ByteKernel, MAX_INPUTS, typed, with_bytes},
    axes::distinct,
    copy::copy,
    math::{double, int, single, vectorizable},
};
use crate::{DType, Device, Result, tensor::Window};

/// The type that values of `dtype` are computed in. It holds each of them exactly.
pub(super) fn arithmetic(dtype: DType) -> DType {
    if dtype.is_floating_point() { dtype.widened() } else { DType::Int64 }
}

/// Lets `kernel` fill `out` as `dtype`: directly, or through a contiguous window that is then converted.
#[inline(never)]
pub(super) fn fill_as(dtype: DType, out: &Window, kernel: &dyn Fn(&Window) -> Result<()>) -> Result<()> {
    if out.dtype == dtype {
        return kernel(out);
    }
    let wide = Window::empty(out.shape(), dtype, Device::Cpu)?;
    kernel(&wide)?;
    copy(&wide, out)
}

/// Runs a float kernel on contiguous windows as `T`, widening 16-bit floats on the way in and rounding them on the way out.
pub(super) fn with_floats<T: Float, const I: usize>(
    inputs: [Option<&Window>; I],
    out: &Window,
    kernel: impl Fn([&[T]; I], &mut [T]) -> Result<()>,
) -> Result<()> {
    with_packed(T::DTYPE, &inputs, out, &|inputs, [out, _]| kernel(typed(inputs), cast_slice_mut(out)))
}

#[inline(never)]
fn with_packed(dtype: DType, inputs: &[Option<&Window>], out: &Window, kernel: &ByteKernel) -> Result<()> {
    if out.layout.numel() == 0 {
        return Ok(());
    }
    let mut packed = [const { None }; MAX_INPUTS];
    for (packed, input) in packed.iter_mut().zip(inputs) {
        *packed = input.map(|input| input.packed(dtype)).transpose()?;
    }
    fill_as(dtype, out, &|out| with_bytes(&packed.each_ref().map(Option::as_ref), &[out], kernel))
}

/// `window` as `dtype`, with any strides. What it only repeats is converted once.
#[inline(never)]
pub(super) fn converted(window: &Window, dtype: DType) -> Result<Cow<'_, Window>> {
    if window.dtype == dtype {
        return Ok(Cow::Borrowed(window));
    }
    let copy = window.with_layout(distinct(&window.layout)).copied(dtype)?;
    Ok(Cow::Owned(copy.with_layout(copy.layout.broadcast_to(window.shape())?)))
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
