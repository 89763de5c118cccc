//! What every reduction does with its `dim` and `keepdim` arguments.

use crate::{kernel::Fold, ops::prelude::*};

/// The dimensions of a shape that a reduction folds.
pub(in crate::ops) struct Reduced {
    /// The input's shape.
    pub shape: Dims,
    pub dims: Dims,
    pub keepdim: bool,
}

impl Reduced {
    /// No list, or an empty one, stands for all dimensions.
    pub fn new(shape: &Dims, dims: Option<&[i64]>, keepdim: bool) -> Result<Self> {
        let dims = match dims {
            None | Some([]) => (0..shape.len()).collect(),
            Some(dims) => wrap_dims(dims, shape.len())?.iter().copied().filter(|&dim| dim < shape.len()).collect(),
        };
        Ok(Self { shape: shape.clone(), dims, keepdim })
    }

    /// A reduction of one dimension.
    pub fn along(shape: &Dims, dim: i64, keepdim: bool) -> Result<Self> {
        Self::new(shape, Some(&[dim]), keepdim)
    }

    /// The dimension of [`Reduced::along`].
    pub fn dim(&self) -> usize {
        self.dims.first().copied().unwrap_or(0)
    }

    /// How many values fold into each result.
    pub fn count(&self) -> usize {
        self.dims.iter().map(|&dim| self.shape[dim]).product()
    }

    /// Refuses to fold nothing, for a reduction that has no identity.
    pub fn nonempty(self) -> Result<Self> {
        ensure!(
            self.count() > 0,
            Index,
            "there are no values to choose from along {} of shape {}",
            self.dims,
            self.shape
        );
        Ok(self)
    }

    /// The input's shape, with 1 for each folded dimension.
    pub fn kept_shape(&self) -> Dims {
        self.shape.iter().enumerate().map(|(dim, &size)| if self.dims.contains(&dim) { 1 } else { size }).collect()
    }

    pub fn result_shape(&self) -> Dims {
        let stays = |(dim, _): &(usize, &usize)| self.keepdim || !self.dims.contains(dim);
        self.kept_shape().iter().enumerate().filter(stays).map(|(_, &size)| size).collect()
    }

    /// Runs the kernel, which accumulates in `dtype` and divides a float by `divisor`.
    pub fn fold(&self, fold: Fold, input: &Tensor, dtype: DType, divisor: f64) -> Result<Tensor> {
        let out = Window::empty(&self.kept_shape(), dtype, input.device())?;
        out.backend()?.reduce(fold, &input.window(), divisor, &out)?;
        Ok(Tensor::from_window(out.with_layout(Layout::contiguous(&self.result_shape())?)))
    }

    /// The differentiable sum, in the shape that broadcasts to the input's.
    pub fn kept_sum(&self, input: &Tensor) -> Result<Tensor> {
        input.sum_with(SumOptions::new().dim(&self.dims).keepdim(true))
    }

    /// A result or its gradient, in the shape that broadcasts to the input's.
    pub fn kept(&self, result: &Tensor) -> Result<Tensor> {
        result.reshape(self.kept_shape())
    }

    /// The inverse of [`Reduced::kept`].
    pub fn finish(&self, kept: &Tensor) -> Result<Tensor> {
        kept.reshape(self.result_shape())
    }

    /// A result or its gradient, repeated along the folded dimensions to the input's shape.
    pub fn spread(&self, result: &Tensor) -> Result<Tensor> {
        self.kept(result)?.expand(&self.shape)
    }
}

/// The dtype of a sum or a product: the one that was asked for, else `int64` for all integers.
pub(super) fn total_dtype(input: &Tensor, asked: Option<DType>) -> DType {
    asked.unwrap_or(if input.is_floating_point() { input.dtype() } else { DType::Int64 })
}
