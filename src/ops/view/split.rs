//! Ops that cut a tensor into several views.

use std::iter::once;

use crate::{ops::prelude::*, tensor::room::ensure_room};

/// More views than this are a mistake, and would take all memory. Only an empty or expanded tensor can ask for them.
const MAX_PIECES: usize = 1 << 24;
/// An upper bound on the memory of one view, with its place in each list that it passes through.
const BYTES_PER_PIECE: usize = 96 * size_of::<usize>();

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
        let shape = &layout.shape;
        ensure!(total == Some(shape[dim]), Shape, "{sizes} do not add up to the size of dimension {dim} of {shape}");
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

    /// Exactly `sections` pieces along `dim`, whose sizes differ by at most 1. The longer ones come first.
    pub fn tensor_split(input: Tensor, sections: i64; dim: i64 = 0) -> [Tensor]
    compute {
        ensure!(sections > 0, Value, "the number of sections must be positive, not {sections}");
        let size = input.shape()[existing_dim(dim, input.dim())?];
        let count = piece_count(to_size(sections, "the number of sections")?)?;
        let cuts: Vec<usize> = (1..count).map(|at| at * (size / count) + at.min(size % count)).collect();
        input.tensor_split_at_with(cuts, TensorSplitAtOptions::new().dim(dim))
    }

    /// The pieces before, between and after `indices` along `dim`.
    [named("tensor_split")]
    pub fn tensor_split_at(input: Tensor, indices: Ints; dim: i64 = 0) -> [Tensor]
    compute {
        let cuts = indices.iter().copied().map(Some);
        let bounds = once(None).chain(cuts.clone()).zip(cuts.chain([None]));
        bounds.map(|(start, end)| input.slice(dim, start, end, 1)).collect::<Result<Vec<_>>>()
    }

    /// `tensor_split` by the number of sections in a 0-d tensor, or by the indices in a vector.
    [named("tensor_split")]
    pub fn tensor_split_by(input: Tensor, tensor_indices_or_sections: Tensor; dim: i64 = 0) -> [Tensor]
    compute {
        let given = tensor_indices_or_sections;
        ensure!(given.dtype() == DType::Int64, DType, "the indices or sections must be int64, not {}", given.dtype());
        piece_count(given.numel())?;
        match given.dim() {
            0 => input.tensor_split_with(given.values_now::<i64>()?[0], TensorSplitOptions::new().dim(dim)),
            1 => input.tensor_split_at_with(given.values_now::<i64>()?, TensorSplitAtOptions::new().dim(dim)),
            _ => bail!(Shape, "the indices must be a vector, not of shape {}", given.shape()),
        }
    }

    /// `sections` equal pieces along dimension 1, or along the only one.
    pub fn hsplit(input: Tensor, sections: i64) -> [Tensor]
    compute { equal_pieces(input, sections, horizontal(input)) }

    /// `tensor_split` along dimension 1, or along the only one.
    [named("hsplit")]
    pub fn hsplit_at(input: Tensor, indices: Ints) -> [Tensor]
    compute { input.tensor_split_at_with(indices, TensorSplitAtOptions::new().dim(horizontal(input))) }

    /// `sections` equal pieces along dimension 0, of a tensor with at least 2 dimensions.
    pub fn vsplit(input: Tensor, sections: i64) -> [Tensor]
    compute { equal_pieces(input, sections, vertical(input)?) }

    /// `tensor_split` along dimension 0, of a tensor with at least 2 dimensions.
    [named("vsplit")]
    pub fn vsplit_at(input: Tensor, indices: Ints) -> [Tensor]
    compute { input.tensor_split_at_with(indices, TensorSplitAtOptions::new().dim(vertical(input)?)) }

    /// `sections` equal pieces along dimension 2.
    pub fn dsplit(input: Tensor, sections: i64) -> [Tensor]
    compute { equal_pieces(input, sections, 2) }

    /// `tensor_split` along dimension 2.
    [named("dsplit")]
    pub fn dsplit_at(input: Tensor, indices: Ints) -> [Tensor]
    compute { input.tensor_split_at_with(indices, TensorSplitAtOptions::new().dim(2)) }

    /// Every slice along `dim`, without that dimension.
    pub fn unbind(input: Tensor; dim: i64 = 0) -> [Tensor]
    views {
        let layout = input.layout();
        let dim = existing_dim(dim, layout.rank())?;
        Ok((0..piece_count(layout.shape[dim])?).map(|index| layout.clone().selected(dim, index)).collect())
    }
    backward UnbindBackward0 { input: |grads: Vec<Tensor>| Tensor::stack_with(grads, StackOptions::new().dim(dim)) }
}

fn horizontal(input: &Tensor) -> i64 {
    (input.dim() > 1).into()
}

fn vertical(input: &Tensor) -> Result<i64> {
    ensure!(input.dim() > 1, Shape, "it takes at least 2 dimensions, not shape {}", input.shape());
    Ok(0)
}

fn equal_pieces(input: &Tensor, sections: i64, dim: i64) -> Result<Vec<Tensor>> {
    let size = input.shape()[existing_dim(dim, input.dim())?] as i64;
    ensure!(sections > 0 && size % sections == 0, Value, "a size of {size} does not make {sections} equal pieces");
    input.tensor_split_with(sections, TensorSplitOptions::new().dim(dim))
}

fn piece_count(count: usize) -> Result<usize> {
    ensure!(count <= MAX_PIECES, Value, "{count} pieces are more than the limit of {MAX_PIECES}");
    ensure_room(count, BYTES_PER_PIECE).map(|()| count)
}
