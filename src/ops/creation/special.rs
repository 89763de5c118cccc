//! Tensors of a fixed form.

use super::filled::{filled, leaf};
use crate::ops::{copy::fill, prelude::*};

ops! {
    /// An `n` by `m` matrix, square by default, with ones on the diagonal and zeros elsewhere.
    pub fn eye(
        n: i64; m: Option<i64>; dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute {
        let layout = Layout::contiguous(&to_shape(&[n, m.unwrap_or(n)])?)?;
        let dtype = dtype.unwrap_or(DType::Float32);
        let out = filled(layout, Some(Scalar::Int(0)), dtype, device.unwrap_or_default(), false)?;
        fill(&out.diagonal()?.window(), Scalar::Int(1))?;
        leaf(out, requires_grad)
    }

    /// A 0-d tensor that holds `s`, as `float32` by default.
    pub fn scalar_tensor(
        s: Scalar;; dtype: Option<DType>, device: Option<Device>, requires_grad: bool = false
    ) -> Tensor
    compute {
        let dtype = dtype.unwrap_or(DType::Float32);
        filled(Layout::contiguous(&[])?, Some(s), dtype, device.unwrap_or_default(), requires_grad)
    }
}
