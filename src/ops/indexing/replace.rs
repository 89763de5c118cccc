//! Copies of a tensor in which one view is replaced: what an in-place write becomes in a graph without any.

use crate::ops::prelude::*;

ops! {
    /// A copy in which `select(dim, index)` holds `src`.
    pub fn select_scatter(input: Tensor, src: Tensor, dim: i64, index: i64) -> Tensor
    write { replace(&input.select(dim, index)?, src) }

    /// A copy in which `start:end:step` along `dim` holds `src`.
    pub fn slice_scatter(
        input: Tensor, src: Tensor; dim: i64 = 0, start: Option<i64>, end: Option<i64>, step: i64 = 1
    ) -> Tensor
    write { replace(&input.slice(dim, start, end, step)?, src) }

    /// A copy in which `diagonal(offset, dim1, dim2)` holds `src`.
    pub fn diagonal_scatter(input: Tensor, src: Tensor; offset: i64 = 0, dim1: i64 = 0, dim2: i64 = 1) -> Tensor
    write { replace(&input.diagonal_with(DiagonalOptions::new().offset(offset).dim1(dim1).dim2(dim2))?, src) }

    /// A copy in which `as_strided(size, stride, storage_offset)` holds `src`.
    pub fn as_strided_scatter(
        input: Tensor, src: Tensor, size: Ints, stride: Ints; storage_offset: Option<i64>
    ) -> Tensor
    compute {
        let copy = copy_with_storage(input)?;
        let options = AsStridedOptions::new().storage_offset(storage_offset);
        replace(&copy.as_strided_with(size, stride, options)?, src).map(|()| copy)
    }
}

fn replace(part: &Tensor, src: &Tensor) -> Result<()> {
    let (wanted, offered) = (part.shape(), src.shape());
    ensure!(wanted == offered, Shape, "the source must have the shape {wanted} of what it replaces, not {offered}");
    part.copy_(src).map(drop)
}

/// The same window on a copy of the whole storage, or a plain copy if its elements share memory.
fn copy_with_storage(input: &Tensor) -> Result<Tensor> {
    let Window { storage, layout, dtype } = input.window();
    if layout.is_expanded() {
        return input.deep_clone();
    }
    let from = |offset: usize| AsStridedOptions::new().storage_offset(offset);
    let whole = input.as_strided_with(storage.bytes / dtype.itemsize(), 1, from(0))?.deep_clone()?;
    whole.as_strided_with(layout.shape, layout.strides, from(layout.offset))
}
