//! Ops that cut a tensor into several views.

use crate::ops::prelude::*;

/// More views than this are a mistake, and would take all memory. Only an empty or expanded tensor can ask for them.
const MAX_PIECES: usize = 1 << 24;

ops! {
    /// Pieces of `split_size` along `dim`; the last may be smaller.
    pub fn split(input: Tensor, split_size: i64; dim: i64 = 0) -> [Tensor]
    views {
        let layout = input.layout();
        let (dim, step) = (existing_dim(dim, layout.rank())?, to_size(split_size, "the size of a piece")?);
        let size = layout.shape[dim];
        ensure!(step > 0 || size == 0, Value, "a dimension of size {size} cannot be cut into pieces of size 0");
        let count = piece_count(size.div_ceil(step.max(1)).max(1))?;
        Ok((0..count).map(|at| layout.clone().narrowed(dim, at * step, step.min(size - at * step))).collect())
    }
    backward SplitBackward0 { input: |grads: Vec<Tensor>| Tensor::cat_with(grads, CatOptions::new().dim(dim)) }

    /// Pieces of the given sizes along `dim`.
    [named("split")]
    pub fn split_sections(input: Tensor, split_size: Ints; dim: i64 = 0) -> [Tensor]
    compute { input.split_with_sizes_with(split_size, SplitWithSizesOptions::new().dim(dim)) }

    /// Pieces of the given sizes along `dim`.
    pub fn split_with_sizes(input: Tensor, split_sizes: Ints; dim: i64 = 0) -> [Tensor]
    views {
        let layout = input.layout();
        let (dim, sizes) = (existing_dim(dim, layout.rank())?, to_shape(split_sizes)?);
        let total = sizes.iter().try_fold(0usize, |total, &size| total.checked_add(size));
        ensure!(total == Some(layout.shape[dim]), Shape, "{sizes} do not add up to the size of dimension {dim} of {}", layout.shape);
        let mut end = 0;
        Ok(sizes.iter().map(|&size| {
            end += size;
            layout.clone().narrowed(dim, end - size, size)
        }).collect())
    }
    backward SplitWithSizesBackward0 { input: |grads: Vec<Tensor>| Tensor::cat_with(grads, CatOptions::new().dim(dim)) }

    /// At most `chunks` pieces along `dim`, of equal size but for the last.
    pub fn chunk(input: Tensor, chunks: i64; dim: i64 = 0) -> [Tensor]
    compute {
        ensure!(chunks > 0, Value, "the number of chunks must be positive, not {chunks}");
        let (size, chunks) = (input.shape()[existing_dim(dim, input.dim())?], to_size(chunks, "the number of chunks")?);
        match size {
            0 => input.split_with_sizes_with(vec![0; piece_count(chunks)?], SplitWithSizesOptions::new().dim(dim)),
            _ => input.split_with(size.div_ceil(chunks), SplitOptions::new().dim(dim)),
        }
    }

    /// Every slice along `dim`, without that dimension.
    pub fn unbind(input: Tensor; dim: i64 = 0) -> [Tensor]
    views {
        let layout = input.layout();
        let dim = existing_dim(dim, layout.rank())?;
        Ok((0..piece_count(layout.shape[dim])?).map(|index| layout.clone().selected(dim, index)).collect())
    }
    backward UnbindBackward0 { input: |grads: Vec<Tensor>| Tensor::stack_with(grads, StackOptions::new().dim(dim)) }
}

fn piece_count(count: usize) -> Result<usize> {
    ensure!(count <= MAX_PIECES, Value, "{count} pieces are more than the limit of {MAX_PIECES}");
    Ok(count)
}
