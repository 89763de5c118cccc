//! Brings a file's elements to a device, a chunk at a time.

use std::borrow::Cow;

use super::source::Stream;
use crate::{
    DType, Device, Dims, Result, Tensor,
    tensor::{Layout, Window},
};

/// The most of a file's elements that is in transit at once.
pub(crate) const CHUNK_BYTES: u64 = 1 << 20;

/// How a file spells the elements of a dtype.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Encoding {
    pub dtype: DType,
    /// The bytes of one element: half the dtype's for `uint16` and `uint32`, which load as the next wider integer.
    width: usize,
    big_endian: bool,
}

impl Encoding {
    pub fn of(dtype: DType) -> Self {
        Self { dtype, width: dtype.itemsize(), big_endian: false }
    }

    /// From PyTorch's name for a dtype.
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "uint16" => Self { width: 2, ..Self::of(DType::Int32) },
            "uint32" => Self { width: 4, ..Self::of(DType::Int64) },
            _ => Self::of(
                name.parse()
                    .map_err(|_| error!(Unsupported, "it holds {name:.100}, which is no dtype of cresset's"))?,
            ),
        })
    }

    pub fn big_endian(self, big_endian: bool) -> Self {
        Self { big_endian, ..self }
    }

    pub fn width(self) -> u64 {
        self.width as u64
    }

    /// The bytes that a file needs for `shape`.
    pub fn size_of(self, shape: &[usize]) -> Result<u64> {
        let size = shape.iter().try_fold(self.width(), |bytes, &size| bytes.checked_mul(size as u64));
        size.ok_or_else(|| error!(Format, "the size of shape {shape:?} overflows"))
    }

    /// Stores the whole elements in `chunk`, which starts `position` bytes into those of a fresh row-major `window`.
    pub fn store(self, chunk: &[u8], position: u64, window: &Window) -> Result<()> {
        let offset = (position / self.width()) as usize * self.dtype.itemsize();
        window.backend()?.write(&window.storage, offset, &self.decoded(chunk))
    }

    fn decoded(self, chunk: &[u8]) -> Cow<'_, [u8]> {
        if self.dtype == DType::Bool {
            return chunk.iter().map(|&byte| u8::from(byte != 0)).collect();
        }
        if self == Self::of(self.dtype) {
            return chunk.into();
        }
        let mut decoded = vec![0; chunk.len() / self.width * self.dtype.itemsize()];
        for (to, from) in decoded.chunks_mut(self.dtype.itemsize()).zip(chunk.chunks(self.width)) {
            to[..self.width].copy_from_slice(from);
            if self.big_endian {
                to[..self.width].reverse();
            }
        }
        decoded.into()
    }

    /// Reads a row-major window.
    pub fn read(self, stream: &mut Stream, shape: &[usize], device: Device) -> Result<Window> {
        let size = self.size_of(shape)?;
        stream.require(size)?;
        let window = Window::empty(shape, self.dtype, device)?;
        let mut buffer = vec![0; size.min(CHUNK_BYTES) as usize];
        for position in (0..size).step_by(CHUNK_BYTES as usize) {
            let chunk = &mut buffer[..(size - position).min(CHUNK_BYTES) as usize];
            stream.fill(chunk)?;
            self.store(chunk, position, &window)?;
        }
        Ok(window)
    }
}

/// A size, a stride or an offset that a file gives.
pub(crate) fn file_size(value: i64) -> Result<usize> {
    isize::try_from(value)
        .ok()
        .and_then(|size| size.try_into().ok())
        .ok_or_else(|| error!(Format, "{value} is not a size"))
}

/// Refuses a shape that no tensor can have.
pub(super) fn check_shape(shape: &[usize]) -> Result<()> {
    Layout::check_shape(shape).map_err(|error| error!(Format, "{}", error.message()))
}

/// The tensor that a file describes as a window on the elements in `storage`.
pub(crate) fn window_on(storage: &Window, shape: Dims, strides: Dims, offset: usize) -> Result<Tensor> {
    let (count, layout) = (storage.layout.numel(), Layout { shape, strides, offset });
    check_shape(&layout.shape)?;
    ensure!(
        layout.shape.len() == layout.strides.len() && layout.fits_in(count),
        Format,
        "a tensor of shape {}, strides {:.200} and offset {offset} does not fit its storage of {count} elements",
        layout.shape,
        layout.strides.to_string()
    );
    // Nothing bounds the strides and offset of a tensor without elements, and views of it compute with them.
    let layout = if layout.numel() == 0 { Layout::contiguous(&layout.shape)? } else { layout };
    Ok(Tensor::from_window(storage.with_layout(layout)))
}
