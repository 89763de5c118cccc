//! From ids to vectors.

use super::positions::take_slices;
use crate::{kernel::Negatives, ops::prelude::*};

ops! {
    /// The rows of `weight` at the ids in `input`. The row `padding_idx` gets no gradient.
    [at(Op::FUNCTIONAL)]
    pub fn embedding(input: Tensor, weight: Tensor; padding_idx: Option<i64>) -> Tensor
    compute {
        ensure!(weight.dim() == 2, Shape, "the weight must be a matrix, not of shape {}", weight.shape());
        padding_idx.map(|row| wrap_index(row, weight.shape()[0], 0)).transpose()?;
        take_slices(weight, 0, input, Negatives::Refuse)
    }
    backward EmbeddingBackward0 {
        weight: |grad, input| {
            let rows = grad.reshape([input.numel(), weight.shape()[1]])?;
            let total = weight.zeros()?.index_add_(0, input.reshape(-1)?, rows)?;
            padding_idx.map(|row| total.select(0, row)?.zero_()).transpose()?;
            total
        },
    }
}
