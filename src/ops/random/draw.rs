//! What every random op starts from: the kernel's few distributions, and the tensor that they are to fill.

use crate::{kernel::Distribution, ops::prelude::*};

/// A tensor that is yet to be drawn.
pub(super) struct Draw<'a> {
    pub shape: Dims,
    pub dtype: DType,
    pub device: Device,
    pub generator: Option<&'a Generator>,
}

impl<'a> Draw<'a> {
    /// For an op that is given a size.
    pub fn sized(size: &[i64], dtype: DType, device: Option<Device>, generator: Option<&'a Generator>) -> Result<Self> {
        Ok(Self { shape: to_shape(size)?, dtype, device: device.unwrap_or_default(), generator })
    }

    /// With the shape, dtype and device of `model`.
    pub fn like(model: &Tensor, generator: Option<&'a Generator>) -> Self {
        Self { shape: model.shape(), dtype: model.dtype(), device: model.device(), generator }
    }

    /// With another dtype or device, where one is given.
    pub fn or_else(self, dtype: Option<DType>, device: Option<Device>) -> Self {
        Self { dtype: dtype.unwrap_or(self.dtype), device: device.unwrap_or(self.device), ..self }
    }

    /// The next values of the generator's stream, in the dtype that the kernel has for them: `int64` for bits, and
    /// otherwise `float32`, unless `float64` is wanted.
    pub fn raw(&self, distribution: Distribution) -> Result<Tensor> {
        let dtype = if distribution == Distribution::Bits { DType::Int64 } else { self.dtype.or_float().widened() };
        let out = Window::empty(&self.shape, dtype, self.device)?;
        let stream = self.generator.unwrap_or(Generator::global()).advance(out.layout.numel());
        out.backend()?.random(distribution, stream, &out)?;
        Ok(Tensor::from_window(out))
    }

    /// Exponential values with a mean of 1, in the dtype of [`Draw::raw`]. None is 0, so they can be divided by.
    pub fn raw_exponential(&self) -> Result<Tensor> {
        let uniform = self.raw(Distribution::Uniform)?;
        let least = if uniform.dtype() == DType::Float64 { f64::EPSILON } else { f32::EPSILON.into() } / 4.0;
        map!(Common, |uniform, least| float: -log1p(-max(uniform, least)))?.evaluate()
    }

    /// `offset + scale * raw`, in the floating-point dtype that is wanted.
    pub fn stretched(&self, raw: Tensor, offset: f64, scale: f64) -> Result<Tensor> {
        ensure!(self.dtype.is_floating_point(), DType, "it draws floating-point numbers, not {}", self.dtype);
        if (offset, scale) == (0.0, 1.0) {
            return raw.to_dtype(self.dtype);
        }
        map!(Common, |raw, offset, scale| float: offset + scale * raw)?.evaluate_as(self.dtype)
    }
}
