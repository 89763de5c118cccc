//! Sums and means.

use super::reduced::Reduced;
use crate::{kernel::Fold, ops::prelude::*};

ops! {
    /// The sum along `dim`, or of all elements. Integers add up in `int64`.
    [autocast(Autocast::Float32)]
    pub fn sum(input: Tensor; dim: Option<Ints>, keepdim: bool = false; dtype: Option<DType>) -> Tensor
    compute {
        let dtype = dtype.unwrap_or(if input.is_floating_point() { input.dtype() } else { DType::Int64 });
        Reduced::new(&input.shape(), dim, keepdim)?.fold(Fold::Sum, input, dtype, 1.0)
    }
    backward SumBackward0 { input: |grad| Reduced::new(input.shape(), dim, keepdim)?.spread(&grad) }

    /// Sums the dimensions along which `size` would broadcast to this tensor's shape.
    [at(Op::METHOD)]
    pub fn sum_to_size(input: Tensor, size: Ints) -> Tensor
    compute {
        let (shape, size) = (input.shape(), to_shape(size)?);
        let strides = Layout::contiguous(&size)?.broadcast_to(&shape)?.strides;
        let dims: Dims = (0..shape.len()).filter(|&dim| strides[dim] == 0).collect();
        if dims.is_empty() { Ok(input.clone()) } else { input.sum_with(SumOptions::new().dim(dims))?.view(size) }
    }
}
