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

    /// The input's shape, with 1 for each folded dimension.
    pub fn kept_shape(&self) -> Dims {
        self.shape.iter().enumerate().map(|(dim, &size)| if self.dims.contains(&dim) { 1 } else { size }).collect()
    }

    pub fn result_shape(&self) -> Dims {
        let stays = |(dim, _): &(usize, &usize)| self.keepdim || !self.dims.contains(dim);
        self.kept_shape().iter().enumerate().filter(stays).map(|(_, &size)| size).collect()
    }

    /// Runs the kernel, which accumulates in `dtype` and divides a float by `divisor`.
    pub fn fold(&self, fold: Fold, input: &Tensor, dtype: DType, divisor: f64) -> Result<Window> {
        let out = Window::empty(&self.kept_shape(), dtype, input.device())?;
        out.backend()?.reduce(fold, &input.window(), divisor, &out)?;
        Ok(out.with_layout(Layout::contiguous(&self.result_shape())?))
    }

    /// A result or its gradient, repeated along the folded dimensions to the input's shape.
    pub fn spread(&self, result: &Tensor) -> Result<Tensor> {
        result.reshape(self.kept_shape())?.expand(&self.shape)
    }
}
