//! The order in which a new tensor's dimensions lie in memory.

use crate::{Result, tensor::Layout};

choice! {
    /// The order in which a new tensor's dimensions lie in memory. It changes strides, and never values.
    pub enum MemoryFormat {
        /// The order that they have in the input.
        Preserve = "preserve_format",
        /// Row-major.
        Contiguous = "contiguous_format",
        /// `[n, c, h, w]` with `c` fastest.
        ChannelsLast = "channels_last",
        /// `[n, c, d, h, w]` with `c` fastest.
        ChannelsLast3d = "channels_last_3d",
    }
}

/// The layout of a new tensor with the shape of `model`. Without a format, its order is kept.
pub(super) fn layout_like(model: &Layout, format: Option<MemoryFormat>) -> Result<Layout> {
    let shape = &model.shape;
    let rank = match format {
        None | Some(MemoryFormat::Preserve) => return model.compacted(),
        Some(MemoryFormat::Contiguous) => return Layout::contiguous(shape),
        Some(MemoryFormat::ChannelsLast) => 4,
        Some(MemoryFormat::ChannelsLast3d) => 5,
    };
    ensure!(shape.len() == rank, Shape, "this memory format is for {rank} dimensions, not for shape {shape}");
    Layout::dense(shape, [1].into_iter().chain((2..rank).rev()).chain([0]))
}
