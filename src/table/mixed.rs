//! The parameters whose lists hold more than numbers.

use super::{IntoArg, Ints, Kind, ParamType, Value};
use crate::{Scalar, tensor::Integer};

/// A parameter that takes what [`Ints`] does, or an array of `Option<usize>`, in which `None` keeps a size as it is.
pub enum Sizes {}

/// A parameter that takes a count of dimensions, or a tuple of two lists of them.
pub enum DimPairs {}

/// Which of [`Kind::SIZES`] and [`Kind::PAIR`] takes these items, if either does.
pub(super) fn kind_of(items: &[Value]) -> u16 {
    match items {
        [Value::Ints(_), Value::Ints(_)] => Kind::PAIR,
        _ if items.iter().all(|item| matches!(item, Value::None | Value::Scalar(Scalar::Int(_)))) => Kind::SIZES,
        _ => 0,
    }
}

impl ParamType for Sizes {
    const KIND: Kind = Ints::KIND.or(Kind::SIZES);
    type Seen<'a> = Vec<Option<i64>>;

    fn see(value: &Value) -> Vec<Option<i64>> {
        match value {
            Value::Mixed(items) => items.iter().map(<Option<i64>>::see).collect(),
            _ => Ints::see(value).iter().copied().map(Some).collect(),
        }
    }
}

impl<T: IntoArg<Ints>> IntoArg<Sizes> for T {
    fn into_arg(self) -> Value {
        IntoArg::<Ints>::into_arg(self)
    }
}

impl<const N: usize> IntoArg<Sizes> for [Option<usize>; N] {
    fn into_arg(self) -> Value {
        Value::Mixed(self.map(|size| size.map_or(Value::None, IntoArg::<i64>::into_arg)).into())
    }
}

/// [`DimPairs`] as a body sees it.
pub(crate) enum CountOrLists<'a> {
    Count(i64),
    Lists(&'a [i64], &'a [i64]),
}

impl ParamType for DimPairs {
    const KIND: Kind = Kind::of(Kind::INT | Kind::PAIR);
    type Seen<'a> = CountOrLists<'a>;

    fn see(value: &Value) -> CountOrLists<'_> {
        match value {
            Value::Mixed(lists) => CountOrLists::Lists(Ints::see(&lists[0]), Ints::see(&lists[1])),
            _ => CountOrLists::Count(i64::see(value)),
        }
    }
}

impl<I: Integer> IntoArg<DimPairs> for I {
    fn into_arg(self) -> Value {
        IntoArg::<i64>::into_arg(self.to_i64())
    }
}

impl<A: IntoArg<Ints>, B: IntoArg<Ints>> IntoArg<DimPairs> for (A, B) {
    fn into_arg(self) -> Value {
        Value::Mixed(vec![self.0.into_arg(), self.1.into_arg()])
    }
}
