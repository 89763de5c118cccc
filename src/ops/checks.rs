//! Checks that many rows make of their arguments.

use super::indexing::take_slices;
use crate::{
    DType, Device, Error, Result, Tensor,
    kernel::{FAILED_CHECK, Negatives},
};

/// The one device of `tensors`.
pub(crate) fn same_device<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<Device> {
    let mut devices = tensors.into_iter().map(Tensor::device);
    let first = devices.next().unwrap_or_default();
    match devices.find(|&device| device != first) {
        Some(other) => {
            bail!(Device, "the tensors must be on one device, but one is on the {first} and another on the {other}")
        }
        None => Ok(first),
    }
}

/// The one dtype of `tensors`, for an op that does not promote.
pub(crate) fn same_dtype<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<DType> {
    let mut dtypes = tensors.into_iter().map(Tensor::dtype);
    let first = dtypes.next().unwrap_or(DType::Float32);
    match dtypes.find(|&dtype| dtype != first) {
        Some(other) => bail!(DType, "the tensors must have one dtype, but one is {first} and another {other}"),
        None => Ok(first),
    }
}

/// The dtype of `input`, for an op that takes only floats.
pub(crate) fn float_dtype(input: &Tensor) -> Result<DType> {
    check_float(input.dtype()).map(|()| input.dtype())
}

pub(crate) fn check_float(dtype: DType) -> Result<()> {
    ensure!(dtype.is_floating_point(), DType, "it takes floating-point values, not {dtype}");
    Ok(())
}

pub(crate) fn check_not_bool(dtype: DType) -> Result<()> {
    ensure!(dtype != DType::Bool, DType, "it is not defined for bool");
    Ok(())
}

/// A position among `size`, which may be counted from the end.
pub(crate) fn wrap_index(index: i64, size: usize, dim: usize) -> Result<usize> {
    let count = size as i64;
    ensure!(
        (-count..count).contains(&index),
        Index,
        "index {index} is out of range for dimension {dim} of size {size}"
    );
    Ok(index.rem_euclid(count) as usize)
}

/// [`wrap_dim`](crate::tensor::wrap_dim), for an op that cannot treat a 0-d tensor as having one dimension.
pub(crate) fn existing_dim(dim: i64, rank: usize) -> Result<usize> {
    ensure!(rank > 0, Index, "a 0-d tensor has no dimension {dim}");
    crate::tensor::wrap_dim(dim, rank)
}

/// Fails unless a 0-d `bool` tensor is true. The GPU is not waited for: there, the next read fails.
pub(crate) fn require(condition: &Tensor, refusal: impl FnOnce() -> Error) -> Result<()> {
    if condition.device() == Device::Cpu {
        return if condition.values_now::<bool>()?[0] { Ok(()) } else { Err(refusal()) };
    }
    // A gather at this index makes the GPU note the fault.
    let (fault, condition) = (FAILED_CHECK, condition.long()?);
    let index = map!(Common, |condition, fault| int: choose(nonzero(condition), int(0), fault))?.evaluate()?;
    take_slices(&condition.view(1)?, 0, &index, Negatives::Refuse).map(drop)
}
