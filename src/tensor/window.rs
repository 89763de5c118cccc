//! A tensor without identity or history: what kernels read and write.

use std::sync::{Arc, atomic::AtomicU32};

use super::{DType, Device, Dims, Layout};
use crate::{Result, cpu, kernel};

/// A block of one device's memory. Dropping it returns the block to that device's cache.
pub(crate) enum Buffer {
    Cpu(cpu::Buffer),
    #[cfg(feature = "gpu")]
    Gpu(crate::gpu::Memory),
}

/// The memory that a tensor and all its views share.
pub(crate) struct Storage {
    pub buffer: Buffer,
    /// The bytes that were asked for; the buffer may be larger.
    pub bytes: usize,
    /// Counts in-place writes, so that autograd can tell that a saved value has changed.
    pub version: AtomicU32,
}

/// A typed, strided window on a storage. Every element of `layout` lies inside the storage.
#[derive(Clone)]
pub(crate) struct Window {
    pub storage: Arc<Storage>,
    pub layout: Layout,
    pub dtype: DType,
}

impl Window {
    /// A new row-major window, whose elements hold anything until they are written.
    pub fn empty(shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        Self::allocate(Layout::contiguous(shape)?, dtype, device)
    }

    /// Like [`Window::empty`], on a storage just large enough for `layout`.
    pub fn allocate(layout: Layout, dtype: DType, device: Device) -> Result<Self> {
        ensure!(
            dtype != DType::Float64 || device == Device::Cpu,
            Unsupported,
            "the GPU has no float64; convert to float32 first"
        );
        let Some(bytes) = (layout.offset + layout.span()).checked_mul(dtype.itemsize()) else {
            bail!(OutOfMemory, "a {dtype} tensor of shape {} is larger than the address space", layout.shape);
        };
        Ok(Self::new(kernel::backend(device)?.allocate(bytes)?, bytes, layout, dtype))
    }

    /// The first window on `bytes` of a buffer.
    #[inline]
    pub fn new(buffer: Buffer, bytes: usize, layout: Layout, dtype: DType) -> Self {
        Self { storage: Arc::new(Storage { buffer, bytes, version: AtomicU32::new(0) }), layout, dtype }
    }

    /// A new row-major window that holds `bytes`.
    pub fn from_bytes(bytes: &[u8], shape: &[usize], dtype: DType, device: Device) -> Result<Self> {
        let window = Self::empty(shape, dtype, device)?;
        let needed = window.storage.bytes;
        ensure!(bytes.len() == needed, Shape, "{dtype} of shape {shape:?} takes {needed} bytes, not {}", bytes.len());
        window.backend()?.write(&window.storage, 0, bytes)?;
        Ok(window)
    }

    pub fn device(&self) -> Device {
        match self.storage.buffer {
            Buffer::Cpu(_) => Device::Cpu,
            #[cfg(feature = "gpu")]
            Buffer::Gpu(_) => Device::Gpu,
        }
    }

    pub fn backend(&self) -> Result<&'static dyn kernel::Backend> {
        kernel::backend(self.device())
    }

    pub fn shape(&self) -> &Dims {
        &self.layout.shape
    }

    pub fn shares_storage(&self, other: &Window) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Another window on the same storage. The caller keeps `layout` inside it.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { storage: self.storage.clone(), layout, dtype: self.dtype }
    }

    /// A row-major copy as `dtype`.
    pub fn copied(&self, dtype: DType) -> Result<Self> {
        let copy = Self::empty(self.shape(), dtype, self.device())?;
        self.backend()?.copy(self, &copy)?;
        Ok(copy)
    }

    /// Row-major and of `dtype`: itself where it already is, else a copy.
    pub fn packed(&self, dtype: DType) -> Result<Self> {
        if self.dtype == dtype && self.layout.is_contiguous() { Ok(self.clone()) } else { self.copied(dtype) }
    }
}
