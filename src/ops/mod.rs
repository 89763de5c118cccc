//! The op table, one folder or file for each family. `docs/adding-an-op.md` explains a row.

mod activation;
mod aten;
mod attention;
mod checks;
mod copy;
mod creation;
mod dtypes;
mod indexing;
mod linalg;
mod loss;
mod memory_format;
mod normalization;
mod order;
mod pointwise;
mod random;
mod recurrent;
mod reduction;
mod shape;
mod spatial;
mod view;

pub(crate) use linalg::quantized;
pub use memory_format::MemoryFormat;

rows_of! {
    activation,
    attention,
    copy,
    creation,
    indexing,
    linalg,
    loss,
    normalization,
    order,
    pointwise,
    random,
    recurrent,
    reduction,
    shape,
    spatial,
    view,
}

/// Every row but the [`aten_rows`].
pub(crate) fn table() -> impl Iterator<Item = &'static crate::table::Op> {
    static TABLE: std::sync::LazyLock<Vec<&crate::table::Op>> = std::sync::LazyLock::new(|| {
        let mut rows = Vec::new();
        list_rows(&mut rows);
        rows
    });
    TABLE.iter().copied()
}

/// The rows that only exported programs call.
pub(crate) fn aten_rows() -> impl Iterator<Item = &'static crate::table::Op> {
    let mut rows = Vec::new();
    aten::list_rows(&mut rows);
    rows.into_iter()
}

/// What rows are written with.
#[allow(unused_imports, reason = "the same for every family")]
mod prelude {
    pub(crate) use super::{checks::*, dtypes::*};
    pub(crate) use crate::{
        DType, Device, Dims, Generator, Index, Result, Scalar, Tensor,
        autograd::{Memo, Meta},
        dispatch::{Map, Unpromoted},
        options::*,
        table::{Autocast, Floats, Indices, Ints, Op, Operand, TensorOrScalar, Tensors},
        tensor::{Layout, Window, to_shape, to_size, wrap_dim, wrap_dims},
    };
}
