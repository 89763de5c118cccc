//! From ids to vectors.

use super::positions::{beside, take_slices};
use crate::{
    kernel::{Negatives, Packing},
    no_grad,
    ops::{prelude::*, quantized::dequantize},
};

ops! {
    /// The rows of `weight` at the ids in `input`. The row `padding_idx` gets no gradient. With `max_norm`, longer rows
    /// among those are first shortened in place. Gradients are dense whatever `sparse` is. A quantised weight gives
    /// `float32`.
    [at(Op::FUNCTIONAL)]
    pub fn embedding(
        input: Tensor, weight: Tensor; padding_idx: Option<i64>, max_norm: Option<f64>, norm_type: f64 = 2.0,
        scale_grad_by_freq: bool = false, sparse: bool = false
    ) -> Tensor
    compute {
        let _ = sparse;
        if let Some(packing) = Packing::of(&weight.window()) {
            ensure!(max_norm.is_none(), Value, "max_norm cannot shorten the rows of a quantised weight");
            let rows = Tensor::from_window(take_slices(weight, 0, &input.reshape(-1)?, Negatives::Refuse)?);
            return dequantize(&rows)?.view([&*input.shape(), &[packing.columns]].concat());
        }
        let &[rows, _] = &*weight.shape() else {
            bail!(Shape, "the weight must be a matrix, not of shape {}", weight.shape());
        };
        let padding = padding_idx.map(|row| wrap_index(row, rows, 0).map(|row| row as i64)).transpose()?;
        if let Some(max_norm) = max_norm {
            no_grad(|| shorten(weight, &input.reshape(-1)?, max_norm, norm_type))?;
        }
        input.embedded(weight, padding, scale_grad_by_freq)
    }

    /// `embedding`, with its arguments checked.
    pub(crate) fn embedded(input: Tensor, weight: Tensor, padding: Option<i64>, by_frequency: bool) -> Tensor
    compute {
        let _ = (padding, by_frequency);
        take_slices(weight, 0, input, Negatives::Refuse)
    }
    backward EmbeddingBackward0 {
        weight: |grad, input| {
            let ids = beside(&input, &grad)?.reshape(-1)?;
            let mut rows = grad.reshape([ids.numel(), weight.shape()[1]])?;
            if by_frequency {
                let counts = ids.new_zeros(weight.shape()[0])?.scatter_add_(0, &ids, ids.ones_like()?)?;
                rows = rows.div(counts.take(&ids)?.unsqueeze(1)?)?;
            }
            let total = weight.zeros()?.index_add_(0, ids, rows)?;
            padding.map(|row| total.select(0, row)?.zero_()).transpose()?;
            total
        },
    }

    /// Each class in `input` as a 1 among zeros, in a new last dimension that by default ends at the greatest class.
    [at(Op::FUNCTIONAL)]
    pub fn one_hot(input: Tensor; num_classes: i64 = -1) -> Tensor
    compute {
        ensure!(input.dtype() == DType::Int64, DType, "the classes must be int64, not {}", input.dtype());
        ensure!(num_classes > 0 || input.numel() > 0, Value, "an empty tensor needs a positive number of classes");
        let classes = match num_classes {
            -1 => input.amax()?.values_now::<i64>()?[0].max(0).saturating_add(1),
            given => given,
        };
        let mut shape = input.shape();
        shape.push(to_size(classes, "the number of classes")?);
        input.new_zeros(shape)?.scatter_value_(-1, input.unsqueeze(-1)?, 1)
    }
}

/// Scales the rows at `ids` down to `max_norm` where they are longer.
fn shorten(weight: &Tensor, ids: &Tensor, max_norm: f64, norm_type: f64) -> Result<Tensor> {
    let rows = weight.index_select(0, ids)?;
    let length = rows.vector_norm_with(VectorNormOptions::new().ord(norm_type).dim(1).keepdim(true))?;
    let length = Unpromoted(&length);
    let mut shortened = map!(Common, |rows, length, max_norm| float: {
        choose(gt(length, max_norm), rows * quotient(max_norm, length + 1e-7), rows)
    })?;
    weight.index_copy_(0, ids, shortened.evaluate()?)
}
