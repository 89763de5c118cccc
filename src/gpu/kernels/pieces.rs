//! Work on windows that are too large to bind is halved until they fit.

use super::reshaped;
use crate::{Result, gpu::binding::fits, tensor::Window};

/// A dimension at which to halve.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// Which of the windows reaches furthest along it.
    pub window: usize,
    pub dim: usize,
}

impl Cut {
    /// Where to halve `windows`, unless they fit as they are.
    pub fn needed(windows: &[&Window]) -> Result<Option<Self>> {
        if fits(windows)? {
            return Ok(None);
        }
        let reaches = windows.iter().enumerate().flat_map(|(number, window)| {
            window.layout.dims().enumerate().map(move |(dim, (size, stride))| {
                (size.saturating_sub(1) * stride * window.dtype.itemsize(), Self { window: number, dim })
            })
        });
        Ok(reaches.max_by_key(|&(bytes, _)| bytes).map(|(_, cut)| cut))
    }

    /// Half 0 or half 1 of `window`. One of size 1 there is shared by both halves.
    pub fn half(self, window: &Window, half: usize) -> Window {
        let size = window.shape()[self.dim];
        let (start, length) = if size == 1 { (0, 1) } else { [(0, size / 2), (size / 2, size - size / 2)][half] };
        reshaped(window, |layout| layout.narrowed(self.dim, start, length))
    }
}
