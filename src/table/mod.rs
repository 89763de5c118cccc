//! The op table's machinery: what a row is, how one is declared, and how arguments reach it.
//! The rows themselves are in `ops`.

#[macro_use]
mod into_arg;
#[macro_use]
mod kind;
#[macro_use]
mod declare;
#[cfg(any(test, feature = "__js"))]
mod bind;
mod mixed;
mod row;
mod value;

#[cfg(any(test, feature = "__js"))]
pub(crate) use bind::bind;
pub use into_arg::IntoArg;
pub use kind::{Flag, Floats, Indices, Ints, Operand, Tensors};
pub(crate) use kind::{Kind, ParamType, Plain, TensorOrScalar, word_position};
pub(crate) use mixed::CountOrLists;
pub use mixed::{DimPairs, Sizes};
pub(crate) use row::*;
pub(crate) use value::{Output, Returned, Value, mismatch};

/// One argument for each parameter of a row, in order.
pub(crate) type Args = smallvec::SmallVec<[Value; 4]>;
