//! Moves values between Rust and tensors.

use bytemuck::NoUninit;
use half::{bf16, f16};

use super::{DType, Device, Scalar, Tensor, Window};
use crate::{Result, kernel::Readback, sync::MaybeSend};

/// A Rust type that is the element of a dtype. The trait is sealed.
pub trait Element: sealed::Bytes + Copy + Send + Sync + 'static {
    /// The dtype whose elements it is.
    const DTYPE: DType;
}

mod sealed {
    pub trait Bytes: super::NoUninit {
        fn from_bytes(bytes: &[u8]) -> Vec<Self>;
    }
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),+) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Bytes for $type {
            fn from_bytes(bytes: &[u8]) -> Vec<Self> {
                bytemuck::pod_collect_to_vec(bytes)
            }
        }
    )+};
}

elements!(u8: UInt8, i8: Int8, i16: Int16, i32: Int32, i64: Int64);
elements!(f16: Float16, bf16: BFloat16, f32: Float32, f64: Float64);

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl sealed::Bytes for bool {
    fn from_bytes(bytes: &[u8]) -> Vec<Self> {
        bytes.iter().map(|&byte| byte != 0).collect()
    }
}

/// What a read returns: a future that borrows nothing, and sees the tensor as it was at the call.
pub trait Read<T>: Future<Output = Result<T>> + MaybeSend + 'static {}
impl<T, F: Future<Output = Result<T>> + MaybeSend + 'static> Read<T> for F {}

impl Tensor {
    /// A CPU tensor of the given shape that holds a copy of `values`, in row-major order.
    pub fn from_slice<T: Element>(values: &[T], shape: impl AsRef<[usize]>) -> Result<Tensor> {
        let (shape, count) = (shape.as_ref(), values.len());
        let fits = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size)) == Some(count);
        ensure!(fits, Shape, "from_slice: {count} values do not make the shape {shape:?}");
        Window::from_bytes(bytemuck::cast_slice(values), shape, T::DTYPE, Device::Cpu).map(Tensor::from_window)
    }

    /// A 0-d CPU tensor, which ops take beside tensors of any device.
    pub(crate) fn from_scalar(value: Scalar, dtype: DType) -> Result<Tensor> {
        let exact = match value {
            Scalar::Float(float) => Tensor::from_slice(&[float], []),
            _ => Tensor::from_slice(&[value.to_i64()], []),
        };
        exact?.window().packed(dtype).map(Tensor::from_window)
    }

    /// The elements in row-major order, converted to `T`.
    pub fn to_vec<T: Element>(&self) -> impl Read<Vec<T>> + use<T> {
        let window = self.window();
        // The GPU has no `float64`, so that conversion is left to the CPU.
        let on_device = if T::DTYPE == DType::Float64 { window.dtype } else { T::DTYPE };
        let (bytes, shape) = (window.read(on_device), window.layout.shape);
        async move {
            let bytes = bytes.await?;
            if on_device == T::DTYPE {
                return Ok(T::from_bytes(&bytes));
            }
            let arrived = Window::from_bytes(&bytes, &shape, on_device, Device::Cpu)?;
            Ok(T::from_bytes(&arrived.read(T::DTYPE).await?))
        }
    }

    /// The value of a tensor with one element, converted to `T`.
    pub fn item<T: Element>(&self) -> impl Read<T> + use<T> {
        let shape = self.shape();
        let values = (self.numel() == 1).then(|| self.to_vec::<T>());
        async move {
            let values = values.ok_or_else(|| error!(Shape, "item: a tensor of shape {shape} is not one number"))?;
            Ok(values.await?[0])
        }
    }

    /// The same values on the CPU, without history: gradients do not cross between devices.
    /// A tensor that is already there is not copied.
    pub fn cpu(&self) -> impl Read<Tensor> + use<> {
        let (detached, window) = (self.alias(self.window()), self.window());
        let bytes = (window.device() != Device::Cpu).then(|| window.read(window.dtype));
        async move {
            let Some(bytes) = bytes else { return Ok(detached) };
            Window::from_bytes(&bytes.await?, window.shape(), window.dtype, Device::Cpu).map(Tensor::from_window)
        }
    }

    /// The elements, for an op that needs them to know a shape. Only a browser's GPU cannot be waited for.
    pub(crate) fn values_now<T: Element>(&self) -> Result<Vec<T>> {
        #[cfg(not(target_family = "wasm"))]
        return self.to_vec_blocking();
        #[cfg(target_family = "wasm")]
        {
            if self.device() == Device::Cpu {
                return self.window().with_packed_bytes(T::DTYPE, T::from_bytes);
            }
            #[cfg(feature = "__js")]
            if let Some(values) = super::replay::arrived_values(self) {
                return Ok(values);
            }
            bail!(Device, "this needs the values of a GPU tensor, and a browser cannot wait for them")
        }
    }
}

#[cfg(not(target_family = "wasm"))]
impl Tensor {
    /// [`Tensor::to_vec`], waiting for the device.
    pub fn to_vec_blocking<T: Element>(&self) -> Result<Vec<T>> {
        pollster::block_on(self.to_vec())
    }

    /// [`Tensor::item`], waiting for the device.
    pub fn item_blocking<T: Element>(&self) -> Result<T> {
        pollster::block_on(self.item())
    }

    /// [`Tensor::cpu`], waiting for the device.
    pub fn cpu_blocking(&self) -> Result<Tensor> {
        pollster::block_on(self.cpu())
    }
}

impl Window {
    /// The elements as they are now, in row-major order, as `dtype`.
    pub fn read(&self, dtype: DType) -> Readback {
        match self.packed(dtype).and_then(|packed| Ok(packed.backend()?.read(&packed))) {
            Ok(readback) => readback,
            Err(error) => Box::pin(std::future::ready(Err(error))),
        }
    }

    /// Lends out the elements of a CPU window in row-major order, as `dtype`.
    pub fn with_packed_bytes<R>(&self, dtype: DType, look: impl FnOnce(&[u8]) -> R) -> Result<R> {
        let packed = self.packed(dtype)?;
        let length = packed.layout.numel() * dtype.itemsize();
        let start = if length == 0 { 0 } else { packed.layout.offset * dtype.itemsize() };
        match &packed.storage.buffer {
            super::Buffer::Cpu(buffer) => Ok(buffer.with_bytes(|bytes| look(&bytes[start..start + length]))),
            #[cfg(feature = "gpu")]
            super::Buffer::Gpu(_) => {
                bail!(Device, "the values of a GPU tensor must be awaited, as with `await x.cpu()`")
            }
        }
    }

    /// A row-major copy of a CPU window on `device`, as `dtype`.
    pub fn uploaded(&self, dtype: DType, device: Device) -> Result<Window> {
        let copy = Window::empty(self.shape(), dtype, device)?;
        self.with_packed_bytes(dtype, |bytes| copy.backend()?.write(&copy.storage, 0, bytes))??;
        Ok(copy)
    }

    /// The value of a CPU window with one element.
    pub fn scalar(&self) -> Result<Scalar> {
        Ok(match self.dtype {
            DType::Bool => self.with_packed_bytes(DType::Bool, |bytes| bytes[0] != 0)?.into(),
            dtype if dtype.is_floating_point() => {
                self.with_packed_bytes(DType::Float64, bytemuck::pod_read_unaligned::<f64>)?.into()
            }
            _ => self.with_packed_bytes(DType::Int64, bytemuck::pod_read_unaligned::<i64>)?.into(),
        })
    }
}
