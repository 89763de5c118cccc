//! Numbers as Python has them.

use std::fmt;

/// A number that remembers whether it is a bool, an integer or a float, since type promotion asks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// `true` or `false`.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A floating-point number.
    Float(f64),
}

impl Scalar {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => u8::from(value).into(),
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value as an integer; a float is truncated.
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value,
            Self::Float(value) => value as i64,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl From<bool> for Scalar {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Scalar {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Scalar {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// The integer types that sizes and dimensions come in. Sealed, as it cannot be named outside the crate.
pub trait Integer: Copy {
    fn to_i64(self) -> i64;
}

impl Integer for i32 {
    fn to_i64(self) -> i64 {
        self.into()
    }
}

impl Integer for i64 {
    fn to_i64(self) -> i64 {
        self
    }
}

impl Integer for usize {
    fn to_i64(self) -> i64 {
        self.try_into().unwrap_or(i64::MAX)
    }
}
