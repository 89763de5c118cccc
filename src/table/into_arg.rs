//! Which Rust values may be passed for each type of parameter.

use std::borrow::Cow;

use super::{Floats, Indices, Ints, Operand, TensorOrScalar, Tensors, Value};
use crate::{Dims, Generator, Index, Scalar, Tensor, tensor::Integer};

/// A Rust value that can be passed for a parameter of type `T`.
///
/// | `T` | takes |
/// | --- | --- |
/// | `i64`, `f64`, [`Scalar`] | numbers of the common types |
/// | [`Tensor`] | a tensor or a reference to one |
/// | [`Operand`] | either of those |
/// | [`Ints`], [`Floats`] | one number, or an array, slice or vector of them; for `Ints` a shape too |
/// | [`Tensors`] | an array, slice or vector of tensors or references |
/// | [`Indices`] | one [`Index`] or what converts to it, a tuple of those, or a slice or vector of `Index` |
/// | `Option<T>` | what `T` takes, or an `Option` of its plainest form, such as `Option<&Tensor>` |
///
/// The trait is sealed.
pub trait IntoArg<T> {
    #[doc(hidden)]
    fn into_arg(self) -> Value;
}

/// Lets each closure's parameter type be passed for `$param` and for `Option<$param>`.
macro_rules! into_arg {
    // Only one `Option` is admitted for each parameter type, so that a bare `None` needs no annotation.
    (@maybe $param:ty: $source:ty) => {
        impl $crate::table::IntoArg<Option<$param>> for Option<$source> {
            fn into_arg(self) -> $crate::table::Value {
                self.map_or($crate::table::Value::None, $crate::table::IntoArg::<$param>::into_arg)
            }
        }
    };
    ($param:ty: $($([$($generics:tt)*])? |$name:ident: $source:ty| $value:expr),+ $(,)?) => {$(
        impl<$($($generics)*)?> $crate::table::IntoArg<$param> for $source {
            fn into_arg(self) -> $crate::table::Value {
                let $name = self;
                $value
            }
        }

        impl<$($($generics)*)?> $crate::table::IntoArg<Option<$param>> for $source {
            fn into_arg(self) -> $crate::table::Value {
                $crate::table::IntoArg::<$param>::into_arg(self)
            }
        }
    )+};
}

fn int(value: impl Integer) -> Value {
    Value::Scalar(Scalar::Int(value.to_i64()))
}

fn float(value: impl Into<f64>) -> Value {
    Value::Scalar(Scalar::Float(value.into()))
}

fn ints(values: &[impl Integer]) -> Value {
    Value::Ints(values.iter().map(|value| value.to_i64()).collect())
}

fn cloned<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Value {
    Value::Tensors(tensors.into_iter().cloned().collect())
}

macro_rules! integers_into {
    ($($param:ty),+) => {$(
        into_arg!($param: |x: i32| int(x), |x: i64| int(x), |x: usize| int(x));
    )+};
}

macro_rules! numbers_into {
    ($($param:ty),+) => {$(
        integers_into!($param);
        into_arg!($param: |x: f32| float(x), |x: f64| float(x));
    )+};
}

integers_into!(i64, Ints);
numbers_into!(f64, Floats, Scalar, Operand);

into_arg!(bool: |x: bool| Value::Scalar(x.into()));
into_arg!(Scalar: |x: bool| Value::Scalar(x.into()), |x: Scalar| Value::Scalar(x));
into_arg!(String: |x: &str| Value::Word(Cow::Owned(x.to_owned())), |x: String| Value::Word(Cow::Owned(x)));
into_arg!(Generator: |x: &Generator| Value::Generator(x.clone()));
into_arg!(Tensor: |x: &Tensor| Value::Tensor(x.clone()), |x: Tensor| Value::Tensor(x));

into_arg!(Operand:
    |x: bool| Value::Scalar(x.into()),
    |x: Scalar| Value::Scalar(x),
    |x: &Tensor| Value::Tensor(x.clone()),
    |x: Tensor| Value::Tensor(x),
    |x: TensorOrScalar<'_>| match x {
        TensorOrScalar::Tensor(tensor) => Value::Tensor(tensor.clone()),
        TensorOrScalar::Scalar(scalar) => Value::Scalar(scalar),
    },
);

into_arg!(Ints:
    [I: Integer, const N: usize] |x: [I; N]| ints(&x),
    [I: Integer, const N: usize] |x: &[I; N]| ints(x),
    [I: Integer] |x: &[I]| ints(x),
    [I: Integer] |x: Vec<I>| ints(&x),
    [I: Integer] |x: &Vec<I>| ints(x),
    |x: Dims| ints(&x),
    |x: &Dims| ints(x),
);

into_arg!(Floats:
    [const N: usize] |x: [f64; N]| Value::Floats(x.to_vec()),
    |x: &[f64]| Value::Floats(x.to_vec()),
    |x: Vec<f64>| Value::Floats(x),
);

into_arg!(Tensors:
    [const N: usize] |x: [&Tensor; N]| cloned(x),
    [const N: usize] |x: [Tensor; N]| Value::Tensors(x.into()),
    |x: &[&Tensor]| cloned(x.iter().copied()),
    |x: &[Tensor]| cloned(x),
    |x: Vec<&Tensor>| cloned(x),
    |x: Vec<Tensor>| Value::Tensors(x),
    |x: &Vec<Tensor>| cloned(x),
);

into_arg!(Indices: |x: &[Index]| Value::Indices(x.to_vec()), |x: Vec<Index>| Value::Indices(x));

impl<I: Into<Index>> IntoArg<Indices> for I {
    fn into_arg(self) -> Value {
        Value::Indices(vec![self.into()])
    }
}

macro_rules! tuples_into_indices {
    ($(($($part:ident $position:tt),+))+) => {$(
        impl<$($part: Into<Index>),+> IntoArg<Indices> for ($($part,)+) {
            fn into_arg(self) -> Value {
                Value::Indices(vec![$(self.$position.into()),+])
            }
        }
    )+};
}

tuples_into_indices! {
    (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}

into_arg!(@maybe bool: bool);
into_arg!(@maybe i64: i64);
into_arg!(@maybe f64: f64);
into_arg!(@maybe Scalar: Scalar);
into_arg!(@maybe Tensor: &Tensor);
into_arg!(@maybe Operand: TensorOrScalar<'_>);
into_arg!(@maybe Generator: &Generator);
into_arg!(@maybe Ints: &[i64]);
into_arg!(@maybe Floats: Vec<f64>);
