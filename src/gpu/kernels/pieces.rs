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

    /// Like [`Cut::needed`], but at the slowest of the first `dims` dimensions, so that contiguous windows stay so.
    pub fn leading(windows: &[&Window], dims: usize) -> Result<Option<Self>> {
        let dim = windows[0].shape()[..dims].iter().position(|&size| size > 1);
        Ok(if fits(windows)? { None } else { dim.map(|dim| Self { window: 0, dim }) })
    }

    /// At the longest dimension of `window`, which is window `number`.
    pub fn longest(number: usize, window: &Window) -> Self {
        Self { window: number, dim: (0..window.layout.rank()).max_by_key(|&dim| window.shape()[dim]).unwrap_or(0) }
    }

    /// Half 0 or half 1 of `window`. One of size 1 there is shared by both halves.
    pub fn half(self, window: &Window, half: usize) -> Window {
        let size = window.shape()[self.dim];
        let (start, length) = if size == 1 { (0, 1) } else { [(0, size / 2), (size / 2, size - size / 2)][half] };
        reshaped(window, |layout| layout.narrowed(self.dim, start, length))
    }
}

/// Calls `body` with as much of `windows` at a time as can be bound. Their first `dims` dimensions are a batch of
/// separate problems, and if a single one does not fit, it is the launch that says so.
pub(super) fn in_batches(windows: &[&Window], dims: usize, body: &dyn Fn(&[&Window]) -> Result<()>) -> Result<()> {
    let Some(cut) = Cut::leading(windows, dims)? else { return body(windows) };
    (0..2).try_for_each(|half| {
        let halves: Vec<_> = windows.iter().map(|window| cut.half(window, half)).collect();
        in_batches(&halves.iter().collect::<Vec<_>>(), dims, body)
    })
}
