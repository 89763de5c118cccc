//! What may be written while it is also read.

use crate::{Result, tensor::Window};

/// Refuses to write several values to one place.
pub(super) fn check_target(target: &Window) -> Result<()> {
    ensure!(
        !target.layout.is_expanded() || target.layout.numel() == 0,
        Value,
        "cannot write to a tensor of shape {} and strides {}, whose elements share memory; clone it first",
        target.shape(),
        target.layout.strides
    );
    Ok(())
}

/// A copy of `source`, if writing `target` could change it.
///
/// PyTorch refuses a partial overlap where both are dense, and leaves the result undefined elsewhere. This refuses the
/// same cases, and in the others acts as if all reads came first.
pub(super) fn copy_if_in_the_way(source: &Window, target: &Window) -> Result<Option<Window>> {
    if !source.shares_storage(target) {
        return Ok(None);
    }
    // In bytes, since `view(dtype)` lets windows on one storage count in different units.
    let [read, written] = [source, target].map(|Window { layout, dtype, .. }| {
        layout.offset * dtype.itemsize()..(layout.offset + layout.span()) * dtype.itemsize()
    });
    if read.is_empty() || written.is_empty() || read.end <= written.start || written.end <= read.start {
        return Ok(None);
    }
    let coincide = read == written && source.layout.strides == target.layout.strides;
    ensure!(
        coincide || !source.layout.is_dense() || !target.layout.is_dense(),
        Value,
        "an input shares some of its memory with the tensor that is written; clone it first"
    );
    source.copied(source.dtype).map(Some)
}
