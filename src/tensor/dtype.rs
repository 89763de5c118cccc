//! Element types.

use std::{fmt, str::FromStr};

use crate::{Error, Result};

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// One byte that holds 0 or 1.
    Bool,
    /// `u8`.
    UInt8,
    /// `i8`.
    Int8,
    /// `i16`.
    Int16,
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// IEEE half precision.
    Float16,
    /// The upper half of a `float32`.
    BFloat16,
    /// `f32`, the default floating-point type.
    Float32,
    /// `f64`, on the CPU only.
    Float64,
}

impl DType {
    /// Every dtype, in the order of their discriminants.
    pub(crate) const ALL: [DType; 10] = {
        use DType::*;
        [Bool, UInt8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32, Float64]
    };

    pub(crate) const NAMES: [&'static str; 10] =
        ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"];

    /// PyTorch's name for it, such as `"float32"`.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The bytes that one element takes.
    pub fn itemsize(self) -> usize {
        match self {
            Self::Bool | Self::UInt8 | Self::Int8 => 1,
            Self::Int16 | Self::Float16 | Self::BFloat16 => 2,
            Self::Int32 | Self::Float32 => 4,
            Self::Int64 | Self::Float64 => 8,
        }
    }

    /// Whether it is one of the four floating-point types.
    pub fn is_floating_point(self) -> bool {
        matches!(self, Self::Float16 | Self::BFloat16 | Self::Float32 | Self::Float64)
    }

    /// The type that arithmetic is done in: `float32` for the 16-bit floats, else the dtype itself.
    pub(crate) fn widened(self) -> DType {
        if matches!(self, Self::Float16 | Self::BFloat16) { Self::Float32 } else { self }
    }

    /// The greatest finite value of a floating-point type.
    pub(crate) fn largest_float(self) -> f64 {
        match self {
            Self::Float16 => half::f16::MAX.into(),
            Self::BFloat16 => half::bf16::MAX.into(),
            Self::Float32 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }

    /// The least and greatest value of an integer type or of `bool`.
    pub(crate) fn integer_range(self) -> Option<(i64, i64)> {
        Some(match self {
            Self::Bool => (0, 1),
            Self::UInt8 => (0, 255),
            Self::Int8 => (i8::MIN.into(), i8::MAX.into()),
            Self::Int16 => (i16::MIN.into(), i16::MAX.into()),
            Self::Int32 => (i32::MIN.into(), i32::MAX.into()),
            Self::Int64 => (i64::MIN, i64::MAX),
            _ => return None,
        })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|dtype| dtype.name() == name);
        found.ok_or_else(|| error!(DType, "{name:?} is not a dtype; use one of {}", Self::NAMES.join(", ")))
    }
}
