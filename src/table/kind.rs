//! The types that a row's parameters may have: what each accepts, and how a body sees it.

use std::slice;

use super::{Value, value::mismatch};
use crate::{DType, Device, Generator, Index, Scalar, Tensor};

/// The values that a parameter accepts: a union of shapes of [`Value`].
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub accepts: u16,
    /// The words that it accepts, such as `"mean"` and `"sum"`, or the names of the dtypes.
    pub words: &'static [&'static str],
}

impl Kind {
    pub const NONE: u16 = 1;
    pub const FALSE: u16 = 1 << 1;
    pub const TRUE: u16 = 1 << 2;
    pub const INT: u16 = 1 << 3;
    pub const FLOAT: u16 = 1 << 4;
    pub const INTS: u16 = 1 << 5;
    pub const FLOATS: u16 = 1 << 6;
    pub const TEXT: u16 = 1 << 7;
    pub const TENSOR: u16 = 1 << 8;
    pub const TENSORS: u16 = 1 << 9;
    pub const INDICES: u16 = 1 << 10;
    pub const GENERATOR: u16 = 1 << 11;
    /// A list of integers and nulls.
    pub const SIZES: u16 = 1 << 12;
    /// A list of two lists of integers.
    pub const PAIR: u16 = 1 << 13;
    pub const BOOL: u16 = Self::FALSE | Self::TRUE;
    pub const NUMBER: u16 = Self::BOOL | Self::INT | Self::FLOAT;

    pub const fn of(accepts: u16) -> Self {
        Self { accepts, words: &[] }
    }

    pub const fn one_of(words: &'static [&'static str]) -> Self {
        Self { accepts: 0, words }
    }

    pub const fn or(self, accepts: u16) -> Self {
        Self { accepts: self.accepts | accepts, words: self.words }
    }

    pub fn has(self, any_of: u16) -> bool {
        self.accepts & any_of != 0
    }

    pub fn admits(self, value: &Value) -> bool {
        self.has(match value {
            Value::None => Self::NONE,
            Value::Scalar(Scalar::Bool(false)) => Self::FALSE,
            Value::Scalar(Scalar::Bool(true)) => Self::TRUE,
            Value::Scalar(Scalar::Int(_)) => Self::INT,
            Value::Scalar(Scalar::Float(_)) => Self::FLOAT,
            // An empty list does not say what it is a list of.
            Value::Ints(ints) if ints.is_empty() => Self::INTS | Self::FLOATS | Self::TENSORS | Self::INDICES,
            Value::Ints(_) => Self::INTS,
            Value::Floats(_) => Self::FLOATS,
            Value::Mixed(items) => super::mixed::kind_of(items),
            Value::Word(word) if self.words.contains(&&**word) => return true,
            Value::Word(_) => Self::TEXT,
            Value::Tensor(_) => Self::TENSOR,
            Value::Tensors(_) => Self::TENSORS,
            Value::Indices(_) => Self::INDICES,
            Value::Generator(_) => Self::GENERATOR,
        })
    }
}

/// A type that can stand in a row's signature.
pub(crate) trait ParamType {
    const KIND: Kind;
    /// How the row's body sees the argument.
    type Seen<'a>;
    fn see(value: &Value) -> Self::Seen<'_>;
}

/// A parameter type that holds no tensor for a gradient to reach, so that a node can keep its value as it is.
pub(crate) trait Plain: ParamType {}

macro_rules! plain {
    ($($type:ty),+) => { $(impl $crate::table::Plain for $type {})+ };
}

plain!(bool, i64, f64, Scalar, String, Generator, Indices, Ints, Floats);
impl<T: Plain> Plain for Option<T> {}

/// A parameter that takes one integer or several, such as a shape or a list of dimensions.
pub enum Ints {}

/// A parameter that takes one number or several.
pub enum Floats {}

/// A parameter that takes a list of tensors.
pub enum Tensors {}

/// A parameter that takes one [`Index`], or a tuple or list of them.
pub enum Indices {}

/// A parameter that takes a tensor or a number.
pub enum Operand {}

/// A parameter such as `return_indices`, whose value decides the type of the result and so picks an overload.
/// Rust has a method for each, and nothing to pass here.
pub enum Flag<const VALUE: bool> {}

impl<const VALUE: bool> ParamType for Flag<VALUE> {
    const KIND: Kind = Kind::of(if VALUE { Kind::TRUE } else { Kind::FALSE });
    type Seen<'a> = ();

    fn see(_: &Value) {}
}

/// An [`Operand`] as a body sees it.
#[derive(Clone, Copy)]
pub(crate) enum TensorOrScalar<'a> {
    Tensor(&'a Tensor),
    Scalar(Scalar),
}

impl<'a> TensorOrScalar<'a> {
    pub fn tensor(self) -> Option<&'a Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub fn dtype(self) -> DType {
        match self {
            Self::Tensor(tensor) => tensor.dtype(),
            Self::Scalar(number) => number.dtype(),
        }
    }
}

macro_rules! param_types {
    ($($type:ty as $seen:ty, $accepts:expr, { $($pattern:pat => $value:expr),+ })*) => {$(
        impl ParamType for $type {
            const KIND: Kind = Kind::of($accepts);
            type Seen<'a> = $seen;

            fn see(value: &Value) -> Self::Seen<'_> {
                match value {
                    $($pattern => $value,)+
                    _ => mismatch(),
                }
            }
        }
    )*};
}

param_types! {
    bool as bool, Kind::BOOL, { Value::Scalar(Scalar::Bool(flag)) => *flag }
    i64 as i64, Kind::INT, { Value::Scalar(Scalar::Int(int)) => *int }
    f64 as f64, Kind::INT | Kind::FLOAT, { Value::Scalar(scalar) => scalar.to_f64() }
    Scalar as Scalar, Kind::NUMBER, { Value::Scalar(scalar) => *scalar }
    String as &'a str, Kind::TEXT, { Value::Word(text) => text }
    Tensor as &'a Tensor, Kind::TENSOR, { Value::Tensor(tensor) => tensor }
    Generator as &'a Generator, Kind::GENERATOR, { Value::Generator(generator) => generator }
    Tensors as &'a [Tensor], Kind::TENSORS, { Value::Tensors(tensors) => tensors, Value::Ints(_) => &[] }
    Indices as &'a [Index], Kind::INDICES, { Value::Indices(indices) => indices, Value::Ints(_) => &[] }
    Ints as &'a [i64], Kind::INT | Kind::INTS, {
        Value::Ints(ints) => ints,
        Value::Scalar(Scalar::Int(int)) => slice::from_ref(int)
    }
    Floats as Vec<f64>, Kind::INT | Kind::FLOAT | Kind::INTS | Kind::FLOATS, {
        Value::Floats(floats) => floats.clone(),
        Value::Ints(ints) => ints.iter().map(|&int| int as f64).collect(),
        Value::Scalar(scalar) => vec![scalar.to_f64()]
    }
    Operand as TensorOrScalar<'a>, Kind::TENSOR | Kind::NUMBER, {
        Value::Tensor(tensor) => TensorOrScalar::Tensor(tensor),
        Value::Scalar(scalar) => TensorOrScalar::Scalar(*scalar)
    }
}

impl<T: ParamType> ParamType for Option<T> {
    const KIND: Kind = T::KIND.or(Kind::NONE);
    type Seen<'a> = Option<T::Seen<'a>>;

    fn see(value: &Value) -> Self::Seen<'_> {
        if matches!(value, Value::None) { None } else { Some(T::see(value)) }
    }
}

/// Where `value` stands among `words`.
pub(crate) fn word_position(value: &Value, words: &[&str]) -> usize {
    let Value::Word(word) = value else { mismatch() };
    words.iter().position(|known| known == word).unwrap_or_else(|| mismatch())
}

/// Makes an enum with `NAMES` and the given values a parameter type, which is a string in JavaScript.
macro_rules! word_type {
    ($type:ty, $all:expr) => {
        impl $crate::table::ParamType for $type {
            const KIND: $crate::table::Kind = $crate::table::Kind::one_of(&Self::NAMES);
            type Seen<'a> = Self;

            fn see(value: &$crate::table::Value) -> Self {
                $all[$crate::table::word_position(value, &Self::NAMES)]
            }
        }

        plain!($type);
        into_arg!($type: |word: $type| $crate::table::Value::Word(<$type>::NAMES[word as usize].into()));
        into_arg!(@maybe $type: $type);
    };
}

word_type!(DType, DType::ALL);
word_type!(Device, Device::ALL);

/// Declares a parameter that PyTorch spells as one of a few strings: an enum in Rust, a union of strings in TypeScript.
macro_rules! choice {
    ($(#[$doc:meta])+ pub enum $name:ident { $($(#[$variant_doc:meta])+ $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])+ $variant,)+
        }

        impl $name {
            pub(crate) const NAMES: [&'static str; [$($word),+].len()] = [$($word),+];
        }

        word_type!($name, [$($name::$variant),+]);
    };
}
