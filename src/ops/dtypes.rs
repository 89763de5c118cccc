//! The dtypes that an op of several steps computes in, and gives its result in.

use super::checks::check_float;
use crate::{DType, Result, Tensor, tensor::Promotion};

/// The values as the float type that arithmetic is done in, so that an op of many steps rounds only once.
pub(crate) fn widened(input: &Tensor) -> Result<Tensor> {
    input.to_dtype(input.dtype().or_float().widened())
}

/// The dtype that `tensors` promote to.
pub(crate) fn common_dtype(tensors: &[&Tensor]) -> DType {
    let mut promotion = Promotion::default();
    tensors.iter().for_each(|tensor| promotion.tensor(tensor.dtype(), tensor.dim()));
    promotion.result()
}

/// [`common_dtype`], for an op that takes only floats.
pub(crate) fn common_float(tensors: &[&Tensor]) -> Result<DType> {
    let dtype = common_dtype(tensors);
    check_float(dtype)?;
    Ok(dtype)
}
