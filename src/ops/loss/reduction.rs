//! How a loss for each element becomes the result.

use crate::ops::prelude::*;

choice! {
    /// What a loss does with the losses of its elements.
    pub enum Reduction {
        /// It gives them all.
        None = "none",
        /// It gives their mean.
        Mean = "mean",
        /// It gives their sum.
        Sum = "sum",
    }
}

impl Reduction {
    /// PyTorch's older flags, which hold their positions in the signatures, and win if either is given.
    pub(super) fn or_flags(self, size_average: Option<bool>, reduce: Option<bool>) -> Self {
        match (size_average, reduce) {
            (None, None) => self,
            (_, Some(false)) => Self::None,
            (Some(false), _) => Self::Sum,
            _ => Self::Mean,
        }
    }

    /// Reduces `losses` in their own precision, and rounds the result to `dtype`. Integers add up in `int64`.
    pub(super) fn apply(self, losses: &Tensor, dtype: DType) -> Result<Tensor> {
        match self {
            Self::None => losses.to_dtype(dtype),
            Self::Mean => losses.mean()?.to_dtype(dtype),
            Self::Sum if !dtype.is_floating_point() => losses.sum(),
            Self::Sum => losses.sum()?.to_dtype(dtype),
        }
    }
}

/// `losses`, times `weight` if there is one.
pub(super) fn weighted(losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
    weight.map_or(Ok(losses.clone()), |weight| losses * weight)
}

pub(super) fn same_shape(input: &Tensor, other: &Tensor, what: &str) -> Result<()> {
    let (shape, other) = (input.shape(), other.shape());
    ensure!(shape == other, Shape, "the {what} must have the input's shape, {shape}, not {other}");
    Ok(())
}
