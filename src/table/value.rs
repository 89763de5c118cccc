//! Arguments and results with their types erased, which is how every layer sees them.

use std::{borrow::Cow, fmt, slice};

use smallvec::SmallVec;

use crate::{Generator, Index, Scalar, Tensor, tensor::Window};

/// One argument or result of an op.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Scalar(Scalar),
    Ints(SmallVec<[i64; 4]>),
    Floats(Vec<f64>),
    /// A list that holds nulls or lists.
    Mixed(Vec<Value>),
    /// A dtype, a device, one of an op's choices, or free text.
    Word(Cow<'static, str>),
    Tensor(Tensor),
    /// A list, or the several results of one op.
    Tensors(Vec<Tensor>),
    Indices(Vec<Index>),
    Generator(Generator),
}

impl Value {
    /// The tensors that it holds and that gradients could flow to.
    pub(crate) fn tensors(&self) -> &[Tensor] {
        match self {
            Self::Tensor(tensor) => slice::from_ref(tensor),
            Self::Tensors(tensors) => tensors,
            _ => &[],
        }
    }

    pub(crate) fn tensors_mut(&mut self) -> &mut [Tensor] {
        match self {
            Self::Tensor(tensor) => slice::from_mut(tensor),
            Self::Tensors(tensors) => tensors,
            _ => &mut [],
        }
    }
}

/// As an error message names it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("null"),
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Ints(ints) => write!(f, "{:?}", &**ints),
            Self::Floats(floats) => write!(f, "{floats:?}"),
            Self::Mixed(_) => f.write_str("a list that holds nulls or lists"),
            Self::Word(word) => write!(f, "\"{word}\""),
            Self::Tensor(tensor) => write!(f, "a {} tensor of shape {}", tensor.dtype(), tensor.shape()),
            Self::Tensors(tensors) => write!(f, "a list of {} tensors", tensors.len()),
            Self::Indices(indices) => write!(f, "a list of {} indices", indices.len()),
            Self::Generator(_) => f.write_str("a generator"),
        }
    }
}

/// What the body of a row may give back.
pub(crate) trait Returned {
    fn into_value(self) -> Value;
}

impl Returned for Value {
    fn into_value(self) -> Value {
        self
    }
}

impl Returned for Tensor {
    fn into_value(self) -> Value {
        Value::Tensor(self)
    }
}

impl Returned for Window {
    fn into_value(self) -> Value {
        Value::Tensor(Tensor::from_window(self))
    }
}

impl Returned for Vec<Tensor> {
    fn into_value(self) -> Value {
        Value::Tensors(self)
    }
}

impl<A: Returned, B: Returned> Returned for (A, B) {
    fn into_value(self) -> Value {
        Value::Tensors(vec![Output::from_value(self.0.into_value()), Output::from_value(self.1.into_value())])
    }
}

impl Returned for (Tensor, Option<Tensor>) {
    fn into_value(self) -> Value {
        Value::Tensors([self.0].into_iter().chain(self.1).collect())
    }
}

/// What the Rust method of a row gives back.
pub(crate) trait Output {
    fn from_value(value: Value) -> Self;
}

impl Output for Tensor {
    fn from_value(value: Value) -> Self {
        let Value::Tensor(tensor) = value else { mismatch() };
        tensor
    }
}

impl Output for Vec<Tensor> {
    fn from_value(value: Value) -> Self {
        // A list of one may come bare, as from `unique`.
        if let Value::Tensors(tensors) = value { tensors } else { vec![Tensor::from_value(value)] }
    }
}

impl Output for (Tensor, Tensor) {
    fn from_value(value: Value) -> Self {
        let Ok([first, second]) = <[Tensor; 2]>::try_from(Vec::from_value(value)) else { mismatch() };
        (first, second)
    }
}

impl Output for (Tensor, Option<Tensor>) {
    fn from_value(value: Value) -> Self {
        let mut tensors = Vec::from_value(value).into_iter();
        (tensors.next().unwrap_or_else(|| mismatch()), tensors.next())
    }
}

impl Output for (Tensor, Tensor, Tensor) {
    fn from_value(value: Value) -> Self {
        <[Tensor; 3]>::try_from(Vec::from_value(value)).unwrap_or_else(|_| mismatch()).into()
    }
}

/// Arguments reach a row through its typed method or through `bind`, which has checked their kinds.
#[cold]
pub(crate) fn mismatch() -> ! {
    unreachable!("a value does not have the type that its row declares")
}
